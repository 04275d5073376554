"""Static particles: which an &INIT record places, how many, and how large each is."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from firenet.arrays import running_total
from firenet.fds.input.deck import Deck
from firenet.fds.input.materials import DIMENSIONS, moisture, read_layers, thickness
from firenet.fds.input.record import InputRecord
from firenet.fds.input.regions import Region, counted_regions, read_regions, shape_of
from firenet.fds.input.usage import releases_tracers
from firenet.grid.blocks import Grid
from firenet.scene.forcing import CellValues


class Placement(NamedTuple):
    """An &INIT that places solid particles, with their &PART and their &SURF."""

    record: InputRecord
    particle_class: InputRecord
    surface: InputRecord

    @property
    def is_ignitor(self) -> bool:
        return "TMP_FRONT" in self.surface

    @property
    def is_vegetation(self) -> bool:
        return "MATL_ID" in self.surface and not self.is_ignitor


class Particle(NamedTuple):
    area: float  # m²
    dry_mass: float  # kg
    moisture: float  # kg/kg


def placements(deck: Deck) -> Iterator[Placement]:
    for record in deck["INIT"]:
        if "PART_ID" in record and not releases_tracers(deck, record):
            particle_class = deck.find("PART", record.text("PART_ID"), record)
            if "SURF_ID" in particle_class and "SPEC_ID" not in particle_class:
                yield Placement(
                    record, particle_class, deck.find("SURF", particle_class.text("SURF_ID"), particle_class)
                )


def read_particle(deck: Deck, surface: InputRecord) -> Particle:
    geometry = surface.text("GEOMETRY", "CARTESIAN")
    if geometry not in DIMENSIONS:
        raise surface.error(f"has GEOMETRY='{geometry}'. For a particle, give one of {', '.join(DIMENSIONS)}.")
    layers, dimensions = read_layers(deck, surface), DIMENSIONS[geometry]
    depths = running_total([thickness(surface, n) for n in range(1, max(len(layers), 1) + 1)])
    radius = float(depths[-1])
    if radius <= 0 and (layers or geometry != "CARTESIAN"):
        raise surface.error("gives its particles no size. Add RADIUS, THICKNESS or SURFACE_VOLUME_RATIO.")
    length = surface.positive("LENGTH", 0.1)
    area = {
        "CARTESIAN": 2 * length * surface.positive("WIDTH", 0.1),
        "CYLINDRICAL": 2 * math.pi * radius * length,
        "SPHERICAL": 4 * math.pi * radius**2,
    }[geometry]
    if not layers:
        return Particle(area, 0.0, 0.0)
    volumes = -np.diff((1 - depths / radius) ** dimensions) * area * radius / dimensions
    return Particle(area, float(volumes @ [layer.density for layer in layers]), moisture(surface))


def number_density(deck: Deck, record: InputRecord, particle: Particle, grid: Grid) -> Iterator[CellValues]:
    """The real particles per m³ that FDS's weighted ones stand for. Without a count, FDS places none."""
    per_cell, count = record.integer("N_PARTICLES_PER_CELL", 0), record.integer("N_PARTICLES", 0)
    if max(per_cell, count) <= 0:
        return
    by_mass = record.number("MASS_PER_VOLUME", 0.0) > 0
    if by_mass and not particle.dry_mass:
        raise record.error("gives MASS_PER_VOLUME for particles without a material. Add MATL_ID to their &SURF.")
    mass = particle.dry_mass * (1 if record.flag("DRY") else 1 + particle.moisture)
    weight = record.number("MASS_PER_VOLUME") / mass if by_mass else record.number("PARTICLE_WEIGHT_FACTOR", 1.0)
    for region in counted_regions(deck, record, grid) if count > 0 else read_regions(deck, record, grid):
        if count > 0:
            density = _counted(record, region, by_mass)
        elif by_mass:  # FDS spreads the mass evenly over the cells that the box touches
            density = region.is_gas * region.overlap[region.is_gas].sum() / max(region.is_gas.sum(), 1)
        else:
            density = region.is_gas * per_cell / region.cell_volume
        yield CellValues(region.cells, weight * density)


def _counted(record: InputRecord, region: Region, by_mass: bool) -> Float[np.ndarray, " cell"]:
    """The mean over FDS's random positions: of the share of each cell that is filled, or of the particles per m³."""
    filled = region.overlap * region.is_gas
    if filled.any() and shape_of(record) != "LINE":  # FDS draws again for a particle that falls into a solid
        filled *= region.overlap.sum() / filled.sum()
    if by_mass:
        return filled * (shape_of(record) not in ("LINE", "RING"))
    expected = record.integer("N_PARTICLES") * region.overlap.sum() * region.cell_volume / region.whole_volume
    return filled / region.overlap.sum() * max(math.floor(expected + 0.5), 1) / region.cell_volume
