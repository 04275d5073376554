"""From an input file to a scenario, by the same code for training and for prediction."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Int

from firenet.errors import FireNetError
from firenet.fds.burners import Burner, burner_source, read_burners
from firenet.fds.geometry import Geometry
from firenet.fds.house import HOUSE_LINE, House, default_house, faces_of, named_house
from firenet.fds.input.burning import burning_law
from firenet.fds.input.catalogue import INERT, SurfaceCatalogue
from firenet.fds.input.deck import Deck
from firenet.fds.input.materials import read_surface
from firenet.fds.input.meshes import read_blocks
from firenet.fds.input.obstructions import obstruction_names, read_pieces
from firenet.fds.input.ramps import scaled
from firenet.fds.input.record import InputRecord
from firenet.fds.input.sources import merge_sources, read_vegetation, volume_sources
from firenet.fds.input.timers import is_switched
from firenet.fds.input.unmodelled import LEVEL_SET, find_unmodelled
from firenet.fds.input.vents import read_vents
from firenet.fds.input.wind import read_atmosphere
from firenet.fds.missing_fire import missing_fires
from firenet.fds.roles import face_roles, find_terrain, fuel_roles
from firenet.fds.walls import Walls, find_walls
from firenet.grid.blocks import Block, Cell, Grid
from firenet.grid.faces import Faces, Role
from firenet.memory import require_memory
from firenet.scene.scenario import Scenario
from firenet.scene.surfaces import Surface

NOT_MODELLED = "Not modelled: "
"""Begins the note on each piece of physics that a scenario lacks."""
AREA_FACTOR_MARK = " ×"
"""Joins a surface's ID and its area factor in the name of a scaled copy."""
_BYTES_PER_CELL, _BYTES_PER_SIDE = 16, 130
"""At the peak of reading: for each cell, and for each side of a cell that lies on a mesh's boundary."""
_SOURCE_ORDER = ("heat", "vapour", "ignitor")

Names = str | Iterable[str]


class Reading(NamedTuple):
    """A scenario, and what stops a prediction from it. Its notes say the same."""

    scenario: Scenario
    missing_fires: list[str]
    doubt_about_the_house: str

    @property
    def problems(self) -> list[str]:
        return [*self.missing_fires, *filter(None, [self.doubt_about_the_house])]


def read_scenario(path: Path | str, house: Names = (), ignore: Names = ()) -> Scenario:
    """The scenario that an FDS input file describes, without running FDS.

    `house` gives the IDs of the obstructions that are the house; by default their properties decide.
    Physics that FireNet does not model is refused by name, unless `ignore` holds that name.
    """
    return scenario_of(Deck(path), house, ignore)


def scenario_of(deck: Deck, house: Names = (), ignore: Names = ()) -> Scenario:
    read_blocks(deck)  # no `ignore` lifts a fault of the meshes, so it is reported first
    unmodelled = find_unmodelled(deck)
    if LEVEL_SET in unmodelled:
        raise FireNetError(
            f"{deck.path} has {unmodelled[LEVEL_SET]}. FireNet does not model level sets: "
            "give the ground a fuel bed, and light it with a burner vent."
        )
    if refused := [name for name in unmodelled if name not in ignored_names(ignore)]:
        raise FireNetError(
            f"{deck.path} has physics that FireNet does not model: {', '.join(unmodelled[name] for name in refused)}. "
            f"Remove it, or go on without it: {' '.join(f'--ignore {name}' for name in refused)}."
        )
    reading = assemble(deck, read_walls(deck), house, unmodelled.values())
    if reading.problems:
        raise FireNetError(reading.problems[0])
    return reading.scenario


def read_meshes(path: Path | str) -> tuple[Block, ...]:
    """The blocks alone. This takes no time, so the cost of a large input can be judged before it is read."""
    return read_blocks(Deck(path))


def ignored_names(ignore: Names) -> set[str]:
    return {name.upper().removeprefix("&") for name in listed(ignore)}


def read_walls(deck: Deck) -> Walls:
    blocks, catalogue = read_blocks(deck), SurfaceCatalogue(deck)
    counts = np.array([block.cells for block in blocks], float)
    cells, sides = counts.prod(axis=1).sum(), 2 * (counts * np.roll(counts, 1, axis=1)).sum()
    needed = _BYTES_PER_CELL * cells + _BYTES_PER_SIDE * sides
    require_memory(needed, f"Reading the {cells:,.0f} cells of {deck.path}", "Use coarser meshes.")
    pieces = read_pieces(deck, Grid.of_gas(blocks), catalogue)
    return find_walls(Geometry.of(blocks, pieces, read_vents(deck, blocks, catalogue), catalogue.default))


def build_scenario(deck: Deck, walls: Walls, house: Names, unmodelled: Iterable[str]) -> Scenario:
    """The scenario of a finished run, which is data even where a prediction would be refused."""
    return assemble(deck, walls, house, unmodelled).scenario


