"""Firelines, ignitors and vegetation, in whichever way the input gives them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from firenet.fds.input.burning import Release, prescribed_release
from firenet.fds.input.deck import Deck
from firenet.fds.input.particles import Particle, number_density, read_particle
from firenet.fds.input.ramps import cut_off, named_ramp, start_up
from firenet.fds.input.record import InputRecord
from firenet.fds.input.regions import read_regions
from firenet.grid.blocks import Grid
from firenet.scene.forcing import CellValues, Source, SourceLaw


def vapour_law(release: Release) -> SourceLaw:
    return SourceLaw(
        kind="vapour", ramp=release.ramp, vapour=release.vapour, heat_of_combustion=release.heat_of_combustion
    )


def merge_sources(sources: Iterable[Source]) -> tuple[Source, ...]:
    """One source for each law."""
    parts = defaultdict(list)
    for source in sources:
        parts[source.law].append(source.strength)
    merged = (Source(law, _summed(strengths)) for law, strengths in parts.items())
    return tuple(source for source in merged if len(source.strength.cells))


def _summed(parts: Iterable[CellValues]) -> CellValues:
    parts = [CellValues.empty(), *parts]
    cells, position = np.unique(np.concatenate([part.cells for part in parts]), return_inverse=True)
    values = np.bincount(position, np.concatenate([part.values for part in parts])).astype(float)
    return CellValues(cells[values > 0], values[values > 0])


def volume_sources(deck: Deck, grid: Grid) -> Iterator[Source]:
    for record in deck["INIT"]:
        if power := record.number("HRRPUV", 0.0):
            law = SourceLaw(kind="heat", ramp=named_ramp(deck, record, "RAMP_Q"))
            for region in read_regions(deck, record, grid):
                snapping = region.overlap.sum() / max(region.holds_centre.sum(), 1)
                yield Source(law, CellValues(region.cells, power * snapping * (region.holds_centre & region.is_gas)))


def particle_sources(deck: Deck, grid: Grid) -> Iterator[Source]:
    for record, particle_class, surface in _solid_particles(deck):
        laws = []
        if (release := prescribed_release(deck, surface)) and release.ignition_c is None:
            laws.append((vapour_law(release), release.peak * release.heat_of_combustion))
        if "TMP_FRONT" in surface:
            ramp = start_up(deck, surface, "T", deck.start_s)
            laws.append((SourceLaw(kind="ignitor", ramp=ramp, temperature_c=surface.number("TMP_FRONT")), 1.0))
        for law, per_area in laws:
            if "AGE" in particle_class:
                law = law.model_copy(update={"ramp": cut_off(law.ramp, deck.start_s + particle_class.positive("AGE"))})
            particle = read_particle(deck, surface)
            yield Source(law, _per_volume(deck, record, grid, particle, per_area * particle.area))


def read_vegetation(deck: Deck, grid: Grid) -> CellValues:
    """Particles that have a material and are not held at a temperature, as dry kg/m³."""
    parts = []
    for record, _, surface in _solid_particles(deck):
        if "MATL_ID" in surface and "TMP_FRONT" not in surface:
            particle = read_particle(deck, surface)
            parts.append(_per_volume(deck, record, grid, particle, particle.dry_mass))
    return _summed(parts)


def _per_volume(deck: Deck, record: InputRecord, grid: Grid, particle: Particle, per_particle: float) -> CellValues:
    return _summed(
        CellValues(region.cells, per_particle * number_density(record, particle, region))
        for region in read_regions(deck, record, grid)
    )


def _solid_particles(deck: Deck) -> Iterator[tuple[InputRecord, InputRecord, InputRecord]]:
    """Each &INIT that places particles with a surface, with its &PART and its &SURF."""
    for record in deck["INIT"]:
        if "PART_ID" in record and "BULK_DENSITY_FILE" not in record:
            particle_class = deck.find("PART", record.text("PART_ID"), record)
            if "SURF_ID" in particle_class and "SPEC_ID" not in particle_class:
                yield record, particle_class, deck.find("SURF", particle_class.text("SURF_ID"), particle_class)
