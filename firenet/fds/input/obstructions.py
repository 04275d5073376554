"""&OBST records, snapped to each mesh as FDS snaps them."""

from collections.abc import Iterator

import numpy as np
from jaxtyping import Bool, Float, Int

from firenet.fds.geometry import OPEN, Piece
from firenet.fds.input.bounds import all_copies, clip_to, in_cells, nearest_node
from firenet.fds.input.catalogue import SurfaceCatalogue
from firenet.fds.input.deck import Deck
from firenet.fds.input.holes import cut_holes
from firenet.fds.input.record import InputRecord
from firenet.grid.blocks import Block, Grid
from firenet.memory import require_memory

_BYTES_PER_BOX = 1000
_FLAT_BELOW = 0.25
"""The thickness, in cells, below which an obstruction fills no cell."""
_PLACE_IN_SURF_IDS = (2, 2, 2, 2, 3, 1)
"""SURF_IDS gives the top, the sides and the bottom."""


def obstruction_names(deck: Deck) -> tuple[str, ...]:
    return tuple(record.text("ID", f"OBST-{number}") for number, record in enumerate(deck["OBST"], 1))


def read_pieces(deck: Deck, grid: Grid, catalogue: SurfaceCatalogue) -> list[Piece]:
    records = deck["OBST"]
    bounds, source = all_copies(deck, records)
    require_memory(
        _BYTES_PER_BOX * len(bounds), f"Reading the {len(bounds):,} obstructions of {deck.path}", "Use fewer."
    )
    holes, _ = all_copies(deck, deck["HOLE"])
    surfaces = [_side_surfaces(record, catalogue) for record in records]
    thicken_all = deck.settings("MISC").flag("THICKEN_OBSTRUCTIONS")
    thicken = np.array([record.flag("THICKEN", thicken_all) for record in records], bool)[source]
    permits_hole = [record.flag("PERMIT_HOLE", True) for record in records]
    droppable = [permits and r.flag("REMOVABLE", True) for r, permits in zip(records, permits_hole, strict=True)]
    pieces = []
    for number, block in enumerate(grid.blocks):
        position = in_cells(bounds, block)
        near = np.flatnonzero(_reaches(position, grid, block))
        nodes, position = _snap(position[near], block, thicken[near])
        own = [
            Piece(number, nodes[n], position[n], surfaces[source[near[n]]], source[near[n]])
            for n in np.flatnonzero((nodes[..., 1] > nodes[..., 0]).sum(axis=1) >= 2)
        ]
        pieces += cut_holes(list(_not_embedded(own, block, droppable)), in_cells(holes, block), block, permits_hole)
    return pieces


def _side_surfaces(record: InputRecord, catalogue: SurfaceCatalogue) -> list[int]:
    names = [
        record.text("SURF_ID6", at=(side, 1)) or record.text("SURF_IDS", at=(place, 1)) or record.text("SURF_ID")
        for side, place in enumerate(_PLACE_IN_SURF_IDS, 1)
    ]
    surfaces = [catalogue.number(name, record) for name in names]
    if OPEN in surfaces:
        raise record.error(f"has the surface '{names[surfaces.index(OPEN)]}'. Put that on a &VENT instead.")
    return surfaces


def _reaches(position: Float[np.ndarray, "box 3 2"], grid: Grid, block: Block) -> Bool[np.ndarray, " box"]:
    """Which boxes touch the block, or stop so close that the neighbouring block snaps them onto its side."""
    below, above = -position[..., 1], position[..., 0] - block.cells
    gap = np.maximum(below, above).max(axis=1, initial=0)
    reaches = gap < 0.5
    close = np.flatnonzero(reaches & (gap > 0))
    beyond = clip_to(position[close], block).mean(axis=2) + 0.01 * ((above[close] > 0) * 1 - (below[close] > 0))
    neighbour = grid.cells_at(block.origin + beyond * block.cell_size)
    reaches[close] = (neighbour < 0) | (gap[close] * block.cell_size <= grid.size_of_cells(neighbour.clip(min=0)) / 2)
    return reaches


def _snap(
    position: Float[np.ndarray, "box 3 2"], block: Block, thicken: Bool[np.ndarray, " box"]
) -> tuple[Int[np.ndarray, "box 3 2"], Float[np.ndarray, "box 3 2"]]:
    """The nodes, and the position that FDS takes the input's areas from."""
    middle = position.mean(axis=2)
    thicken = thicken[:, None] & (middle >= 0) & (middle <= block.cells)
    position = clip_to(position, block)
    nodes, middle = nearest_node(position), position.mean(axis=2)
    flat = nodes[..., 0] == nodes[..., 1]
    thin = ~thicken & ~flat & (position[..., 1] - position[..., 0] < _FLAT_BELOW)
    nodes[thin] = nearest_node(middle[thin])[:, None]
    one_cell = clip_to(np.floor(middle)[..., None] + [0, 1], block)
    nodes[thicken & flat] = position[thicken & flat] = one_cell[thicken & flat]
    return nodes, position


def _not_embedded(pieces: list[Piece], block: Block, droppable: list[bool]) -> Iterator[Piece]:
    """FDS drops a box that lies wholly within an earlier one, so its surfaces never show."""
    nodes = np.array([piece.nodes for piece in pieces])
    covered = np.zeros(block.corners, bool)  # spares nearly every box the comparison with all the others
    for number, piece in enumerate(pieces):
        corners = covered[tuple(slice(low, high + 1) for low, high in piece.nodes)]
        if droppable[piece.name] and corners.all():
            earlier = nodes[:number]
            if ((earlier[..., 0] <= piece.nodes[:, 0]) & (earlier[..., 1] >= piece.nodes[:, 1])).all(axis=1).any():
                continue
        corners[...] = True
        yield piece
