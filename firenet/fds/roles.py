"""Which faces are fuel and ground, and which obstructions are terrain. Properties decide, never IDs."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Bool, Int

from firenet.fds.walls import UP, Walls
from firenet.grid.faces import Role
from firenet.scene.surfaces import Surface


def find_terrain(
    walls: Walls, surfaces: Sequence[Surface], house: Bool[np.ndarray, " name"]
) -> Bool[np.ndarray, " name"]:
    """Obstructions with a fuel bed on top, fuel-free ones that cross the whole domain, and those beneath either."""
    boxes, faces, grid = walls.geometry.obstructions, walls.faces, walls.grid
    is_bed = np.array([surface.surface_volume_ratio > 0 for surface in surfaces])
    has_fuel = np.array([surface.fuel_load > 0 for surface in surfaces])
    terrain = np.zeros(len(house), bool)
    terrain[boxes.name[is_bed[boxes.surfaces[:, -1]]]] = True
    bedded = faces.box[(faces.box >= 0) & (faces.orientation == UP) & is_bed[faces.surface]]
    # A doorway's hole leaves a flat sill on the floor, which takes the ground's fuel.
    is_sill = (boxes.high[:, 2] == 0) & np.isin(boxes.name, boxes.name[boxes.high[:, 2] > 0])
    terrain[boxes.name[bedded[~is_sill[bedded]]]] = True

    size = grid.cell_sizes[boxes.block, None]
    low, high = grid.origins[boxes.block] + boxes.low * size, grid.origins[boxes.block] + boxes.high * size
    bare = (boxes.high > boxes.low).all(axis=1) & ~has_fuel[boxes.surfaces].any(axis=1)
    for axis in (0, 1):
        at_start = bare & (low[:, axis] < grid.low[axis] + size[:, 0] / 2)
        at_end = bare & (high[:, axis] > grid.high[axis] - size[:, 0] / 2)
        terrain[np.intersect1d(boxes.name[at_start], boxes.name[at_end])] = True
    terrain &= ~house

    above = np.full(len(boxes), -1)
    for block in np.unique(boxes.block[bare]):
        own = np.flatnonzero(bare & (boxes.block == block))
        points = np.column_stack([(low[own, :2] + high[own, :2]) / 2, high[own, 2]]) + 0.01 * size[own]
        cells = grid.cells_at(points)
        above[own] = np.where(cells >= 0, walls.box_of_cell[cells], -1)
    while (supports := (above >= 0) & terrain[boxes.name[above]] & ~(terrain | house)[boxes.name]).any():
        terrain[boxes.name[supports]] = True
    return terrain


def fuel_roles(walls: Walls, surfaces: Sequence[Surface]) -> Int[np.ndarray, " face"]:
    """How each face burns, and OTHER if it does not."""
    return np.array([_fuel_role(surface) for surface in surfaces])[walls.faces.surface]


def face_roles(
    walls: Walls, fuel: Int[np.ndarray, " face"], terrain: Bool[np.ndarray, " name"], house: Bool[np.ndarray, " face"]
) -> Int[np.ndarray, " face"]:
    faces = walls.faces
    on_terrain = np.append(terrain[walls.geometry.obstructions.name], False)[faces.box]
    is_ground = on_terrain | ((faces.box < 0) & (faces.orientation == UP))
    return np.select([fuel != Role.OTHER, house, is_ground], [fuel, Role.HOUSE, Role.GROUND], Role.OTHER)


def _fuel_role(surface: Surface) -> Role:
    if surface.burning:
        return Role.BURNER if surface.burning.ignition_c is None else Role.PMMA
    return Role.GROUND_FUEL if surface.fuel_load > 0 else Role.OTHER
