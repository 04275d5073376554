"""FDS's meshes: boxes of cubic cells, and the flat order of their cells and corners."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from itertools import product

import numpy as np
from jaxtyping import Float, Int, Shaped, UInt8

from firenet.arrays import running_total, set_bits
from firenet.errors import FireNetError

TOLERANCE = 1e-3
"""Positions that differ by less than this share of a cell are the same."""

CUBE = np.array([offset[::-1] for offset in product((0, 1), repeat=3)])
"""The eight corners of a cell as (i, j, k) offsets, x fastest."""


class Cell(IntEnum):
    GAS = 0
    SOLID = 1
    TERRAIN = 2
    """Solid that counts as ground: height is measured from its top."""


@dataclass(frozen=True)
class Block:
    origin: tuple[float, float, float]  # m
    cells: tuple[int, int, int]
    cell_size: float  # m

    @property
    def corners(self) -> tuple[int, int, int]:
        return self.cells[0] + 1, self.cells[1] + 1, self.cells[2] + 1

    @property
    def high(self) -> Float[np.ndarray, " 3"]:
        return np.add(self.origin, np.multiply(self.cells, self.cell_size))


def lattice_indices(shape: Sequence[int]) -> Int[np.ndarray, "point 3"]:
    """Every (i, j, k) of a box, x fastest."""
    return np.indices(tuple(shape)[::-1]).reshape(3, -1)[::-1].T


def flat_index(index: Int[np.ndarray, "... 3"], shape: Int[np.ndarray, "... 3"]) -> Int[np.ndarray, "..."]:
    """Where (i, j, k) falls in a box stored x fastest."""
    return index[..., 0] + shape[..., 0] * (index[..., 1] + shape[..., 1] * index[..., 2])


def refuse_overlaps(blocks: Sequence[Block]) -> None:
    low, high = np.array([block.origin for block in blocks]), np.array([block.high for block in blocks])
    for number, block in enumerate(blocks):
        shared = np.minimum(high[:number], high[number]) - np.maximum(low[:number], low[number])
        overlapping = np.flatnonzero((shared > TOLERANCE * block.cell_size).all(axis=1))
        if overlapping.size:
            raise FireNetError(
                f"meshes {overlapping[0] + 1} and {number + 1} overlap. Change their XB so that they only touch."
            )


@dataclass(frozen=True, eq=False)
class Grid:
    """Blocks that touch without overlapping. Flat arrays run block by block and x fastest, as FDS writes them."""

    blocks: tuple[Block, ...]
    cell_kind: UInt8[np.ndarray, " cell"]

    @classmethod
    def of_gas(cls, blocks: Sequence[Block]) -> "Grid":
        """A grid without solids. Paint them in through `cell_view(grid.cell_kind, block)` before any other use."""
        refuse_overlaps(blocks)
        return cls(tuple(blocks), np.zeros(sum(math.prod(block.cells) for block in blocks), np.uint8))

    def __repr__(self) -> str:
        extent = " × ".join(f"{side:g}" for side in self.high - self.low)
        return f"<Grid of {extent} m in {len(self.blocks)} blocks, {self.corner_count:,} corners>"

    @cached_property
    def origins(self) -> Float[np.ndarray, "block 3"]:
        return np.array([block.origin for block in self.blocks], float)

    @cached_property
    def cell_counts(self) -> Int[np.ndarray, "block 3"]:
        return np.array([block.cells for block in self.blocks])

    @cached_property
    def cell_sizes(self) -> Float[np.ndarray, " block"]:
        return np.array([block.cell_size for block in self.blocks], float)

    @cached_property
    def cell_starts(self) -> Int[np.ndarray, " block+1"]:
        return running_total(self.cell_counts.prod(axis=1))

    @cached_property
    def corner_starts(self) -> Int[np.ndarray, " block+1"]:
        return running_total((self.cell_counts + 1).prod(axis=1))

    @property
    def corner_count(self) -> int:
        return int(self.corner_starts[-1])

    @cached_property
    def low(self) -> Float[np.ndarray, " 3"]:
        return self.origins.min(axis=0)

    @cached_property
    def high(self) -> Float[np.ndarray, " 3"]:
        return np.max([block.high for block in self.blocks], axis=0)

    def cell_view(self, values: Shaped[np.ndarray, " cell"], block: int) -> Shaped[np.ndarray, "x y z"]:
        own = values[self.cell_starts[block] : self.cell_starts[block + 1]]
        return own.reshape(self.blocks[block].cells, order="F")

    def corner_view(self, values: Shaped[np.ndarray, " corner"], block: int) -> Shaped[np.ndarray, "x y z"]:
        own = values[self.corner_starts[block] : self.corner_starts[block + 1]]
        return own.reshape(self.blocks[block].corners, order="F")

    def cell_ids(self, block: Int[np.ndarray, " n"] | int, index: Int[np.ndarray, "n 3"]) -> Int[np.ndarray, " n"]:
        return self.cell_starts[block] + flat_index(index, self.cell_counts[block])

    def cells_at(self, points: Float[np.ndarray, "n 3"]) -> Int[np.ndarray, " n"]:
        """The cell that holds each point, or −1 outside the domain. Quick for points that lie close together."""
        cells = np.full(len(points), -1)
        if len(points):
            highs = self.origins + self.cell_counts * self.cell_sizes[:, None]
            near = (self.origins <= points.max(axis=0)) & (highs > points.min(axis=0))
            for block in np.flatnonzero(near.all(axis=1)):
                position = (points - self.origins[block]) / self.cell_sizes[block]
                inside = ((position >= 0) & (position < self.cell_counts[block])).all(axis=1)
                cells[inside] = self.cell_ids(int(block), position[inside].astype(int))
        return cells

    def locate_cells(self, cells: Int[np.ndarray, " n"]) -> tuple[Int[np.ndarray, " n"], Int[np.ndarray, "n 3"]]:
        """The block and the (i, j, k) of flat cell numbers."""
        block = np.searchsorted(self.cell_starts, cells, side="right") - 1
        rest, i = np.divmod(cells - self.cell_starts[block], self.cell_counts[block, 0])
        k, j = np.divmod(rest, self.cell_counts[block, 1])
        return block, np.stack([i, j, k], axis=1)

    def cell_centres(self, cells: Int[np.ndarray, " n"]) -> Float[np.ndarray, "n 3"]:
        block, index = self.locate_cells(cells)
        return self.origins[block] + (index + 0.5) * self.cell_sizes[block, None]

    def size_of_cells(self, cells: Int[np.ndarray, " n"]) -> Float[np.ndarray, " n"]:
        return self.cell_sizes[self.locate_cells(cells)[0]]

    def corners_of_cells(self, cells: Int[np.ndarray, " n"]) -> Int[np.ndarray, "n 8"]:
        """Flat corner numbers, in the order of `CUBE`."""
        block, index = self.locate_cells(cells)
        return self.corner_starts[block, None] + flat_index(index[:, None] + CUBE, self.cell_counts[block, None] + 1)

    def per_corner(self, values: Shaped[np.ndarray, "block ..."]) -> Shaped[np.ndarray, "corner ..."]:
        return np.repeat(values, np.diff(self.corner_starts), axis=0)

    def corner_positions(self) -> Float[np.ndarray, "corner 3"]:
        """In metres."""
        return np.concatenate([lattice_indices(b.corners) * b.cell_size + b.origin for b in self.blocks])

    @cached_property
    def gas_octants(self) -> UInt8[np.ndarray, " corner"]:
        """Bit n is set where the cell on side `CUBE[n]` of a corner is gas and lies in the corner's own block."""
        octants = np.zeros(self.corner_count, np.uint8)
        for number, block in enumerate(self.blocks):
            gas = (self.cell_view(self.cell_kind, number) == Cell.GAS).view(np.uint8)
            corners, (nx, ny, nz) = self.corner_view(octants, number), block.cells
            for bit, (i, j, k) in enumerate(1 - CUBE):
                corners[i : i + nx, j : j + ny, k : k + nz] |= gas << bit
        return octants

    @cached_property
    def corner_volumes(self) -> Float[np.ndarray, " corner"]:
        """φV, in m³: the gas part of a corner's box within its own block."""
        return set_bits(self.gas_octants) * self.per_corner(self.cell_sizes**3 / 8)
