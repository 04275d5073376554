"""Dose and time above the flux limit for each face of the house, as CSV."""

from pathlib import Path

import numpy as np
from jaxtyping import Int, Shaped

from firenet.errors import FireNetError
from firenet.fds.export.escaping import file_stem
from firenet.fds.export.patches import faces_with_data
from firenet.physics import FLUX_LIMIT
from firenet.scene import Scene
from firenet.tables import write_csv


def write_house_table(scene: Scene, folder: Path) -> list[Path]:
    house = np.flatnonzero(scene.scenario.faces.is_house & faces_with_data(scene))
    if not house.size:
        raise FireNetError(
            f"{scene.path} has no house faces with wall data. "
            "Import the case again and say which obstructions are the house."
        )
    path = folder / f"{file_stem(scene.scenario.name)}_house.csv"
    write_csv(path, {name: np.asarray(column).tolist() for name, column in face_columns(scene, house).items()})
    return [path]


def face_columns(scene: Scene, chosen: Int[np.ndarray, " n"]) -> dict[str, Shaped[np.ndarray, " n"]]:
    """Where these faces are, and what they received over the run."""
    scenario, faces = scene.scenario, scene.scenario.faces
    step_lengths = np.diff(scene.times, prepend=scene.times[0])
    dose, time_above, peak = np.zeros(len(chosen)), np.zeros(len(chosen)), np.full(len(chosen), -np.inf)
    for frames in scene.batches():
        flux = scene.read("net_flux", frames)[:, chosen]
        dose += step_lengths[frames] @ flux
        time_above += step_lengths[frames] @ (flux > FLUX_LIMIT)
        peak = np.maximum(peak, flux.max(axis=0))

    # The last entry serves the faces on the domain's boundary, whose obstruction is −1.
    names = np.array([scenario.obstruction_names[name] for name in scenario.obstructions.name] + [""], object)
    return {
        "face": chosen,
        "obstruction": names[faces.obstruction[chosen]],
        "surface": np.array([surface.name for surface in scenario.surfaces], object)[faces.surface[chosen]],
        "mesh": scenario.grid.locate_cells(faces.cell[chosen])[0] + 1,
        **dict(zip(("x_m", "y_m", "z_m"), faces.centres(scenario.grid)[chosen].round(6).T, strict=True)),
        "orientation": faces.orientation[chosen],
        "area_m2": scenario.face_areas[chosen].round(9),
        "dose_kj_m2": dose.round(4),
        "time_above_40_s": time_above.round(4),
        "peak_net_flux_kw_m2": peak.round(4),
    }
