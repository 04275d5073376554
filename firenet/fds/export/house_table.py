"""Dose and time above the flux limit for each face of the house, as CSV."""

import csv
from pathlib import Path

import numpy as np

from firenet.errors import FireNetError
from firenet.fds.export.escaping import file_stem, spreadsheet_text
from firenet.fds.export.patches import faces_with_data
from firenet.physics import FLUX_LIMIT
from firenet.scene import Scene


def write_house_table(scene: Scene, folder: Path) -> list[Path]:
    scenario, faces = scene.scenario, scene.scenario.faces
    house = np.flatnonzero(faces.is_house & faces_with_data(scene))
    if not house.size:
        raise FireNetError(
            f"{scene.path} has no house faces with wall data. "
            "Import the case again and say which obstructions are the house."
        )
    step_lengths = np.diff(scene.times, prepend=scene.times[0])
    dose, time_above, peak = np.zeros(len(house)), np.zeros(len(house)), np.full(len(house), -np.inf)
    for frames in scene.batches():
        flux = scene.read("net_flux", frames)[:, house]
        dose += step_lengths[frames] @ flux
        time_above += step_lengths[frames] @ (flux > FLUX_LIMIT)
        peak = np.maximum(peak, flux.max(axis=0))

    # The last entry serves the faces on the domain's boundary, whose obstruction is −1.
    names = [spreadsheet_text(scenario.obstruction_names[name]) for name in scenario.obstructions.name] + [""]
    columns = {
        "face": house,
        "obstruction": [names[box] for box in faces.obstruction[house]],
        "surface": [spreadsheet_text(scenario.surfaces[surface].name) for surface in faces.surface[house]],
        "mesh": scenario.grid.locate_cells(faces.cell[house])[0] + 1,
        **dict(zip(("x_m", "y_m", "z_m"), faces.centres(scenario.grid)[house].round(6).T, strict=True)),
        "orientation": faces.orientation[house],
        "area_m2": scenario.face_areas[house].round(9),
        "dose_kj_m2": dose.round(4),
        "time_above_40_s": time_above.round(4),
        "peak_net_flux_kw_m2": peak.round(4),
    }
    path = folder / f"{file_stem(scenario.name)}_house.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        # Quoted, so that a semicolon in an ID starts no new cell where semicolons are the separator.
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        file.write(",".join(columns) + writer.dialect.lineterminator)
        writer.writerows(zip(*(np.asarray(column).tolist() for column in columns.values()), strict=True))
    return [path]
