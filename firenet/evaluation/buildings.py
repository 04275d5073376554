"""Which PMMA faces make up one building."""

import numpy as np
from jaxtyping import Int
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from firenet.grid.faces import Role
from firenet.scene import Scenario


def pmma_buildings(scenario: Scenario) -> list[tuple[str, Int[np.ndarray, " face"]]]:
    """A name and the recorded PMMA faces of each group of obstructions that touch."""
    faces, boxes, grid = scenario.faces, scenario.obstructions, scenario.grid
    pmma = np.flatnonzero(faces.recorded_as(Role.PMMA))
    on_ground, pmma = pmma[faces.obstruction[pmma] < 0], pmma[faces.obstruction[pmma] >= 0]
    buildings = [("the ground", on_ground)] if on_ground.size else []
    if not pmma.size:
        return buildings
    used, box_of_face = np.unique(faces.obstruction[pmma], return_inverse=True)
    origins, sizes = grid.origins[boxes.block[used]], grid.cell_sizes[boxes.block[used], None]
    low, high = origins + boxes.low[used] * sizes, origins + boxes.high[used] * sizes + sizes / 100
    rows = [
        sparse.csr_array(((low <= high[[box]]) & (high >= low[[box]])).all(axis=1)[None]) for box in range(len(used))
    ]
    count, group = connected_components(sparse.vstack(rows), directed=False)
    for number in range(count):
        name = scenario.obstruction_names[boxes.name[used[group == number][0]]]
        buildings.append((name or f"building {number + 1}", pmma[group[box_of_face] == number]))
    return buildings
