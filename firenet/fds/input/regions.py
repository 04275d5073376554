"""The cells that an &INIT record covers."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from firenet.fds.input.bounds import Bounds, all_copies, block_bounds, clip_to, in_cells, read_bounds
from firenet.fds.input.deck import Deck
from firenet.fds.input.record import InputRecord
from firenet.grid.blocks import Cell, Grid, lattice_indices
from firenet.memory import require_memory

ROUND_SHAPES = ("CONE", "CYLINDER")
SHAPES = ("BLOCK", *ROUND_SHAPES, "RING", "LINE")
_SAMPLES_PER_CELL, _FEWEST_SAMPLES, _MOST_SAMPLES = 128, 2048, 2**21
_SAMPLE_STEPS = 1.2207440846 ** -np.arange(1, 4)
"""Multiples of these, modulo 1, fill a cube evenly: the powers of the root of x⁴ = x + 1."""
_BYTES_PER_CELL, _NEGLIGIBLE_BYTES = 90, 10**7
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


def shape_of(record: InputRecord) -> str:
    return "LINE" if any(record.number(f"D{axis}", 0.0) for axis in "XYZ") else record.text("SHAPE", "BLOCK")


def read_regions(deck: Deck, record: InputRecord, grid: Grid) -> Iterator[Region]:
    meshes = block_bounds(grid.blocks)
    shape = shape_of(record)
    for box in _boxes(deck, record, grid):
        whole = np.ptp(box, axis=1).prod()
        for number in np.flatnonzero(((box[:, 1] > meshes[..., 0]) & (box[:, 0] < meshes[..., 1])).all(axis=1)):
            block = grid.blocks[number]
            low, high = clip_to(in_cells(box, block), block).T
            if (high <= low).any():
                continue
            first = np.floor(low).astype(int)
            counts = np.ceil(high).astype(int) - first
            if (needed := _BYTES_PER_CELL * counts.prod()) > _NEGLIGIBLE_BYTES:
                require_memory(needed, f"{record.place}: {record.label}", "Use coarser meshes.")
            index = first + lattice_indices(counts)
            if shape in ROUND_SHAPES:
                index = index[_within_round_shape(record, box, block.origin + (index + 0.5) * block.cell_size)]
            cells = grid.cell_ids(int(number), index)
            yield Region(
                cells,
                is_gas=grid.cell_kind[cells] == Cell.GAS,
                overlap=(np.minimum(index + 1, high) - np.maximum(index, low)).prod(axis=1),
                holds_centre=((index + 0.5 >= low) & (index + 0.5 <= high)).all(axis=1),
                cell_volume=block.cell_size**3,
                whole_volume=float(whole),
            )


def counted_regions(deck: Deck, record: InputRecord, grid: Grid) -> Iterator[Region]:
    """For N_PARTICLES, which fill the shape itself and not the cells whose centres it holds."""
    if shape_of(record) not in (*ROUND_SHAPES, "RING", "LINE"):
        yield from read_regions(deck, record, grid)
        return
    for box in _boxes(deck, record, grid):
        points, volume = _sample(record, box, grid.cell_sizes.min())
        found = grid.cells_at(points)
        cells, counts = np.unique(found[found >= 0], return_counts=True)
        blocks = grid.locate_cells(cells)[0]
        for block in np.unique(blocks):
            own, cell_volume = blocks == block, grid.cell_sizes[block] ** 3
            overlap = counts[own] / len(points) * volume / cell_volume
            is_gas = grid.cell_kind[cells[own]] == Cell.GAS
            yield Region(cells[own], is_gas, overlap, np.zeros_like(is_gas), cell_volume, volume)


def _sample(record: InputRecord, box: Bounds, cell_size: float) -> tuple[Float[np.ndarray, "point 3"], float]:
    """Points that each stand for an equal part of the shape, and its volume, which is 1 for a ring or a line."""
    shape, sides = shape_of(record), np.ptp(box, axis=1)
    count = int(np.clip(_SAMPLES_PER_CELL * sides.prod() / cell_size**3, _FEWEST_SAMPLES, _MOST_SAMPLES))
    if shape == "LINE" or (shape == "RING" and record.flag("UNIFORM")):
        count = min(record.integer("N_PARTICLES"), _MOST_SAMPLES)
    order = np.arange(count)[:, None]
    if shape == "LINE":
        return box[:, 0] + order * [record.number(f"D{axis}", 0.0) for axis in "XYZ"], 1.0
    turn, outward, upward = ((0.5 + order * _SAMPLE_STEPS) % 1).T
    outer, inner = sides[0] / 2, record.number("INNER_RADIUS", 0.0)
    radius, volume = np.sqrt(inner**2 + outward * (outer**2 - inner**2)), np.pi * (outer**2 - inner**2) * sides[2]
    if shape == "RING":
        turn, radius, volume = order[:, 0] / count, np.full(count, outer), 1.0
    elif shape == "CONE":
        radius, upward, volume = radius * np.cbrt(upward), 1 - np.cbrt(upward), volume / 3
    if volume <= 0:
        raise record.error("has an INNER_RADIUS that leaves no volume. Make it smaller than RADIUS.")
    offsets = [radius * np.cos(2 * np.pi * turn), radius * np.sin(2 * np.pi * turn), upward * sides[2]]
    return np.column_stack(offsets) + np.append(box[:2].mean(axis=1), box[2, 0]), volume


def _boxes(deck: Deck, record: InputRecord, grid: Grid) -> Bounds:
    boxes = all_copies(deck, [record], [_box(record, np.column_stack([grid.low, grid.high]))])[0]
    is_flat = boxes[..., 1] < boxes[..., 0] + _SPECK_M
    boxes[..., 0] -= _SPECK_M * (
        is_flat & (np.abs(boxes[..., 0] - grid.high) < _SPECK_M / 2)
    )  # on the domain's far side
    boxes[..., 1] = np.maximum(boxes[..., 1], boxes[..., 0] + _SPECK_M)
    return boxes


def _box(record: InputRecord, domain: Bounds) -> Bounds:
    if "XYZ" not in record:
        return read_bounds(record) if "XB" in record and "DB" not in record else domain
    point, shape = np.array(record.numbers("XYZ", 3))[:, None], shape_of(record)
    if shape not in (*ROUND_SHAPES, "RING"):
        return point + np.zeros(2)
    radius, height = record.positive("RADIUS"), 0 if shape == "RING" else record.positive("HEIGHT")
    return point + np.array([[-radius, radius], [-radius, radius], [0, height]])


def _within_round_shape(record: InputRecord, box: Bounds, points: Float[np.ndarray, "n 3"]) -> Bool[np.ndarray, " n"]:
    distance = np.hypot(*(points[:, :2] - box[:2].mean(axis=1)).T)
    taper = 1 - (points[:, 2] - box[2, 0]) / np.ptp(box[2]) if record.text("SHAPE") == "CONE" else 1.0
    return (distance <= taper * np.ptp(box[0]) / 2) & (distance >= taper * record.number("INNER_RADIUS", 0.0))
