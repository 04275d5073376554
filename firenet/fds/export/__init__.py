"""Writing a scene or a prediction for other programs, in the scenario's own orientation."""

from pathlib import Path

from firenet.errors import FireNetError
from firenet.fds.export.house_table import write_house_table
from firenet.fds.export.paraview import write_paraview
from firenet.fds.export.smokeview import refuse_fds_run, write_smokeview
from firenet.files import atomic_path, claim_output, refuse_own_input
from firenet.scene import SceneLike, open_scene

__all__ = ["export_scene"]

_WRITERS = {"fds": write_smokeview, "vtk": write_paraview, "csv": write_house_table}
_BYTES_PER_CORNER_AND_FACE = {"fds": (25, 200), "vtk": (80, 300), "csv": (0, 200)}
"""Of memory, as measured on scenes of two million corners."""


def export_scene(scene: SceneLike, format: str, output_dir: Path | str, overwrite: bool = False) -> list[Path]:
    """Write the scene as `fds`, `vtk` or `csv` files, which appear only once all are whole. Returns those to open."""
    if format not in _WRITERS:
        raise FireNetError(f"There is no export format {format!r}. Choose one of: {', '.join(_WRITERS)}.")
    scene, output_dir = open_scene(scene), Path(output_dir)
    if output_dir.is_file():
        raise FireNetError(f"{output_dir} is a file. Give a folder to export into.")
    if format == "fds":
        refuse_fds_run(scene, output_dir)
    scene.require_memory(*_BYTES_PER_CORNER_AND_FACE[format], "Exporting")
    with claim_output(output_dir, overwrite), atomic_path(output_dir, overwrite) as scratch:
        scratch.mkdir()
        entry_files = _WRITERS[format](scene, scratch)
        for entry in scratch.iterdir():  # a folder is replaced with all that it holds
            refuse_own_input(output_dir / entry.name, [scene.path, *scene.path.resolve().parents])
    return [output_dir / path.name for path in entry_files]
