"""FDS's own result files: a `.smv`, a volume slice per mesh and gas field, a boundary file per mesh and wall field."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from jaxtyping import Float

from firenet.errors import FireNetError
from firenet.fds.export.escaping import file_stem, one_line
from firenet.fds.export.patches import NO_FACE, Patch, faces_with_data, gather_patches
from firenet.fds.export.smv_geometry import Geometry, bounds, numbers
from firenet.fields import Field
from firenet.files import require_free_space
from firenet.scene import Scene


def _records(rows: np.ndarray) -> np.ndarray:
    """Each row of 4-byte numbers as the words of a Fortran record, between two copies of its length."""
    lengths = np.full((len(rows), 1), 4 * rows.shape[1], "<i4")
    return np.hstack([lengths, rows.astype(f"<{rows.dtype.kind}4").view("<i4"), lengths])


def _labels(field: Field) -> list[str]:
    """A scene file may describe fields of its own, in any text."""
    labels = (str(field.quantity), field.short_name or field.name, field.unit)
    return [one_line(label).encode("ascii", "replace")[:30].decode() for label in labels]


def _start_file(path: Path, field: Field, headers: Sequence[Sequence[int]]) -> None:
    length = (30).to_bytes(4, "little")
    labels = [length + label.ljust(30).encode() + length for label in _labels(field)]
    path.write_bytes(b"".join(labels + [_records(np.array([header])).tobytes() for header in headers]))


def _append_frames(path: Path, times: Float[np.ndarray, " frame"], parts: list[Float[np.ndarray, "frame _"]]) -> None:
    # Opened anew for each batch: a large scene has more files than a process may hold open.
    with path.open("ab") as file:
        file.write(np.hstack([_records(part) for part in [times[:, None], *parts]]).tobytes())


def _write_slices(scene: Scene, field: Field, number: int, stem: Path) -> list[str]:
    grid = scene.scenario.grid
    paths = [Path(f"{stem}_{mesh}_{number}.sf") for mesh in range(1, len(grid.blocks) + 1)]
    entries = []
    for mesh, (path, block) in enumerate(zip(paths, grid.blocks, strict=True), 1):
        nodes = bounds(np.zeros(3, int), np.array(block.cells)).tolist()
        _start_file(path, field, [nodes])
        heading = f"SLCF {mesh} # STRUCTURED & {numbers(nodes)} ! {number} 0 0"
        entries.append("\n ".join([heading, path.name, *_labels(field)]))
    for frames in scene.batches():
        for path, values in zip(
            paths, np.hsplit(scene.read(field.name, frames), grid.corner_starts[1:-1]), strict=True
        ):
            _append_frames(path, scene.times[frames], [values])
    return entries


def _write_boundaries(
    scene: Scene, field: Field, number: int, stem: Path, patches: Sequence[Sequence[Patch]], geometry: Geometry
) -> list[str]:
    files = {Path(f"{stem}_{mesh}_{number}.bf"): own for mesh, own in enumerate(patches, 1) if own}
    entries = []
    for path, own in files.items():
        mesh = own[0].block + 1
        headers = [[*bounds(p.low, p.high), p.orientation, geometry.obstruction_number(p), mesh] for p in own]
        _start_file(path, field, [[len(own)], *headers])
        entries.append("\n ".join([f"BNDC {mesh} 1", path.name, *_labels(field)]))
    covered = scene.scenario.ambient_c if field.unit == "C" else 0.0  # what FDS writes where there is no live face
    for frames in scene.batches():
        values = scene.read(field.name, frames)
        for path, own in files.items():
            tables = [patch.faces.ravel(order="F") for patch in own]
            _append_frames(path, scene.times[frames], [np.where(t == NO_FACE, covered, values[:, t]) for t in tables])
    return entries


def refuse_fds_run(scene: Scene, folder: Path) -> None:
    """The export has the very names of FDS's own results."""
    stem = file_stem(scene.scenario.name)
    if (smv := folder / f"{stem}.smv").is_file():
        is_run = bool(re.search(rb"(?m)^INPF\b", smv.read_bytes()))  # only FDS's names an input file
    else:
        is_run = any(folder.glob(f"{stem}_[0-9]*_[0-9]*.[sb]f"))  # a RESULTS_DIR
    if is_run:
        raise FireNetError(f"{folder} holds an FDS run, whose results the export would replace. Choose another folder.")


def _title(scene: Scene) -> str:
    if scene.origin != "prediction":
        return scene.scenario.title
    if (made_by := scene.provenance) is None:
        return f"FireNet prediction: {scene.scenario.title}"
    warning = ", EXTRAPOLATED," if made_by.extrapolated else ""
    return f"FireNet prediction{warning} by {Path(made_by.weights).name}: {scene.scenario.title}"


def write_smokeview(scene: Scene, folder: Path) -> list[Path]:
    scenario = scene.scenario
    gas_fields, wall_fields = ([f for f in own if f.quantity] for own in (scene.fields.gas, scene.fields.faces))
    patches = gather_patches(scenario, faces_with_data(scene))
    wall_values = sum(patch.faces.size for own in patches for patch in own) * len(wall_fields)
    require_free_space(folder, 4 * len(scene) * (wall_values + scenario.grid.corner_count * len(gas_fields)))

    geometry = Geometry(scenario, gather_patches(scenario, np.ones(len(scenario.faces), bool)))
    stem = folder / file_stem(scenario.name)
    entries = [
        f"CHID\n {stem.name}",
        f"TITLE\n {one_line(_title(scene)) or stem.name}",
        f"TIMES\n {numbers(scene.times[[0, -1]])}",
        *geometry.entries(),
    ]
    for number, field in enumerate(gas_fields, 1):
        entries += _write_slices(scene, field, number, stem)
    for number, field in enumerate(wall_fields, 1):
        entries += _write_boundaries(scene, field, number, stem, patches, geometry)
    path = stem.with_suffix(".smv")
    path.write_text("\n\n".join(entries) + "\n", encoding="utf-8")
    return [path]
