"""Time series in VTK's XML formats: the gas as one image per block, the walls as polygons."""

import base64
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from firenet.fds.export.escaping import file_stem
from firenet.fds.export.patches import faces_with_data
from firenet.fds.export.smv_geometry import bounds, numbers
from firenet.grid.blocks import Cell
from firenet.scene import Scene

_HIDDEN_CELL = 32  # VTK's flag for a cell that is not drawn
_TYPES = {"f": "Float", "i": "Int", "u": "UInt"}
_VELOCITY = ("u", "v", "w")


def _arrays(arrays: Mapping[str, np.ndarray]) -> str:
    """Each as one zlib block, behind VTK's header of block count and sizes."""
    elements = []
    for name, values in arrays.items():
        packed = zlib.compress(values.astype(values.dtype.newbyteorder("<")).tobytes(), 1)
        header = np.array([1, values.nbytes, values.nbytes, len(packed)], "<u8").tobytes()
        elements.append(
            f'<DataArray Name="{name}" type="{_TYPES[values.dtype.kind]}{8 * values.itemsize}" format="binary" '
            f'NumberOfComponents="{values[0].size}">{(base64.b64encode(header) + base64.b64encode(packed)).decode()}'
            "</DataArray>"
        )
    return "\n".join(elements)


def _write(path: Path, kind: str, body: str, attributes: str = "") -> None:
    path.write_text(
        f'<?xml version="1.0"?>\n<VTKFile type="{kind}" version="1.0" byte_order="LittleEndian" header_type="UInt64" '
        f'compressor="vtkZLibDataCompressor">\n<{kind} {attributes}>\n{body}\n</{kind}>\n</VTKFile>\n'
    )


def _write_gas(scene: Scene, folder: Path) -> list[Path]:
    grid, paths = scene.scenario.grid, []
    hidden = np.where(grid.cell_kind == Cell.GAS, 0, _HIDDEN_CELL).astype(np.uint8)
    cell_data = [_arrays({"vtkGhostType": own}) for own in np.split(hidden, grid.cell_starts[1:-1])]
    for frame in range(len(scene)):
        fields = {field.name: scene.read(field.name, frame) for field in scene.fields.gas}
        fields["velocity"] = np.stack([fields.pop(name) for name in _VELOCITY], axis=1)
        members = []
        for number, block in enumerate(grid.blocks):
            corners = slice(*grid.corner_starts[number : number + 2])
            extent = numbers(bounds(np.zeros(3, int), np.array(block.cells)))
            path = folder / f"gas_{frame:04d}_{number + 1}.vti"
            _write(
                path,
                "ImageData",
                f'<Piece Extent="{extent}">\n<PointData Scalars="temperature" Vectors="velocity">\n'
                f"{_arrays({name: values[corners] for name, values in fields.items()})}\n</PointData>\n"
                f"<CellData>{cell_data[number]}</CellData>\n</Piece>",
                f'WholeExtent="{extent}" Origin="{numbers(block.origin)}" Spacing="{numbers([block.cell_size] * 3)}"',
            )
            members.append(f'<DataSet index="{number}" name="mesh {number + 1}" file="{path.name}"/>')
        paths.append(folder / f"gas_{frame:04d}.vtm")
        _write(paths[-1], "vtkMultiBlockDataSet", "\n".join(members))
    return paths


def _write_walls(scene: Scene, folder: Path) -> list[Path]:
    grid, faces, shown = scene.scenario.grid, scene.scenario.faces, faces_with_data(scene)
    outlines = faces.corners(grid)[:, 0, [0, 1, 3, 2]]
    # Corners come lower axis first, which winds about +x, −y and +z. Normals must point into the gas.
    outlines = np.where(np.isin(faces.orientation, (1, -2, 3))[:, None], outlines, outlines[:, ::-1])[shown]
    used, connectivity = np.unique(outlines.ravel(), return_inverse=True)
    labels = {"face": np.flatnonzero(shown), "role": faces.role[shown], "is_house": faces.is_house[shown].astype("u1")}
    geometry = (
        f'<Piece NumberOfPoints="{len(used)}" NumberOfPolys="{len(outlines)}">\n'
        f"<Points>{_arrays({'position': grid.corner_positions()[used]})}</Points>\n"
        f"<Polys>{_arrays({'connectivity': connectivity, 'offsets': 4 * np.arange(1, len(outlines) + 1)})}</Polys>\n"
        f'<CellData Scalars="net_flux">\n{_arrays(labels)}\n'
    )
    paths = [folder / f"walls_{frame:04d}.vtp" for frame in range(len(scene))]
    for frame, path in enumerate(paths):
        fields = {field.name: scene.read(field.name, frame)[shown] for field in scene.fields.faces}
        _write(path, "PolyData", f"{geometry}{_arrays(fields)}\n</CellData>\n</Piece>")
    return paths


def _write_series(path: Path, scene: Scene, files: Sequence[Path]) -> Path:
    steps = (
        f'<DataSet timestep="{time_s:.7g}" part="0" file="{file.relative_to(path.parent).as_posix()}"/>'
        for time_s, file in zip(scene.times, files, strict=True)
    )
    _write(path, "Collection", "\n".join(steps))
    return path


def write_paraview(scene: Scene, folder: Path) -> list[Path]:
    stem, series = file_stem(scene.scenario.name), []
    frames_folder = folder / f"{stem}_vtk"
    frames_folder.mkdir()
    if scene.has_gas:
        series.append(_write_series(folder / f"{stem}_gas.pvd", scene, _write_gas(scene, frames_folder)))
    if faces_with_data(scene).any():
        series.append(_write_series(folder / f"{stem}_walls.pvd", scene, _write_walls(scene, frames_folder)))
    return series
