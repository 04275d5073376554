"""From a finished FDS run to a scene file."""

from collections.abc import Callable
from pathlib import Path

from firenet.fds.case import Case
from firenet.fds.consistency import ConsistencyCheck
from firenet.fds.reference_flux import with_fitted_reference_fluxes
from firenet.fds.scenario import Names
from firenet.files import claim_output, refuse_own_input
from firenet.scene.layout import Storage
from firenet.scene.writer import refuse_bad_output, write_scene


def import_case(
    case_dir: Path | str,
    output: Path | str,
    storage: Storage = "lossless",
    house: Names = (),
    overwrite: bool = False,
    on_progress: Callable[[int, int], None] | None = None,
    ignore: Names = (),
) -> Path:
    """Read a run, given by its folder or its `.smv` file, into one scene file, a few frames at a time.

    `house` is as in `read_scenario`. `on_progress` is told the frames done and the frames in all.
    A run that its input does not describe is refused by name, unless `ignore` holds that name.
    """
    output = Path(output)
    refuse_bad_output(output, storage, overwrite)
    with claim_output(output, overwrite):
        case = Case(case_dir, house)
        refuse_own_input(output, case.files())
        scenario = with_fitted_reference_fluxes(case)
        check = ConsistencyCheck(case, scenario, ignore)
        frames = len(case.times)
        with write_scene(output, scenario, frames, "fds", storage, overwrite=overwrite, fields=case.fields) as writer:
            writer.write_totals(case.totals)
            writer.write_fds_version(case.fds_version)
            for batch, faces in case.face_frames(scenario):
                values = faces | case.read_gas(batch)
                check.add(batch, values)
                writer.append(case.times[batch], values)
                if on_progress:
                    on_progress(writer.written, frames)
            writer.notes += check.conclude()
    return output