def assemble(deck: Deck, walls: Walls, house: Names, unmodelled: Iterable[str]) -> Reading:
    """Put the input's materials and forcing on `walls`."""
    records, boxes, faces = SurfaceCatalogue(deck).records, walls.geometry.obstructions, walls.faces
    wind, ambient_c = read_atmosphere(deck)
    used = np.unique(np.concatenate([[INERT], faces.surface, boxes.surfaces.ravel()]))
    surfaces = [Surface(name="unused")] * len(records)
    for number in used:
        surfaces[number] = read_surface(deck, records[number], ambient_c)

    names, fuel = obstruction_names(deck), fuel_roles(walls, surfaces)
    named = named_house(names, listed(house) or HOUSE_LINE.findall(deck.text), str(deck.path))
    terrain = find_terrain(walls, surfaces, named)
    found = _house_as_named(deck, walls, named) if named.any() else default_house(walls, fuel, terrain, names)
    role = face_roles(walls, fuel, terrain, found.faces)
    on_terrain = np.append(terrain[boxes.name], False)[walls.box_of_cell]
    grid = Grid(walls.grid.blocks, np.where(on_terrain, np.uint8(Cell.TERRAIN), walls.grid.cell_kind))

    burners, in_volumes = read_burners(deck, walls, np.flatnonzero(role == Role.BURNER)), volume_sources(deck, grid)
    sources = [source for own in in_volumes.values() for source in own]
    sources += [burner_source(walls, burner) for burner in burners]
    sources.sort(key=lambda source: _SOURCE_ORDER.index(source.law.kind))
    vegetation, without_particles = read_vegetation(deck, grid)
    kept, surface_of_face = _with_variants(deck, [surfaces[number] for number in used], used, walls, burners)

    lacking = list(missing_fires(deck, walls, burners, in_volumes))
    notes = [f"{NOT_MODELLED}{description}." for description in unmodelled]
    notes += [*lacking, *filter(None, [found.note]), *_notes(deck, without_particles)]
    head = deck.settings("HEAD")
    scenario = Scenario(
        name=head.text("CHID", deck.path.stem),
        title=head.text("TITLE"),
        ambient_c=ambient_c,
        start_s=deck.start_s,
        end_s=deck.end_s,
        grid=grid,
        faces=Faces(
            faces.cell, faces.orientation, surface_of_face, faces.box, role, np.ones(len(role), bool), found.faces
        ),
        surfaces=kept,
        obstructions=replace(boxes, surfaces=np.searchsorted(used, boxes.surfaces)),
        obstruction_names=names,
        vegetation=vegetation,
        wind=wind,
        sources=merge_sources(sources),
        notes=tuple(note.removeprefix(f"{deck.path.parent}/") for note in notes),
        input_text=deck.text,
    )
    return Reading(scenario, lacking, f"{deck.path}: {found.note}" if found.is_ambiguous else "")


def listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _house_as_named(deck: Deck, walls: Walls, named: Bool[np.ndarray, " name"]) -> House:
    if not (faces := faces_of(walls, named)).any():
        raise FireNetError(f"{deck.path}: the obstructions named as the house have no wall in the open. Name others.")
    return House(faces)


def _notes(deck: Deck, without_particles: Sequence[InputRecord]) -> Iterator[str]:
    if deck.settings("WIND").number("SIGMA_THETA", 0.0) > 0:
        yield "The wind wanders at random (SIGMA_THETA), and enters as its mean."
    for record in without_particles[:1]:
        yield (
            f"{record.place}: {record.label} places no vegetation ({len(without_particles):,} such in all). It needs "
            "N_PARTICLES, or N_PARTICLES_PER_CELL and a cell's centre, and a place in the domain's open air."
        )
    for record in deck["INIT"]:
        if is_switched(record) and record.number("HRRPUV", 0.0) > 0:
            yield f"{record.place}: no device switches HRRPUV in FDS, so {record.label} is always on. Use RAMP_Q."


def _with_variants(
    deck: Deck, kept: list[Surface], used: Int[np.ndarray, " surface"], walls: Walls, burners: Sequence[Burner]
) -> tuple[tuple[Surface, ...], Int[np.ndarray, " face"]]:
    """The used surfaces, and each face's.

    Fuel on a side that snapping resized gets a copy scaled as FDS scales it, and so does a burner that is switched.
    """
    faces, records = walls.faces, SurfaceCatalogue(deck).records
    surface_of_face, timing = np.searchsorted(used, faces.surface), np.full(len(faces.cell), -1)
    laws = [burning_law(records[faces.surface[burner.faces[0]]], burner.release) for burner in burners]
    for number, burner in enumerate(burners):
        if laws[number] != kept[surface_of_face[burner.faces[0]]].burning:
            timing[burner.faces] = number
    percent = np.rint(100 * faces.area_factor).astype(int)
    varies = ((percent != 100) | (timing >= 0)) & np.array([s.vapour is not None for s in kept])[surface_of_face]
    keys = np.column_stack([surface_of_face, percent, timing])[varies]
    variants, variant = np.unique(keys, axis=0, return_inverse=True)
    surface_of_face[varies] = len(kept) + variant
    for number, share, timed in variants.tolist():
        base, factor = kept[number], share / 100
        law = laws[timed] if timed >= 0 else base.burning
        name = f"{base.name}{AREA_FACTOR_MARK}{factor:g}" + (f", timing {timed + 1}" if timed >= 0 else "")
        law = law and law.model_copy(update={"curve": scaled(law.curve, factor)})
        kept.append(base.model_copy(update={"name": name, "fuel_load": base.fuel_load * factor, "burning": law}))
    return tuple(kept), surface_of_face
