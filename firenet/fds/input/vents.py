"""&VENT records, snapped to each mesh."""

import numpy as np

from firenet.fds.geometry import Vent, area_factor, side_areas
from firenet.fds.input.bounds import (
    all_copies,
    block_bounds,
    clip_to,
    enclosing,
    in_cells,
    nearest_node,
    vent_plane,
)
from firenet.fds.input.catalogue import SurfaceCatalogue
from firenet.fds.input.deck import Deck
from firenet.grid.blocks import Block


def read_vents(deck: Deck, blocks: tuple[Block, ...], catalogue: SurfaceCatalogue) -> list[Vent]:
    """Within each block, in the input's order."""
    records = deck["VENT"]
    meshes = block_bounds(blocks)
    domain = enclosing(meshes)
    bounds, source = all_copies(deck, records, [domain if r.flag("GEOM") else vent_plane(r, domain) for r in records])
    per_mesh = [(copy, records[n]) for copy, n in enumerate(source) if "MB" in records[n]]
    surfaces = [catalogue.number(record.text("SURF_ID"), record) for record in records]
    vents = []
    for number, block in enumerate(blocks):
        for copy, record in per_mesh:
            bounds[copy] = vent_plane(record, meshes[number])
        position = in_cells(bounds, block)
        near = np.flatnonzero(((position[..., 1] > -0.5) & (position[..., 0] < np.add(block.cells, 0.5))).all(axis=1))
        for copy, clipped in zip(near.tolist(), clip_to(position[near], block), strict=True):
            record, nodes = records[source[copy]], nearest_node(clipped)
            if side_areas(nodes)[position[copy, :, 0] == position[copy, :, 1]].any() and not record.flag("GEOM"):
                factor = area_factor(nodes, clipped) if record.flag("AREA_ADJUST", True) else 1.0
                side = record.integer("IOR", 0)
                vents.append(Vent(number, nodes, surfaces[source[copy]], factor, side, int(source[copy])))
    return vents
