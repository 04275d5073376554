"""Which faces are house, fuel and ground, and which obstructions are terrain. Properties decide, never IDs."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

import numpy as np
from jaxtyping import Bool, Int

from firenet.errors import FireNetError
from firenet.fds.walls import Walls
from firenet.grid.faces import Role
from firenet.scene.surfaces import Surface

_UP = 3


def named_house(names: Sequence[str], patterns: Sequence[str], file_name: str) -> Bool[np.ndarray, " name"]:
    """The obstructions whose IDs are among `patterns`, which may hold wildcards."""
    chosen = np.zeros(len(names), bool)
    for pattern in patterns:
        matches = [name == pattern or fnmatchcase(name, pattern) for name in names]
        if not any(matches):
            known = ", ".join(f"'{name}'" for name in list(dict.fromkeys(names))[:12]) or "none"
            raise FireNetError(f"{file_name} has no obstruction '{pattern}' to be the house. Its IDs include: {known}.")
        chosen |= matches
    return chosen


def find_terrain(
    walls: Walls, surfaces: Sequence[Surface], house: Bool[np.ndarray, " name"]
) -> Bool[np.ndarray, " box"]:
    """Obstructions with a fuel bed on top, fuel-free ones that cross the whole domain, and those beneath either."""
    boxes, faces, grid = walls.geometry.obstructions, walls.faces, walls.grid
    is_bed = np.array([surface.surface_volume_ratio > 0 for surface in surfaces])
    has_fuel = np.array([surface.fuel_load > 0 for surface in surfaces])
    terrain = np.zeros(len(house), bool)
    terrain[boxes.name[is_bed[boxes.surfaces[:, -1]]]] = True
    terrain[boxes.name[faces.box[(faces.box >= 0) & (faces.orientation == _UP) & is_bed[faces.surface]]]] = True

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
    return terrain[boxes.name]


def face_roles(
    walls: Walls, surfaces: Sequence[Surface], terrain: Bool[np.ndarray, " box"], house: Bool[np.ndarray, " name"]
) -> Int[np.ndarray, " face"]:
    """Unless some obstructions are named as the house, all that are not terrain are."""
    faces, names = walls.faces, walls.geometry.obstructions.name
    role_of_box = np.select([terrain, house[names] | ~house.any()], [Role.GROUND, Role.HOUSE], Role.OTHER)
    role = np.where(faces.orientation == _UP, Role.GROUND, Role.OTHER)
    role[faces.box >= 0] = role_of_box[faces.box[faces.box >= 0]]
    role[faces.is_ledge & (role == Role.HOUSE)] = Role.OTHER
    fuel_role = np.array([_fuel_role(surface) for surface in surfaces])[faces.surface]
    return np.where(fuel_role == Role.OTHER, role, fuel_role)


def _fuel_role(surface: Surface) -> Role:
    if surface.burning:
        return Role.BURNER if surface.burning.ignition_c is None else Role.PMMA
    return Role.GROUND_FUEL if surface.fuel_load > 0 else Role.OTHER
