"""The one-cell halo: where each point that a 3×3×3 kernel reaches gets its value.

A neighbour of the same size needs no rule of its own, because its corners are nodes of the same tier.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy import sparse

from firenet.grid.blocks import CUBE, TOLERANCE, flat_index, lattice_indices
from firenet.grid.levels import Lattice, corner_boxes, row_means
from firenet.grid.nodes import Nodes
from firenet.grid.tiers import Tier

SOLID_WEIGHT = 1e-9
"""Solid counts for next to nothing in an average, so that one is still defined inside a building."""


@dataclass(frozen=True, eq=False)
class Stencil:
    """All that a convolution needs to know of a grid. Points are numbered nodes first, then halo points."""

    box_low: Int[np.ndarray, "box 3"]
    box_shape: Int[np.ndarray, "box 3"]
    box_tier: Int[np.ndarray, " box"]
    """Boxes of nodes, in node order, as (i, j, k) on their tier's lattice."""
    padded: Int[np.ndarray, " padded_point"]
    """The points of each box grown by one cell on every side, box by box and x fastest."""
    halo_index: Int[np.ndarray, "halo 3"]
    halo_tier: Int[np.ndarray, " halo"]
    halo: sparse.csr_array
    """`[halo, node]` weights. The row of a point outside the domain is empty."""
    halo_padding: Int[np.ndarray, " halo"]
    """Which padding a point outside the domain takes; −1 inside."""
    padding_z: Float[np.ndarray, " padding"]  # m
    padding_cell_size: Float[np.ndarray, " padding"]  # m
    padding_is_ground: Bool[np.ndarray, " padding"]

    @property
    def node_count(self) -> int:
        return int(self.halo.shape[1])

    @property
    def point_count(self) -> int:
        return self.node_count + len(self.halo_tier)

    def point_indices(self) -> Int[np.ndarray, "point 3"]:
        boxes = [lattice_indices(shape) + low for low, shape in zip(self.box_low, self.box_shape, strict=True)]
        return np.concatenate([*boxes, self.halo_index])

    def point_tiers(self) -> Int[np.ndarray, " point"]:
        return np.concatenate([np.repeat(self.box_tier, self.box_shape.prod(axis=1)), self.halo_tier])

    def neighbours(self) -> Int[np.ndarray, "node 27"]:
        """The points that each node's kernel reads, in the order of the weights' last three axes."""
        boxes = np.split(self.padded, np.cumsum((self.box_shape + 2).prod(axis=1))[:-1])
        return np.concatenate(
            [
                np.lib.stride_tricks.sliding_window_view(box.reshape(shape[::-1] + 2), (3, 3, 3)).reshape(-1, 27)
                for box, shape in zip(boxes, self.box_shape, strict=True)
            ]
        )


def joined_stencil(stencils: Sequence[Stencil]) -> Stencil:
    """Several grids as one in which none reads another. Each keeps tiers of its own."""
    if len(stencils) == 1:
        return stencils[0]
    sizes = [(s.node_count, len(s.halo_tier), s.box_tier.max() + 1, len(s.padding_z)) for s in stencils]
    starts, nodes = np.cumsum(sizes, axis=0) - sizes, sum(stencil.node_count for stencil in stencils)
    moved = [
        replace(
            s,
            box_tier=s.box_tier + tier,
            padded=s.padded + np.where(s.padded < s.node_count, node, nodes + halo - s.node_count),
            halo_tier=s.halo_tier + tier,
            halo_padding=np.where(s.halo_padding < 0, -1, s.halo_padding + padding),
        )
        for s, (node, halo, tier, padding) in zip(stencils, starts, strict=True)
    ]
    return Stencil(*(joined([getattr(stencil, part.name) for stencil in moved]) for part in fields(Stencil)))


def joined(parts: Sequence[Any]) -> Any:
    """Arrays one after another, or sparse maps along a diagonal. A single part is not copied."""
    if len(parts) == 1:
        return parts[0]
    return sparse.block_diag(parts, format="csr") if sparse.issparse(parts[0]) else np.concatenate(parts)


def _pad_boxes(tier: Tier, first_halo: int) -> tuple[Int[np.ndarray, " padded_point"], Int[np.ndarray, "halo 3"]]:
    """The points of the tier's padded boxes, and the lattice indices of those that are not nodes."""
    boxes, shells = [], []
    for low, shape, start in zip(tier.box_low, tier.box_shape, tier.box_start, strict=False):
        box = np.pad(start + np.arange(shape.prod()).reshape(shape[::-1]), 1, constant_values=-1)
        boxes.append(box.ravel())
        shells.append(np.argwhere(box < 0)[:, ::-1] + low - 1)
    padded, shell = np.concatenate(boxes), np.concatenate(shells)
    points = tier.find(shell)
    beyond = shell[points < 0]
    keys = flat_index(beyond - beyond.min(axis=0), np.ptp(beyond, axis=0) + 1)
    _, first, halo_of_point = np.unique(keys, return_index=True, return_inverse=True)
    points[points < 0] = first_halo + halo_of_point
    padded[padded < 0] = points
    return padded, beyond[first]


