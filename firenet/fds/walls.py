"""Solid cells and wall faces, from snapped geometry."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from firenet.fds.geometry import OPEN, Geometry, Vent
from firenet.fds.input.catalogue import INERT
from firenet.grid.blocks import CUBE, Cell, Grid

ORIENTATIONS = (-1, 1, -2, 2, -3, 3)
"""In the order of an obstruction's surfaces."""
UP = 3
_NOTHING = -1


class WallFaces(NamedTuple):
    cell: Int[np.ndarray, " face"]
    orientation: Int[np.ndarray, " face"]
    surface: Int[np.ndarray, " face"]
    box: Int[np.ndarray, " face"]
    area_factor: Float[np.ndarray, " face"]
    is_ledge: Bool[np.ndarray, " face"]
    """A step left on a mesh interface by an obstruction that snaps differently on its two sides."""


@dataclass(frozen=True, eq=False)
class Walls:
    geometry: Geometry
    grid: Grid
    box_of_cell: Int[np.ndarray, " cell"]
    """−1 in the gas."""
    faces: WallFaces


def find_walls(geometry: Geometry) -> Walls:
    """Faces are ordered by block, then by orientation, then by cell."""
    box_of_cell = np.full(sum(int(np.prod(block.cells)) for block in geometry.blocks), _NOTHING, np.int32)
    grid = Grid(geometry.blocks, np.zeros(len(box_of_cell), np.uint8))
    boxes, boxes_in, vents_in = geometry.obstructions, defaultdict(list), defaultdict(list)
    for box, (block, low, high) in enumerate(zip(boxes.block, boxes.low.tolist(), boxes.high.tolist(), strict=True)):
        grid.cell_view(box_of_cell, block)[tuple(map(slice, low, high))] = box
        boxes_in[block].append(box)
    for vent in geometry.vents:
        vents_in[vent.block].append(vent)
    grid.cell_kind[box_of_cell >= 0] = Cell.SOLID
    parts = [
        _faces_towards(orientation, block, geometry, grid, box_of_cell, boxes_in[block], vents_in[block])
        for block in range(len(grid.blocks))
        for orientation in ORIENTATIONS
    ]
    return Walls(geometry, grid, box_of_cell, WallFaces(*map(np.concatenate, zip(*parts, strict=True))))


def cells_facing(low: list[int], high: list[int], orientation: int) -> tuple[slice, ...]:
    """The layer of cells just beyond one side of a box of nodes. It is empty where that lies outside the block."""
    axis, layer = abs(orientation) - 1, list(map(slice, low, high))
    beyond = high[axis] + 1 if orientation > 0 else low[axis]
    layer[axis] = slice(max(beyond - 1, 0), beyond)
    return tuple(layer)


def _faces_towards(
    orientation: int,
    block: int,
    geometry: Geometry,
    grid: Grid,
    box_of_cell: Int[np.ndarray, " cell"],
    own_boxes: list[int],
    vents: list[Vent],
) -> WallFaces:
    boxes, axis, shape = geometry.obstructions, abs(orientation) - 1, grid.blocks[block].cells
    box_behind = np.full(shape, _NOTHING, np.int32, order="F")
    for number, low, high in zip(own_boxes, boxes.low[own_boxes].tolist(), boxes.high[own_boxes].tolist(), strict=True):
        box_behind[cells_facing(low, high, orientation)] = number  # the last obstruction wins
    candidate = box_behind >= 0
    np.moveaxis(candidate, axis, 0)[0 if orientation > 0 else -1] = True
    candidate &= grid.cell_view(box_of_cell, block) == _NOTHING
    local = np.flatnonzero(candidate.ravel(order="F"))
    cell, box = grid.cell_starts[block] + local, box_behind.ravel(order="F")[local].astype(int)

    on_side, exterior = box == _NOTHING, np.zeros(len(cell), bool)
    exterior[on_side], box[on_side] = _look_beyond(grid, box_of_cell, cell[on_side], orientation)
    solid, ledge = box >= 0, np.zeros(len(cell), bool)
    ledge[on_side & solid] = np.isin(boxes.name[box[on_side & solid]], boxes.name[own_boxes])

    surface, factor = np.where(exterior, geometry.default_surface, OPEN), np.ones(len(cell))
    surface[solid] = boxes.surfaces[box[solid], ORIENTATIONS.index(orientation)]
    factor[solid] = geometry.area_factors[box[solid], axis]
    vent = vent_behind(vents, shape, orientation)[local]
    vent_surface = np.array([*(each.surface for each in vents), OPEN])[vent]
    vented = (vent >= 0) & (exterior | (solid & (vent_surface != OPEN)))
    surface[vented] = vent_surface[vented]
    factor[vented] = np.array([each.area_factor for each in vents])[vent[vented]]
    surface[ledge] = INERT  # FDS writes nothing about a ledge, so it cannot be followed as fuel
    columns = (cell, np.full(len(cell), orientation), surface, box, factor, ledge)
    return WallFaces(*(column[surface != OPEN] for column in columns))


def vent_behind(vents: list[Vent], shape: tuple[int, int, int], orientation: int) -> Int[np.ndarray, " cell"]:
    """For each cell of a block, the number of the vent behind its wall of this orientation, or −1."""
    axis, numbers = abs(orientation) - 1, np.full(shape, _NOTHING, np.int32, order="F")
    for number, vent in reversed(list(enumerate(vents))):  # the first vent wins
        low, high = vent.nodes.T.tolist()
        if low[axis] == high[axis] and vent.orientation in (0, orientation):
            numbers[cells_facing(low, high, orientation)] = number
    return numbers.ravel(order="F")


def _look_beyond(
    grid: Grid, box_of_cell: Int[np.ndarray, " cell"], cells: Int[np.ndarray, " n"], orientation: int
) -> tuple[Bool[np.ndarray, " n"], Int[np.ndarray, " n"]]:
    """For cells on a block's side: whether the domain ends there, and the neighbour's box that closes it, if any."""
    axis = abs(orientation) - 1
    # One probe in each quarter of the side, since the neighbour's cells may be finer.
    probes = (CUBE[CUBE[:, axis] == 0] - 0.5) * 0.49
    probes[:, axis] = -0.51 * np.sign(orientation)
    points = grid.cell_centres(cells)[:, None] + probes * grid.size_of_cells(cells)[:, None, None]
    beyond = grid.cells_at(points.reshape(-1, 3)).reshape(-1, len(probes))
    box = np.where(beyond >= 0, box_of_cell[beyond], _NOTHING)
    return beyond.max(axis=1) < 0, box.min(axis=1)
