"""Which obstructions are the house: those that the user names, or else those whose properties say so."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from firenet.errors import FireNetError
from firenet.fds.walls import UP, Walls
from firenet.grid.faces import Role

HOUSE_COMMENT = "! FireNet's house: "
"""In an input file, the rest of such a line stands for a `--house` where none is given."""
HOUSE_LINE = re.compile(rf"^{HOUSE_COMMENT}(.*\S).*\n?", re.MULTILINE)


class House(NamedTuple):
    faces: Bool[np.ndarray, " face"]
    note: str = ""
    is_ambiguous: bool = False
    """Whether the choice is too doubtful to predict a dose for."""


def named_house(names: Sequence[str], patterns: Sequence[str], file_name: str) -> Bool[np.ndarray, " name"]:
    """The obstructions whose IDs are among `patterns`, which may hold wildcards."""
    chosen = np.zeros(len(names), bool)
    for pattern in patterns:
        matches = [name == pattern or fnmatchcase(name, pattern) for name in names]
        if not any(matches):
            known = _listing(names) or "none"
            raise FireNetError(f"{file_name} has no obstruction '{pattern}' to be the house. Its IDs include: {known}.")
        chosen |= matches
    return chosen


def faces_of(walls: Walls, chosen: Bool[np.ndarray, " name"]) -> Bool[np.ndarray, " face"]:
    return np.append(chosen[walls.geometry.obstructions.name], False)[walls.faces.box] & ~walls.faces.is_ledge


def default_house(
    walls: Walls, fuel: Int[np.ndarray, " face"], terrain: Bool[np.ndarray, " name"], names: Sequence[str]
) -> House:
    """The building that is left without terrain, burners and sheds. `fuel` is each face's role, or OTHER."""
    standing = ~terrain & (_area(walls, np.ones(len(fuel), bool), len(names)) > 0)
    if not standing.any():
        hint = "Every obstruction counts as terrain, so there is no dose. If one is the house, name it with --house."
        return House(faces_of(walls, standing), hint if terrain.any() else "")
    sheds = standing & _is_shed_or_burner(walls, fuel, len(names))
    building = _buildings(walls, standing & ~sheds, sheds, terrain)
    count, chosen = len(np.unique(building[building >= 0])), building >= 0
    if count == 1:
        return House(faces_of(walls, chosen) & (fuel != Role.BURNER))
    if count == 0:
        hint = (
            "Every building burns by a prescribed law, so there is no dose. If one is the house, name it with --house."
        )
        return House(faces_of(walls, chosen), hint)
    fuel_free = faces_of(walls, standing) & (fuel == Role.OTHER)
    with_fuel = chosen & (_area(walls, np.isin(fuel, (Role.PMMA, Role.GROUND_FUEL)), len(names)) > 0)
    doubt = f"{count} separate buildings could be the house ({_listing(np.array(names)[chosen].tolist())})"
    if with_fuel.any():
        return House(fuel_free, f"{doubt}, and some hold fuel. Name the house with --house ID.", is_ambiguous=True)
    return House(fuel_free, f"{doubt}, so every wall without fuel counts in the dose. Name the house with --house ID.")


def _listing(names: Sequence[str]) -> str:
    return ", ".join(f"'{name}'" for name in list(dict.fromkeys(names))[:12])


def _area(walls: Walls, counted: Bool[np.ndarray, " face"], count: int) -> Float[np.ndarray, " name"]:
    """Of each obstruction's counted faces, in m²."""
    own = counted & (walls.faces.box >= 0) & ~walls.faces.is_ledge
    areas = walls.grid.size_of_cells(walls.faces.cell[own]) ** 2
    return np.bincount(walls.geometry.obstructions.name[walls.faces.box[own]], areas, count)


def _is_shed_or_burner(walls: Walls, fuel: Int[np.ndarray, " face"], count: int) -> Bool[np.ndarray, " name"]:
    """A prescribed release covers half of its sides or of all its faces, or a burner half of its top."""
    orientation, prescribed = walls.faces.orientation, np.isin(fuel, (Role.PMMA, Role.BURNER))

    def covers_half(burns: Bool[np.ndarray, " face"], part: Bool[np.ndarray, " face"]) -> Bool[np.ndarray, " name"]:
        burning = _area(walls, part & burns, count)
        return (burning > 0) & (2 * burning >= _area(walls, part, count))

    is_shed = covers_half(prescribed, np.abs(orientation) != UP) | covers_half(prescribed, np.ones(len(fuel), bool))
    return is_shed | covers_half(fuel == Role.BURNER, orientation == UP)


def _buildings(
    walls: Walls, parts: Bool[np.ndarray, " name"], sheds: Bool[np.ndarray, " name"], terrain: Bool[np.ndarray, " name"]
) -> Int[np.ndarray, " name"]:
    """A number that the parts which touch each other share. It is −1 for all else, and for a shed's roof."""
    boxes, grid, (first, second) = walls.geometry.obstructions, walls.grid, _touching(walls)
    joined = parts[first] & parts[second]
    links = sparse.coo_array((np.ones(joined.sum()), (first[joined], second[joined])), shape=(len(parts),) * 2)
    building = connected_components(links, directed=False)[1]
    on_floor = (boxes.low[:, 2] == 0) & np.isclose(grid.origins[boxes.block, 2], grid.low[2], rtol=0)
    grounded = building[np.concatenate([boxes.name[on_floor], first[terrain[second]]])]
    roofs = np.setdiff1d(building[first[sheds[second]]], grounded)
    return np.where(parts & ~np.isin(building, roofs), building, -1)


def _touching(walls: Walls) -> Int[np.ndarray, "2 pair"]:
    """Obstructions that share a corner of the grid, in both orders. A box on a block's side is in both blocks."""
    boxes, grid = walls.geometry.obstructions, walls.grid
    latest, pairs = np.full(grid.corner_count, -1, np.int32), set()
    columns = (boxes.block, boxes.low, boxes.high + 1, boxes.name)
    for block, low, high, name in zip(*(column.tolist() for column in columns), strict=True):
        corners = grid.corner_view(latest, block)[tuple(map(slice, low, high))]
        pairs |= {(name, other) for other in np.unique(corners).tolist() if other >= 0}
        corners[...] = name
    found = np.array(sorted(pairs), int).reshape(-1, 2)
    return np.concatenate([found, found[:, ::-1]]).T
