"""Static particles: how many an &INIT record places, and how large each is."""

import math
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from firenet.fds.input.deck import Deck
from firenet.fds.input.materials import moisture, read_layers
from firenet.fds.input.record import FIRST, InputRecord
from firenet.fds.input.regions import Region

_DIMENSIONS = {"CARTESIAN": 1, "CYLINDRICAL": 2, "SPHERICAL": 3}
"""A particle's surface over its volume is this over its radius or half thickness."""


class Particle(NamedTuple):
    area: float  # m²
    dry_mass: float  # kg
    moisture: float  # kg/kg


def read_particle(deck: Deck, surface: InputRecord) -> Particle:
    geometry = surface.text("GEOMETRY", "CARTESIAN")
    if geometry not in _DIMENSIONS:
        raise surface.error(f"has GEOMETRY='{geometry}'. For a particle, give one of {', '.join(_DIMENSIONS)}.")
    dimensions = _DIMENSIONS[geometry]
    if "SURFACE_VOLUME_RATIO" in surface:
        radius = dimensions / surface.positive("SURFACE_VOLUME_RATIO", at=FIRST)
    elif "THICKNESS" in surface:
        radius = sum(surface.positive("THICKNESS", at=at) for at in surface.subscripts("THICKNESS"))
    else:
        radius = surface.positive("RADIUS", 1.0 if geometry == "CARTESIAN" else None)
    length = surface.positive("LENGTH", 0.1)
    area = {
        "CARTESIAN": 2 * length * surface.positive("WIDTH", 0.1),
        "CYLINDRICAL": 2 * math.pi * radius * length,
        "SPHERICAL": 4 * math.pi * radius**2,
    }[geometry]
    layers = read_layers(deck, surface)
    return Particle(area, layers[0].density * area * radius / dimensions if layers else 0.0, moisture(surface))


def number_density(record: InputRecord, particle: Particle, region: Region) -> Float[np.ndarray, " cell"]:
    """The real particles per m³ that FDS's weighted ones stand for."""
    per_cell = record.integer("N_PARTICLES_PER_CELL", 0)
    if "MASS_PER_VOLUME" in record:
        if not particle.dry_mass:
            raise record.error("gives MASS_PER_VOLUME for particles without a material. Add MATL_ID to their &SURF.")
        mass = particle.dry_mass * (1 if record.flag("DRY") else 1 + particle.moisture)
        # With particles in every cell, FDS spreads the mass evenly over the cells that the box touches.
        even = region.overlap[region.is_gas].sum() / max(region.is_gas.sum(), 1)
        return region.is_gas * (even if per_cell else region.overlap) * record.number("MASS_PER_VOLUME") / mass
    weight = record.number("PARTICLE_WEIGHT_FACTOR", 1.0) * region.is_gas
    if per_cell:
        return weight * per_cell / region.cell_volume
    return weight * record.integer("N_PARTICLES", 0) * region.overlap / region.whole_volume
