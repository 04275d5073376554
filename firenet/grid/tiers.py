"""Nodes: the corners of equal-size blocks with their shared copies merged, regrouped into a few large boxes.

A tier holds the blocks whose corners lie on one lattice. Its nodes are numbered box by box, x fastest, so a
convolution over the boxes returns them in order. How the scenario happened to cut a tier into blocks leaves no trace.
"""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Bool, Float, Int

from firenet.arrays import running_total
from firenet.grid.blocks import CUBE, TOLERANCE, Grid, flat_index, lattice_indices


def _grow_box(free: Bool[np.ndarray, "x y z"], low: Sequence[int]) -> list[int]:
    """The end of the box that grows from `low` along x, then y, then z, for as long as all of it is free."""
    high = [start + 1 for start in low]
    for axis in range(3):
        ahead = free[tuple(slice(low[a], None if a == axis else high[a]) for a in range(3))]
        whole_layers = ahead.all(axis=tuple(a for a in range(3) if a != axis))
        high[axis] = low[axis] + int(np.argmin(np.append(whole_layers, False)))
    return high


class Tier:
    def __init__(
        self,
        origin: Float[np.ndarray, " 3"],
        cell_size: float,
        low: Int[np.ndarray, "block 3"],
        high: Int[np.ndarray, "block 3"],
        first_node: int = 0,
    ) -> None:
        """The nodes that lie in any of the half-open index ranges `low`..`high`, counted from `origin` (m)."""
        self.origin, self.cell_size, self.first_node = origin, cell_size, first_node
        # Between two cuts nothing changes, so the work depends on the number of blocks and not on their size.
        self._cuts = [np.unique([low[:, axis], high[:, axis]]) for axis in range(3)]
        free = np.zeros([len(cuts) + 1 for cuts in self._cuts], bool, order="F")
        for start, stop in zip(self._segments(low), self._segments(high), strict=True):
            free[tuple(map(slice, start, stop))] = True
        spans = []
        while free.any():
            start = np.unravel_index(free.ravel(order="F").argmax(), free.shape, order="F")
            stop = _grow_box(free, [int(index) for index in start])
            free[tuple(map(slice, start, stop))] = False
            spans.append((start, stop))
        segments = np.array(spans)
        bounds = np.stack([self._cuts[axis][segments[..., axis] - 1] for axis in range(3)], axis=-1)
        by_shape = np.lexsort((bounds[:, 1] - bounds[:, 0]).T)  # equal shapes side by side make one batch
        self.box_low, self.box_shape = bounds[by_shape, 0], (bounds[:, 1] - bounds[:, 0])[by_shape]
        self.box_start = first_node + running_total(self.box_shape.prod(axis=1))
        self._box_of_segment = np.full(free.shape, -1, np.int32)
        for box, (start, stop) in enumerate(segments[by_shape]):
            self._box_of_segment[tuple(map(slice, start, stop))] = box

    def _segments(self, index: Int[np.ndarray, "... 3"]) -> Int[np.ndarray, "... 3"]:
        return np.stack([np.searchsorted(self._cuts[a], index[..., a], side="right") for a in range(3)], axis=-1)

    @property
    def nodes(self) -> slice:
        return slice(self.first_node, int(self.box_start[-1]))

    def node_indices(self) -> Int[np.ndarray, "node 3"]:
        return np.concatenate([lattice_indices(s) + low for low, s in zip(self.box_low, self.box_shape, strict=True)])

    def find(self, index: Int[np.ndarray, "... 3"]) -> Int[np.ndarray, "..."]:
        """The node at each lattice index, or −1."""
        box = self._box_of_segment[*np.moveaxis(self._segments(index), -1, 0)]
        return np.where(box < 0, -1, self.box_start[box] + flat_index(index - self.box_low[box], self.box_shape[box]))

    def positions(self, index: Int[np.ndarray, "... 3"]) -> Float[np.ndarray, "... 3"]:
        return self.origin + index * self.cell_size

    def coordinates(self, positions: Float[np.ndarray, "... 3"]) -> Float[np.ndarray, "... 3"]:
        """Fractional lattice indices, made whole where only rounding keeps them from it."""
        exact = (positions - self.origin) / self.cell_size
        return np.where(np.abs(exact - np.rint(exact)) < TOLERANCE, np.rint(exact), exact)

    def around(self, positions: Float[np.ndarray, "n 3"]) -> tuple[Int[np.ndarray, "n 8"], Float[np.ndarray, "n 8"]]:
        """The nodes around each position (−1 where one is missing), and their trilinear weights."""
        coordinates = self.coordinates(positions)[:, None]
        below = np.floor(coordinates)
        weights = np.where(CUBE, coordinates - below, 1 - (coordinates - below)).prod(axis=-1)
        return self.find(np.where(CUBE, np.ceil(coordinates), below).astype(int)), weights

    def contains(self, positions: Float[np.ndarray, "n 3"]) -> Bool[np.ndarray, " n"]:
        inside = self.find(np.floor(self.coordinates(positions)).astype(int)) >= 0
        inside[inside] = (self.around(positions[inside])[0] >= 0).all(axis=1)
        return inside


def merge_blocks(grid: Grid) -> tuple[tuple[Tier, ...], Int[np.ndarray, " corner"]]:
    """The grid's tiers, finest first, and the node that each corner is a copy of."""
    tiers: list[Tier] = []
    node_of_corner = np.empty(grid.corner_count, int)
    waiting = np.lexsort((*grid.origins.T, grid.cell_sizes.round(6)))
    while waiting.size:
        origin, size = grid.origins[waiting[0]], float(grid.cell_sizes[waiting[0]])
        offset = (grid.origins[waiting] - origin) / size
        drift = np.abs(grid.cell_sizes[waiting, None] / size - 1) * grid.cell_counts[waiting]
        aligned = (np.maximum(np.abs(offset - np.rint(offset)), drift) < TOLERANCE).all(axis=1)
        blocks, low = waiting[aligned], np.rint(offset[aligned]).astype(int)
        tier = Tier(origin, size, low, low + grid.cell_counts[blocks] + 1, tiers[-1].nodes.stop if tiers else 0)
        for block, block_low in zip(blocks, low, strict=True):
            corners = slice(grid.corner_starts[block], grid.corner_starts[block + 1])
            node_of_corner[corners] = tier.find(lattice_indices(grid.blocks[block].corners) + block_low)
        tiers.append(tier)
        waiting = waiting[~aligned]
    return tuple(tiers), node_of_corner
