"""Walls that release fuel on the input's schedule: which faces, when, and as which sources."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from firenet.fds.input.bounds import block_bounds, enclosing, vent_plane
from firenet.fds.input.burning import Release, prescribed_release
from firenet.fds.input.catalogue import SurfaceCatalogue
from firenet.fds.input.deck import Deck
from firenet.fds.input.ramps import in_fronts
from firenet.fds.input.record import InputRecord
from firenet.fds.input.sources import vapour_law
from firenet.fds.input.timers import active_spans, is_switched
from firenet.fds.input.vents import read_vents
from firenet.fds.walls import Walls, vent_behind
from firenet.scene.forcing import CellValues, Source


class Burner(NamedTuple):
    """Faces of one surface that are switched together."""

    faces: Int[np.ndarray, " face"]
    release: Release
    vent: InputRecord | None


def read_burners(deck: Deck, walls: Walls, faces: Int[np.ndarray, " face"]) -> list[Burner]:
    """`faces` are all those whose surface is a burner's."""
    if not len(faces):
        return []
    catalogue = SurfaceCatalogue(deck)
    keys = np.column_stack([walls.faces.surface[faces], _vent_records(deck, walls, catalogue, faces)])
    burners = []
    for (number, vent_number), own in _groups(keys, faces):
        surface, vent = catalogue.records[number], deck["VENT"][vent_number] if vent_number >= 0 else None
        spans = active_spans(deck, vent) if vent else None
        for (delay_s,), front in _groups(in_fronts(_delays(walls, own, surface, vent))[:, None], own):
            delayed = [(on + delay_s, off) for on, off in ([(deck.start_s, math.inf)] if spans is None else spans)]
            release = prescribed_release(deck, surface, delayed)
            assert release
            burners.append(Burner(front, release, vent))
    return burners


def burner_source(walls: Walls, burner: Burner) -> Source:
    """A burner's vapour enters the gas cell in front of it."""
    cells, release = walls.faces.cell[burner.faces], burner.release
    flux = release.peak * release.heat_of_combustion * walls.faces.area_factor[burner.faces]
    return Source(vapour_law(release), CellValues(cells, flux / walls.grid.size_of_cells(cells)))


def _groups(keys: np.ndarray, faces: Int[np.ndarray, " face"]) -> Iterator[tuple[list, Int[np.ndarray, " own"]]]:
    distinct, group, counts = np.unique(keys, axis=0, return_inverse=True, return_counts=True)
    return zip(distinct.tolist(), np.split(faces[np.argsort(group, kind="stable")], counts.cumsum()[:-1]), strict=True)


def _vent_records(
    deck: Deck, walls: Walls, catalogue: SurfaceCatalogue, faces: Int[np.ndarray, " face"]
) -> Int[np.ndarray, " face"]:
    """The &VENT that gave each face its surface, or −1. Walls that follow a `.smv` do not know it."""
    grid, vents = walls.grid, read_vents(deck, walls.grid.blocks, catalogue)
    cells, found = walls.faces.cell[faces], np.full(len(faces), -1)
    sides = np.column_stack([grid.locate_cells(cells)[0], walls.faces.orientation[faces]])
    for (block, orientation), own in _groups(sides, np.arange(len(faces))):
        near = [vent for vent in vents if vent.block == block]
        behind = vent_behind(near, grid.blocks[block].cells, orientation)[cells[own] - grid.cell_starts[block]]
        record, surface = np.array([*((vent.record, vent.surface) for vent in near), (-1, -1)])[behind].T
        found[own] = np.where(surface == walls.faces.surface[faces[own]], record, -1)
    return found


def _delays(
    walls: Walls, faces: Int[np.ndarray, " face"], surface: InputRecord, vent: InputRecord | None
) -> Float[np.ndarray, " face"]:
    """The seconds that SPREAD_RATE takes to reach each face. A surface's own rate wins, until a timer switches it."""
    if surface.number("SPREAD_RATE", 0.0) > 0 and not (vent and is_switched(vent)):
        rate, origin = surface.number("SPREAD_RATE"), np.array(surface.numbers("XYZ", 3))
    elif vent and vent.number("SPREAD_RATE", 0.0) > 0:
        middle = vent_plane(vent, enclosing(block_bounds(walls.grid.blocks))).mean(axis=1)
        rate, origin = vent.number("SPREAD_RATE"), np.array(vent.numbers("XYZ", 3)) if "XYZ" in vent else middle
    else:
        return np.zeros(len(faces))
    cells, orientation = walls.faces.cell[faces], walls.faces.orientation[faces]
    centres = walls.grid.cell_centres(cells)
    centres[np.arange(len(faces)), np.abs(orientation) - 1] -= (
        np.sign(orientation) * walls.grid.size_of_cells(cells) / 2
    )
    return np.linalg.norm(centres - origin, axis=1) / rate
