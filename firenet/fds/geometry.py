"""Geometry once it is snapped to the meshes. The input file and the `.smv` each give one, so they can be compared."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from firenet.grid.blocks import Block
from firenet.scene.scenario import Obstructions

OPEN = -1
"""In place of a surface's number: no wall."""
NOT_WALLS = ("OPEN", "MIRROR", "PERIODIC", "PERIODIC FLOW ONLY", "INTERPOLATED")
"""FDS's own surfaces that leave no wall behind."""


class Piece(NamedTuple):
    """The part of an obstruction that lies in one block."""

    block: int
    nodes: Int[np.ndarray, "3 2"]
    position: Float[np.ndarray, "3 2"]
    """Where it lay before snapping, in cells."""
    surfaces: Sequence[int]
    name: int


class Vent(NamedTuple):
    """The part of a vent that lies in one block."""

    block: int
    nodes: Int[np.ndarray, "3 2"]
    surface: int
    area_factor: float
    """The area in the input over the snapped area. FDS scales a surface's release by it."""
    orientation: int = 0
    """FDS's IOR, or 0 for either side."""
    record: int = -1
    """Its place among the input's &VENT records, where that is known."""


@dataclass(frozen=True, eq=False)
class Geometry:
    blocks: tuple[Block, ...]
    obstructions: Obstructions
    area_factors: Float[np.ndarray, "box 3"]
    """As `Vent.area_factor`, for the sides across each axis."""
    vents: Sequence[Vent]
    default_surface: int

    @classmethod
    def of(
        cls, blocks: tuple[Block, ...], pieces: Sequence[Piece], vents: Sequence[Vent], default_surface: int
    ) -> "Geometry":
        block, nodes, position, surfaces, name = (np.array([piece[n] for piece in pieces]) for n in range(5))
        nodes = nodes.reshape(-1, 3, 2).astype(int)
        obstructions = Obstructions(
            block.astype(int), nodes[..., 0], nodes[..., 1], surfaces.reshape(-1, 6).astype(int), name.astype(int)
        )
        snapped, given = side_areas(nodes), side_areas(position.reshape(-1, 3, 2))
        factors = np.divide(given, snapped, out=np.ones(given.shape), where=(snapped > 0) & (given > 0))
        return cls(blocks, obstructions, factors, vents, default_surface)


def area_factor(nodes: Int[np.ndarray, "3 2"], position: Float[np.ndarray, "3 2"]) -> float:
    """Of a vent that lay at `position`, in cells, before it was snapped to `nodes`."""
    return float(side_areas(position).max() / max(side_areas(nodes).max(), 1)) or 1.0


def side_areas(boxes: Float[np.ndarray, "*box 3 2"]) -> Float[np.ndarray, "*box 3"]:
    lengths = boxes[..., 1] - boxes[..., 0]
    return lengths[..., [1, 0, 0]] * lengths[..., [2, 2, 1]]
