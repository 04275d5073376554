"""The model's view of a grid: one value for each node, and the geometry that it reads there."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int, UInt8

from firenet.arrays import set_bits
from firenet.grid.blocks import Cell, Grid
from firenet.grid.levels import Boxes, corner_boxes
from firenet.grid.tiers import Tier, merge_blocks
from firenet.memory import require_memory


@dataclass(frozen=True, eq=False)
class Nodes:
    tiers: tuple[Tier, ...]
    of_corner: Int[np.ndarray, " corner"]
    positions: Float[np.ndarray, "node 3"]  # m
    cell_sizes: Float[np.ndarray, " node"]  # m
    gas_octants: UInt8[np.ndarray, " node"]
    """As `Grid.gas_octants`, over all the blocks that share the node."""
    own_octants: UInt8[np.ndarray, " node"]
    """The octants that lie in those blocks, gas or solid."""

    @classmethod
    def of(cls, grid: Grid) -> "Nodes":
        tiers, of_corner = merge_blocks(grid)
        hollow = Grid(grid.blocks, np.zeros_like(grid.cell_kind))
        return cls(
            tiers,
            of_corner,
            np.concatenate([tier.positions(tier.node_indices()) for tier in tiers]),
            np.concatenate([np.full(tier.nodes.stop - tier.first_node, tier.cell_size) for tier in tiers]),
            # No two copies of a node share an octant, so adding their bits joins them.
            np.bincount(of_corner, grid.gas_octants).astype(np.uint8),
            np.bincount(of_corner, hollow.gas_octants).astype(np.uint8),
        )

    def __len__(self) -> int:
        return len(self.cell_sizes)

    @property
    def volumes(self) -> Float[np.ndarray, " node"]:
        """φV, in m³."""
        return set_bits(self.gas_octants) * self.cell_sizes**3 / 8

    @property
    def gas_fractions(self) -> Float[np.ndarray, " node"]:
        return set_bits(self.gas_octants) / set_bits(self.own_octants)

    def gas_boxes(self) -> Boxes:
        return corner_boxes(self.positions, self.cell_sizes, self.gas_octants)


def heights_above_ground(grid: Grid, positions: Float[np.ndarray, "n 3"]) -> Float[np.ndarray, " n"]:
    """In metres, above the terrain or else the domain's floor. At a step in the terrain, the upper side counts."""
    if not (grid.cell_kind == Cell.TERRAIN).any():
        return (positions[:, 2] - grid.low[2]).clip(min=0)
    pixel = grid.cell_sizes.min()
    shape = np.rint((grid.high - grid.low)[:2] / pixel) + 1
    require_memory(8 * shape.prod(), f"A map of the terrain in cells of {pixel:g} m", "Coarsen the finest mesh.")
    ground = np.full(shape.astype(int), grid.low[2])
    for number, block in enumerate(grid.blocks):
        terrain = grid.cell_view(grid.cell_kind, number) == Cell.TERRAIN
        if not terrain.any():
            continue
        layers = (terrain * np.arange(1, block.cells[2] + 1)).max(axis=2)
        tops = np.where(layers > 0, block.origin[2] + layers * block.cell_size, grid.low[2])
        low, high = (np.rint((edge - grid.low)[:2] / pixel).astype(int) for edge in (block.origin, block.high))
        x, y = ((np.arange(high[a] - low[a]) + 0.5) * block.cells[a] // (high[a] - low[a]) for a in range(2))
        for dx, dy in np.ndindex(2, 2):
            patch = ground[low[0] + dx : high[0] + dx, low[1] + dy : high[1] + dy]
            np.maximum(patch, tops[np.ix_(x.astype(int), y.astype(int))], out=patch)
    column = np.rint((positions - grid.low)[:, :2] / pixel).astype(int)
    return (positions[:, 2] - ground[column[:, 0], column[:, 1]]).clip(min=0)
