"""&VENT records, snapped to each mesh."""

import numpy as np

from firenet.fds.geometry import Vent, area_factor, side_areas
from firenet.fds.input.bounds import (
    Bounds,
    all_copies,
    block_bounds,
    clip_to,
    enclosing,
    in_cells,
    nearest_node,
    read_bounds,
)
from firenet.fds.input.catalogue import SurfaceCatalogue
from firenet.fds.input.deck import Deck
from firenet.fds.input.record import InputRecord
from firenet.grid.blocks import Block

_SIDES = ("XMIN", "XMAX", "YMIN", "YMAX", "ZMIN", "ZMAX")


def read_vents(deck: Deck, blocks: tuple[Block, ...], catalogue: SurfaceCatalogue) -> list[Vent]:
    """Within each block, in the input's order."""
    records = [record for record in deck["VENT"] if not record.flag("GEOM")]
    meshes = block_bounds(blocks)
    domain = enclosing(meshes)
    bounds, source = all_copies(deck, records, [_plane(record, domain) for record in records])
    per_mesh = [(copy, records[n]) for copy, n in enumerate(source) if "MB" in records[n]]
    surfaces = [catalogue.number(record.text("SURF_ID"), record) for record in records]
    vents = []
    for number, block in enumerate(blocks):
        for copy, record in per_mesh:
            bounds[copy] = _plane(record, meshes[number])
        position = in_cells(bounds, block)
        near = np.flatnonzero(((position[..., 1] > -0.5) & (position[..., 0] < np.add(block.cells, 0.5))).all(axis=1))
        for copy, clipped in zip(near.tolist(), clip_to(position[near], block), strict=True):
            record, nodes = records[source[copy]], nearest_node(clipped)
            if side_areas(nodes)[position[copy, :, 0] == position[copy, :, 1]].any():
                factor = area_factor(nodes, clipped) if record.flag("AREA_ADJUST", True) else 1.0
                vents.append(Vent(number, nodes, surfaces[source[copy]], factor, record.integer("IOR", 0)))
    return vents


def _plane(record: InputRecord, within: Bounds) -> Bounds:
    bounds = within.copy()
    if planes := [axis for axis, letter in enumerate("XYZ") if f"PB{letter}" in record]:
        bounds[planes[0]] = record.number(f"PB{'XYZ'[planes[0]]}")
    elif side := record.text("MB") or record.text("DB"):
        if side not in _SIDES:
            raise record.error(f"is on the side '{side}'. Give one of {', '.join(_SIDES)}.")
        axis, end = divmod(_SIDES.index(side), 2)
        bounds[axis] = within[axis, end]
    else:
        bounds = read_bounds(record)
        if (bounds[:, 1] > bounds[:, 0]).all():
            raise record.error("is not flat. Make two of its XB values equal.")
    return bounds
