"""The cells that an &INIT record covers."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from firenet.fds.input.bounds import Bounds, all_copies, block_bounds, clip_to, enclosing, in_cells, read_bounds
from firenet.fds.input.deck import Deck
from firenet.fds.input.record import InputRecord
from firenet.grid.blocks import Cell, Grid, lattice_indices

ROUND_SHAPES = ("CONE", "CYLINDER")
_SPECK_M = 1e-4
"""The thickness given to a point or a plane, so that it falls into one cell."""


class Region(NamedTuple):
    """One copy of a record's box or shape, within one block."""

    cells: Int[np.ndarray, " cell"]
    is_gas: Bool[np.ndarray, " cell"]
    overlap: Float[np.ndarray, " cell"]
    """The share of each cell that the box covers."""
    holds_centre: Bool[np.ndarray, " cell"]
    cell_volume: float  # m³
    whole_volume: float  # m³, of the copy in all blocks


def read_regions(deck: Deck, record: InputRecord, grid: Grid) -> Iterator[Region]:
    meshes = block_bounds(grid.blocks)
    shape = record.text("SHAPE")
    for box in all_copies(deck, [record], [_box(record, enclosing(meshes))])[0]:
        box[:, 1] = np.maximum(box[:, 1], box[:, 0] + _SPECK_M)
        whole = np.ptp(box, axis=1).prod() * {"CONE": np.pi / 12, "CYLINDER": np.pi / 4}.get(shape, 1.0)
        for number in np.flatnonzero(((box[:, 1] > meshes[..., 0]) & (box[:, 0] < meshes[..., 1])).all(axis=1)):
            block = grid.blocks[number]
            low, high = clip_to(in_cells(box, block), block).T
            if (high <= low).any():
                continue
            first = np.floor(low).astype(int)
            index = first + lattice_indices(np.ceil(high).astype(int) - first)
            if shape in ROUND_SHAPES:
                index = index[_within_round_shape(record, box, block.origin + (index + 0.5) * block.cell_size)]
            cells = grid.cell_ids(int(number), index)
            yield Region(
                cells,
                is_gas=grid.cell_kind[cells] == Cell.GAS,
                overlap=(np.minimum(index + 1, high) - np.maximum(index, low)).prod(axis=1),
                holds_centre=((index + 0.5 >= low) & (index + 0.5 <= high)).all(axis=1),
                cell_volume=block.cell_size**3,
                whole_volume=whole,
            )


def _box(record: InputRecord, domain: Bounds) -> Bounds:
    if "XYZ" not in record:
        return read_bounds(record) if "XB" in record else domain
    point = np.array(record.numbers("XYZ", 3))[:, None]
    if record.text("SHAPE") not in ROUND_SHAPES:
        return point + np.zeros(2)
    radius = record.positive("RADIUS")
    return point + np.array([[-radius, radius], [-radius, radius], [0, record.positive("HEIGHT")]])


def _within_round_shape(record: InputRecord, box: Bounds, points: Float[np.ndarray, "n 3"]) -> Bool[np.ndarray, " n"]:
    distance = np.hypot(*(points[:, :2] - box[:2].mean(axis=1)).T)
    taper = 1 - (points[:, 2] - box[2, 0]) / np.ptp(box[2]) if record.text("SHAPE") == "CONE" else 1.0
    return (distance <= taper * np.ptp(box[0]) / 2) & (distance >= taper * record.number("INNER_RADIUS", 0.0))
