"""Writing a scene or a prediction for other programs, in the scenario's own orientation."""

from pathlib import Path

from firenet.errors import FireNetError
from firenet.fds.export.house_table import write_house_table
from firenet.fds.export.paraview import write_paraview
from firenet.fds.export.smokeview import refuse_fds_run, write_smokeview
from firenet.files import atomic_path
from firenet.scene import SceneLike, open_scene

__all__ = ["export_scene"]

_WRITERS = {"fds": write_smokeview, "vtk": write_paraview, "csv": write_house_table}


def export_scene(scene: SceneLike, format: str, output_dir: Path | str, overwrite: bool = False) -> list[Path]:
    """Write the scene as `fds`, `vtk` or `csv` files, which appear only once all are whole. Returns those to open."""
    if format not in _WRITERS:
        raise FireNetError(f"There is no export format {format!r}. Choose one of: {', '.join(_WRITERS)}.")
    scene, output_dir = open_scene(scene), Path(output_dir)
    if format == "fds":
        refuse_fds_run(scene, output_dir)
    with atomic_path(output_dir, overwrite) as scratch:
        scratch.mkdir()
        entry_files = _WRITERS[format](scene, scratch)
    return [output_dir / path.name for path in entry_files]
