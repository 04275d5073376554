"""The heat, the particles that burn or ignite, and the vegetation that &INIT records place."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from firenet.fds.input.bulk_density import voxel_densities, voxel_file
from firenet.fds.input.burning import Release, is_burner, prescribed_release
from firenet.fds.input.deck import Deck
from firenet.fds.input.particles import Placement, number_density, placements, read_particle
from firenet.fds.input.ramps import cut_off, in_fronts, named_ramp, surface_ramp
from firenet.fds.input.record import InputRecord
from firenet.fds.input.regions import read_regions
from firenet.fds.input.timers import active_spans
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


def volume_sources(deck: Deck, grid: Grid) -> dict[InputRecord, tuple[Source, ...]]:
    """By each &INIT that asks for a fire. One that misses every gas cell has no sources."""
    sources: dict[InputRecord, list[Source]] = defaultdict(list)
    for record in deck["INIT"]:
        if record.number("HRRPUV", 0.0) > 0:
            sources[record] += _heat_sources(deck, record, grid)
    for placement in placements(deck):
        if placement.is_ignitor or is_burner(deck, placement.surface):
            sources[placement.record] += _particle_sources(deck, placement, grid)
    return {record: merge_sources(own) for record, own in sources.items()}


def _heat_sources(deck: Deck, record: InputRecord, grid: Grid) -> Iterator[Source]:
    """No device switches these: FDS applies DEVC_ID and CTRL_ID to particles only."""
    law = SourceLaw(kind="heat", ramp=named_ramp(deck, record, "RAMP_Q"))
    for region in read_regions(deck, record, grid):
        power = record.number("HRRPUV") * region.overlap.sum() / max(region.holds_centre.sum(), 1)
        yield Source(law, CellValues(region.cells, power * (region.holds_centre & region.is_gas)))


def _particle_sources(deck: Deck, placement: Placement, grid: Grid) -> Iterator[Source]:
    record, particle_class, surface = placement
    count, area = _count(deck, placement, grid), read_particle(deck, surface).area
    if not len(count.cells):
        return
    inserted_s = insertion_time(deck, record)
    on_s = np.full(len(count.cells), inserted_s)
    if (rate := surface.number("SPREAD_RATE", 0.0)) > 0:
        distance = np.linalg.norm(grid.cell_centres(count.cells) - surface.numbers("XYZ", 3), axis=1)
        on_s = deck.start_s + in_fronts(distance / rate)
    for time_s in np.unique(on_s).tolist():
        laws, spans, own = [], [(time_s, math.inf)], on_s == time_s
        if (release := prescribed_release(deck, surface, spans)) and release.ignition_c is None:
            laws.append((vapour_law(release), release.peak * release.heat_of_combustion))
        if placement.is_ignitor:
            ramp = surface_ramp(deck, surface, "T", spans)
            laws.append((SourceLaw(kind="ignitor", ramp=ramp, temperature_c=surface.number("TMP_FRONT")), 1.0))
        for law, per_area in laws:
            if "AGE" in particle_class and inserted_s < math.inf:
                law = law.model_copy(update={"ramp": cut_off(law.ramp, inserted_s + particle_class.positive("AGE"))})
            yield Source(law, CellValues(count.cells[own], per_area * area * count.values[own]))


def insertion_time(deck: Deck, record: InputRecord) -> float:
    """Particles are placed once, when their timer is first true. They stay when it turns false."""
    spans = active_spans(deck, record)
    return deck.start_s if spans is None else min((on for on, _ in spans), default=math.inf)


def read_vegetation(deck: Deck, grid: Grid) -> tuple[CellValues, list[InputRecord]]:
    """Particles that have a material and no held temperature, as dry kg/m³; and the records that place none."""
    parts = plants(deck, grid)
    return _summed(parts.values()), [record for record, part in parts.items() if not len(part.cells)]


def plants(deck: Deck, grid: Grid) -> dict[InputRecord, CellValues]:
    """The dry kg/m³ that each &INIT of vegetation places."""
    parts = {}
    for placement in placements(deck):
        if placement.is_vegetation:
            count, mass = _count(deck, placement, grid), read_particle(deck, placement.surface).dry_mass
            parts[placement.record] = CellValues(count.cells, mass * count.values)
    return parts


def _count(deck: Deck, placement: Placement, grid: Grid) -> CellValues:
    """Particles per m³."""
    record, particle = placement.record, read_particle(deck, placement.surface)
    if "BULK_DENSITY_FILE" not in record:
        return _summed(number_density(deck, record, particle, grid))
    if not (particle.dry_mass and voxel_file(deck, record).is_file()):
        return CellValues.empty()
    mass = _summed(voxel_densities(deck, record, grid))
    return CellValues(mass.cells, mass.values / particle.dry_mass)
