"""From a finished FDS run to a scene file."""

from collections.abc import Callable
from pathlib import Path

from firenet.fds.case import Case
from firenet.fds.memory import face_frames
from firenet.fds.reference_flux import with_fitted_reference_fluxes
from firenet.fds.scenario import Names
from firenet.scene.layout import Storage
from firenet.scene.writer import refuse_bad_output, write_scene


def import_case(
    case_dir: Path | str,
    output: Path | str,
    storage: Storage = "lossless",
    house: Names = (),
    overwrite: bool = False,
    on_progress: Callable[[int, int], None] | None = None,
) -> Path:
    """Read a run, given by its folder or its `.smv` file, into one scene file, a few frames at a time.

    `house` is as in `read_scenario`. `on_progress` is told the frames done and the frames in all.
    """
    output = Path(output)
    refuse_bad_output(output, storage, overwrite)
    case = Case(case_dir, house)
    scenario = with_fitted_reference_fluxes(case)
    with write_scene(
        output, scenario, len(case.times), "fds", storage, overwrite=overwrite, fields=case.fields
    ) as writer:
        writer.write_totals(case.totals)
        for batch, faces in face_frames(case, scenario):
            writer.append(case.times[batch], faces | case.read_gas(batch))
            if on_progress:
                on_progress(writer.written, len(case.times))
    return output
