"""Regular lattices over the domain, and how the corners' boxes of gas fall into their cells."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int, UInt8
from scipy import sparse

from firenet.grid.blocks import CUBE, TOLERANCE, Grid, lattice_indices

LEVEL_SIZES = (4.0, 16.0, 64.0)  # m
Shift = tuple[float, float]
"""Along x and y, in m."""
NO_SHIFT = (0.0, 0.0)


class Boxes(NamedTuple):
    """Cubes of gas, each part of the box of the corner that owns it."""

    owner: Int[np.ndarray, " box"]
    low: Float[np.ndarray, "box 3"]  # m
    size: Float[np.ndarray, " box"]  # m


def corner_boxes(
    positions: Float[np.ndarray, "corner 3"], sizes: Float[np.ndarray, " corner"], octants: UInt8[np.ndarray, " corner"]
) -> Boxes:
    """The marked octants of each corner's box: one cube where all eight are marked, else one cube each."""
    whole, partial = np.flatnonzero(octants == 255), np.flatnonzero(octants != 255)
    row, octant = np.nonzero(np.unpackbits(octants[partial, None], axis=1, bitorder="little"))
    owner = np.concatenate([whole, partial[row]])
    half = sizes[owner] / 2
    low = positions[owner] - half[:, None]
    low[len(whole) :] += CUBE[octant] * half[len(whole) :, None]
    half[: len(whole)] *= 2
    return Boxes(owner, low, half)


@dataclass(frozen=True, eq=False)
class Lattice:
    """Cubic cells numbered x fastest."""

    low: Float[np.ndarray, " 3"]  # m
    cell_size: float  # m
    shape: tuple[int, int, int]

    @classmethod
    def over(cls, grid: Grid, cell_size: float, shift_m: Shift = NO_SHIFT) -> "Lattice":
        """Starts at the domain's low corner, or `shift_m` before it. It overhangs the far sides as it must."""
        low = grid.low - (*shift_m, 0.0)
        nx, ny, nz = np.ceil((grid.high - low - TOLERANCE * grid.cell_sizes.min()) / cell_size).astype(int)
        return cls(low, cell_size, (int(nx), int(ny), int(nz)))

    def coarser(self, cell_size: float) -> "Lattice":
        """Covers all of this lattice, also where that overhangs the domain."""
        nx, ny, nz = np.ceil((np.array(self.shape) - TOLERANCE) * self.cell_size / cell_size).astype(int)
        return Lattice(self.low, cell_size, (int(nx), int(ny), int(nz)))

    @property
    def cell_count(self) -> int:
        return self.shape[0] * self.shape[1] * self.shape[2]

    @cached_property
    def centres(self) -> Float[np.ndarray, "cell 3"]:
        return self.low + (lattice_indices(self.shape) + 0.5) * self.cell_size

    def overlaps(self, boxes: Boxes) -> tuple[Int[np.ndarray, " n"], Int[np.ndarray, " n"], Float[np.ndarray, " n"]]:
        """Lattice cell, owner and shared volume in m³, for each pair of a box and a cell that it reaches into."""
        box = np.arange(len(boxes.owner))
        cell, volume = np.zeros_like(box), boxes.size**3
        for axis in (2, 1, 0):
            width = boxes.size[box] / self.cell_size
            start = (boxes.low[box, axis] - self.low[axis]) / self.cell_size
            first = np.floor(start + TOLERANCE * width).astype(int)
            count = np.ceil(start + (1 - TOLERANCE) * width).astype(int) - first
            cell = cell * self.shape[axis] + first
            # Most boxes lie in one cell; only the others are cut, and their further parts appended.
            cut = np.flatnonzero(count > 1)
            extra = np.repeat(cut, count[cut] - 1)
            step = np.arange(len(extra)) - np.searchsorted(extra, extra) + 1
            first_share = (first + 1 - start) / width
            share = np.where(
                step == count[extra] - 1, 1 - first_share[extra] - (step - 1) / width[extra], 1 / width[extra]
            )
            extra_volume = volume[extra] * share
            volume[cut] *= first_share[cut]
            box = np.concatenate([box, box[extra]])
            cell = np.concatenate([cell, cell[extra] + step])
            volume = np.concatenate([volume, extra_volume])
        return cell, boxes.owner[box], volume

    def volumes(self, boxes: Boxes, owner_count: int) -> sparse.csr_array:
        """`[cell, owner]`: the volume of each owner's gas within each cell, in m³."""
        cell, owner, volume = self.overlaps(boxes)
        return sparse.csr_array((volume, (cell, owner)), shape=(self.cell_count, owner_count))


def gas_volumes(grid: Grid, lattice: Lattice) -> sparse.csr_array:
    """`[cell, corner]`, in m³: multiplying a corner field by it gives Σ φV·x in each lattice cell."""
    boxes = corner_boxes(grid.corner_positions(), grid.per_corner(grid.cell_sizes), grid.gas_octants)
    return lattice.volumes(boxes, grid.corner_count)


def row_means(weights: sparse.csr_array) -> sparse.csr_array:
    """Rescale each row to sum to one. Empty rows stay empty."""
    totals = np.repeat(weights.sum(axis=1), np.diff(weights.indptr))
    return sparse.csr_array((weights.data / totals, weights.indices, weights.indptr), shape=weights.shape)
