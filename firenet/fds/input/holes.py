"""Cutting &HOLE records out of obstructions."""

from collections.abc import Iterator

import numpy as np
from jaxtyping import Float, Int

from firenet.fds.geometry import Piece
from firenet.fds.input.bounds import clip_to, nearest_node
from firenet.grid.blocks import Block


def cut_holes(
    pieces: list[Piece], holes: Float[np.ndarray, "hole 3 2"], block: Block, permits_hole: list[bool]
) -> list[Piece]:
    """What is left of one block's pieces. `holes` are measured in its cells."""
    for hole in holes[((holes[..., 0] < block.cells) & (holes[..., 1] > 0)).all(axis=1)]:
        if not pieces:
            break
        hole_nodes = nearest_node(clip_to(hole, block))
        nodes, position = np.array([p.nodes for p in pieces]), np.array([p.position for p in pieces])
        shared = np.minimum(nodes[..., 1], hole_nodes[:, 1]) - np.maximum(nodes[..., 0], hole_nodes[:, 0])
        meets = np.where(nodes[..., 0] == nodes[..., 1], shared == 0, shared > 0)
        hit = (meets & (position[..., 1] > hole[:, 0]) & (position[..., 0] < hole[:, 1])).all(axis=1)
        hit &= [permits_hole[piece.name] for piece in pieces]
        remains = [part for n in np.flatnonzero(hit) for part in _around(pieces[n], hole, hole_nodes, block)]
        pieces = [pieces[n] for n in np.flatnonzero(~hit)] + remains
    return pieces


def _around(
    piece: Piece, hole: Float[np.ndarray, "3 2"], hole_nodes: Int[np.ndarray, "3 2"], block: Block
) -> Iterator[Piece]:
    """Slice off what lies beyond each of the hole's six sides in turn."""
    nodes, position = piece.nodes.copy(), piece.position.copy()
    for axis, end in np.ndindex(3, 2):
        cut, boundary = hole_nodes[axis, end], end * block.cells[axis]
        # A hole that stops at the mesh's side, instead of passing through it, leaves a flat wall there.
        leaves_skin = cut == boundary == nodes[axis, end] and 0 <= hole[axis, end] <= block.cells[axis]
        if nodes[axis, 0] < cut < nodes[axis, 1] or leaves_skin:
            part = piece._replace(nodes=nodes.copy(), position=position.copy())
            part.nodes[axis, 1 - end] = nodes[axis, end] = cut
            part.position[axis, 1 - end] = position[axis, end] = hole[axis, end]
            if (part.nodes[:, 1] > part.nodes[:, 0]).sum() >= 2:
                yield part