def _average_finer(nodes: Nodes, tier: Tier, finer: Sequence[Tier], index: Int[np.ndarray, "n 3"]) -> sparse.csr_array:
    """Weights by the gas that each finer node has within a point's box. `index` is sorted x fastest."""
    positions, size = tier.positions(index), tier.cell_size
    near = []
    for fine in finer:
        probes = [positions + side * size for side in (0, *((CUBE - 0.5) * (1 - 2 * TOLERANCE)))]
        touching = positions[np.any([fine.contains(probe) for probe in probes], axis=0)]
        first = np.floor(fine.coordinates(touching - size / 2)).astype(int)
        side = int(np.ceil(size / fine.cell_size - TOLERANCE)) + 2
        # A tier of tiny cells may be far smaller than one point's box, and then bounds the search.
        start, end = fine.box_low.min(axis=0), (fine.box_low + fine.box_shape).max(axis=0)
        window = lattice_indices(np.minimum(side, end - start).tolist())
        near.append(np.unique(fine.find(np.where(end - start < side, first.clip(min=start), first)[:, None] + window)))
    node = np.concatenate(near)
    node = node[node >= 0]
    # The points' boxes are cells of a lattice, here with a margin for the nodes' boxes that stick out.
    low, shape = index.min(axis=0) - 3, np.ptp(index, axis=0) + 7
    lattice, keys = Lattice(tier.positions(low) - size / 2, size, tuple(shape)), flat_index(index - low, shape)
    weights = sparse.csr_array((len(index), len(nodes)))
    for octants, weight in ((nodes.gas_octants, 1.0), (nodes.own_octants, SOLID_WEIGHT)):
        cell, owner, volume = lattice.overlaps(
            corner_boxes(nodes.positions[node], nodes.cell_sizes[node], octants[node])
        )
        row = np.searchsorted(keys, cell).clip(max=len(keys) - 1)
        hit = keys[row] == cell
        weights += sparse.csr_array((weight * volume[hit], (row[hit], node[owner[hit]])), shape=weights.shape)
    return row_means(weights)


def _interpolate(tier: Tier, positions: Float[np.ndarray, "n 3"], node_count: int) -> sparse.csr_array:
    node, weight = tier.around(positions)
    row, corner = np.nonzero(weight)
    return sparse.csr_array((weight[row, corner], (row, node[row, corner])), shape=(len(positions), node_count))


def _halo_weights(nodes: Nodes, tier: Tier, index: Int[np.ndarray, "halo 3"]) -> sparse.csr_array:
    """Each point is filled from the finest tier that holds it."""
    positions = tier.positions(index)
    finer = [other for other in nodes.tiers if other.cell_size < tier.cell_size * (1 - TOLERANCE)]
    left = np.ones(len(index), bool)
    for fine in finer:
        left[left] = ~fine.contains(positions[left])
    rows = [np.flatnonzero(~left)]
    parts = [_average_finer(nodes, tier, finer, index[~left]) if rows[0].size else sparse.csr_array((0, len(nodes)))]
    for other in nodes.tiers[len(finer) :]:
        rows.append(np.flatnonzero(left)[other.contains(positions[left])])
        parts.append(_interpolate(other, positions[rows[-1]], len(nodes)))
        left[rows[-1]] = False
    rows.append(np.flatnonzero(left))
    parts.append(sparse.csr_array((len(rows[-1]), len(nodes))))
    return sparse.vstack(parts, format="csr")[np.argsort(np.concatenate(rows))]


def _stencil(tiers: Sequence[Tier], nodes: Nodes | None) -> Stencil:
    node_count = tiers[-1].nodes.stop
    floor = min(tier.positions(tier.box_low)[:, 2].min() for tier in tiers)
    indices: list[np.ndarray] = []
    padded, weights, paddings = [], [], []
    for tier in tiers:
        points, index = _pad_boxes(tier, node_count + sum(map(len, indices)))
        padded.append(points)
        indices.append(index)
        weights.append(_halo_weights(nodes, tier, index) if nodes else sparse.csr_array((len(index), node_count)))
        outside = index[np.diff(weights[-1].indptr) == 0]
        z = tier.positions(outside)[:, 2]
        under_a_block = np.any(
            [other.contains(tier.positions(outside + np.array([0, 0, 1]))) for other in tiers], axis=0
        )
        is_ground = under_a_block | (z < floor - TOLERANCE * tier.cell_size)
        paddings.append(np.stack([z, np.full_like(z, tier.cell_size), is_ground], axis=1))
    halo = sparse.vstack(weights, format="csr")
    padding, padding_of_point = np.unique(np.concatenate(paddings), axis=0, return_inverse=True)
    halo_padding = np.full(halo.shape[0], -1)
    halo_padding[np.diff(halo.indptr) == 0] = padding_of_point
    return Stencil(
        box_low=np.concatenate([tier.box_low for tier in tiers]),
        box_shape=np.concatenate([tier.box_shape for tier in tiers]),
        box_tier=np.repeat(np.arange(len(tiers)), [len(tier.box_low) for tier in tiers]),
        padded=np.concatenate(padded),
        halo_index=np.concatenate(indices),
        halo_tier=np.repeat(np.arange(len(tiers)), [len(index) for index in indices]),
        halo=halo,
        halo_padding=halo_padding,
        padding_z=padding[:, 0],
        padding_cell_size=padding[:, 1],
        padding_is_ground=padding[:, 2] > 0,
    )


def node_stencil(nodes: Nodes) -> Stencil:
    return _stencil(nodes.tiers, nodes)


def lattice_stencil(lattice: Lattice) -> Stencil:
    """A level's cells as a single box of nodes, with nothing but the outside around it."""
    tier = Tier(
        lattice.low + lattice.cell_size / 2, lattice.cell_size, np.zeros((1, 3), int), np.array([lattice.shape])
    )
    return _stencil([tier], None)
