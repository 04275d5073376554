"""From an input file to a scenario, by the same code for training and for prediction."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from jaxtyping import Int

from firenet.errors import FireNetError
from firenet.fds.geometry import Geometry
from firenet.fds.input.burning import prescribed_release
from firenet.fds.input.catalogue import INERT, SurfaceCatalogue
from firenet.fds.input.deck import Deck
from firenet.fds.input.materials import read_surface
from firenet.fds.input.meshes import read_blocks
from firenet.fds.input.obstructions import obstruction_names, read_pieces
from firenet.fds.input.ramps import scaled
from firenet.fds.input.sources import merge_sources, particle_sources, read_vegetation, vapour_law, volume_sources
from firenet.fds.input.unmodelled import find_unmodelled
from firenet.fds.input.vents import read_vents
from firenet.fds.input.wind import read_atmosphere
from firenet.fds.roles import face_roles, find_terrain, named_house
from firenet.fds.walls import Walls, find_walls
from firenet.grid.blocks import Cell, Grid
from firenet.grid.faces import Faces, Role
from firenet.scene.forcing import CellValues, Source
from firenet.scene.scenario import Scenario
from firenet.scene.surfaces import Surface

AREA_FACTOR_MARK = " ×"
"""Joins a surface's ID and its area factor in the name of a scaled copy."""

Names = str | Iterable[str]


def read_scenario(path: Path | str, house: Names = (), ignore: Names = ()) -> Scenario:
    """The scenario that an FDS input file describes, without running FDS.

    `house` gives the IDs of the obstructions that are the house; by default all fuel-free ones are, terrain aside.
    Physics that FireNet does not model is refused by name, unless `ignore` holds that name.
    """
    deck = Deck(path)
    unmodelled = find_unmodelled(deck)
    ignored = {name.upper().removeprefix("&") for name in _listed(ignore)}
    if refused := [name for name in unmodelled if name not in ignored]:
        raise FireNetError(
            f"{deck.path} has physics that FireNet does not model: {', '.join(unmodelled[name] for name in refused)}. "
            f"Remove it, or go on without it: {' '.join(f'--ignore {name}' for name in refused)}."
        )
    return build_scenario(deck, read_walls(deck), house, unmodelled.values())


def read_walls(deck: Deck) -> Walls:
    blocks, catalogue = read_blocks(deck), SurfaceCatalogue(deck)
    pieces = read_pieces(deck, Grid.of_gas(blocks), catalogue)
    return find_walls(Geometry.of(blocks, pieces, read_vents(deck, blocks, catalogue), catalogue.default))


def build_scenario(deck: Deck, walls: Walls, house: Names, unmodelled: Iterable[str]) -> Scenario:
    """Put the input's materials and forcing on `walls`."""
    records, boxes = SurfaceCatalogue(deck).records, walls.geometry.obstructions
    wind, ambient_c = read_atmosphere(deck, walls.grid.high[2])
    used = np.unique(np.concatenate([[INERT], walls.faces.surface, boxes.surfaces.ravel()]))
    surfaces = [Surface(name="unused")] * len(records)
    for number in used:
        surfaces[number] = read_surface(deck, records[number], ambient_c)

    names = obstruction_names(deck)
    is_house = named_house(names, _listed(house), str(deck.path))
    terrain = find_terrain(walls, surfaces, is_house)
    on_terrain = np.append(terrain, False)[walls.box_of_cell]
    grid = Grid(walls.grid.blocks, np.where(on_terrain, np.uint8(Cell.TERRAIN), walls.grid.cell_kind))
    role = face_roles(walls, surfaces, terrain, is_house)
    named = np.append(is_house[boxes.name], False)[walls.faces.box] & ~walls.faces.is_ledge
    on_house = named | (role == Role.HOUSE)
    if is_house.any() and not on_house.any():
        raise FireNetError(f"{deck.path}: the obstructions named as the house have no wall in the open. Name others.")

    kept, surface_of_face = _with_area_factors(surfaces, used, walls)
    faces, head = walls.faces, deck.settings("HEAD")
    notes = [f"Not modelled: {description}." for description in unmodelled]
    if deck.settings("WIND").number("SIGMA_THETA", 0.0) > 0:
        notes.append("The wind wanders at random (SIGMA_THETA), and enters as its mean.")
    return Scenario(
        name=head.text("CHID", deck.path.stem),
        title=head.text("TITLE"),
        ambient_c=ambient_c,
        start_s=deck.start_s,
        end_s=deck.end_s,
        grid=grid,
        faces=Faces(
            faces.cell, faces.orientation, surface_of_face, faces.box, role, np.ones(len(role), bool), on_house
        ),
        surfaces=kept,
        obstructions=replace(boxes, surfaces=np.searchsorted(used, boxes.surfaces)),
        obstruction_names=names,
        vegetation=read_vegetation(deck, grid),
        wind=wind,
        sources=merge_sources(
            [*volume_sources(deck, grid), *_burners(deck, walls, role), *particle_sources(deck, grid)]
        ),
        notes=tuple(notes),
        input_text="\n".join(deck.texts),
    )


def _listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _with_area_factors(
    surfaces: Sequence[Surface], used: Int[np.ndarray, " surface"], walls: Walls
) -> tuple[tuple[Surface, ...], Int[np.ndarray, " face"]]:
    """The used surfaces, and each face's. Fuel on a side that snapping resized gets a copy scaled as FDS scales it."""
    kept, faces = [surfaces[number] for number in used], walls.faces
    surface_of_face = np.searchsorted(used, faces.surface)
    percent = np.rint(100 * faces.area_factor).astype(int)
    resized = (percent != 100) & np.array([surface.vapour is not None for surface in kept])[surface_of_face]
    variants, variant = np.unique(np.column_stack([surface_of_face, percent])[resized], axis=0, return_inverse=True)
    surface_of_face[resized] = len(kept) + variant
    for number, factor in zip(variants[:, 0], variants[:, 1] / 100, strict=True):
        base = kept[number]
        law = base.burning and base.burning.model_copy(update={"curve": scaled(base.burning.curve, factor)})
        name, load = f"{base.name}{AREA_FACTOR_MARK}{factor:g}", float(base.fuel_load * factor)
        kept.append(base.model_copy(update={"name": name, "fuel_load": load, "burning": law}))
    return tuple(kept), surface_of_face


def _burners(deck: Deck, walls: Walls, role: Int[np.ndarray, " face"]) -> Iterator[Source]:
    """A burner's vapour enters the gas cell in front of it."""
    faces, records = walls.faces, SurfaceCatalogue(deck).records
    for number in np.unique(faces.surface[role == Role.BURNER]):
        release, own = prescribed_release(deck, records[number]), faces.surface == number
        assert release
        flux = release.peak * release.heat_of_combustion * faces.area_factor[own]
        yield Source(vapour_law(release), CellValues(faces.cell[own], flux / walls.grid.size_of_cells(faces.cell[own])))
