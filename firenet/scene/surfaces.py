"""What walls are made of, as physical properties rather than IDs."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Int
from pydantic import NonNegativeFloat, PositiveFloat

from firenet.physics import BurningCurves, FaceProperties
from firenet.records import Record
from firenet.scene.forcing import Ramp


class BurningLaw(Record):
    """FDS's prescribed burning. Where FDS does not scale it by the flux, the three fluxes are equal."""

    curve: Ramp
    """kg/m²/s under the reference flux, over the seconds since ignition (for a burner, over the scenario's time)."""
    ignition_c: float | None = None
    """None for a burner, which needs no ignition."""
    reference_flux: PositiveFloat = 50.0
    """kW/m² under which the curve was measured."""
    lowest_flux: float = 50.0
    highest_flux: float = 50.0
    """The scaling flux is held between these, in kW/m²."""
    smoothing_s: PositiveFloat = 1.0
    """The time over which the scaling flux is smoothed."""


class Surface(Record):
    """Thermal properties are those of the front layer, and zero where the surface has no material."""

    name: str
    emissivity: float = 0.9
    fixed_temperature_c: float | None = None
    """Set where the wall is held at one temperature, as an inert wall is at ambient."""
    thickness: NonNegativeFloat = 0.0
    """m"""
    density: NonNegativeFloat = 0.0
    """kg/m³; the bulk density of a fuel bed."""
    conductivity: NonNegativeFloat = 0.0
    """W/m/K"""
    specific_heat: NonNegativeFloat = 0.0
    """kJ/kg/K"""
    moisture: NonNegativeFloat = 0.0
    """kg of water per kg of dry fuel."""
    surface_volume_ratio: NonNegativeFloat = 0.0
    """1/m, of a fuel bed's blades or needles; zero for a solid wall."""
    fuel_load: NonNegativeFloat = 0.0
    """kg/m² of vapour that the surface can release in all. Zero for a burner, whose release is forcing."""
    vapour: str | None = None
    """The fuel species released, as `_hrr.csv` names it."""
    heat_of_combustion: NonNegativeFloat = 0.0
    """kJ/kg of that vapour."""
    burning: BurningLaw | None = None


_NEVER_BURNS = BurningLaw(curve=Ramp.constant(0.0))


def face_properties(surfaces: Sequence[Surface], surface_of_face: Int[np.ndarray, " face"]) -> FaceProperties:
    rows = []
    for surface in surfaces:
        law = surface.burning or _NEVER_BURNS
        ignition = (np.inf, 0.0) if law.ignition_c is None else (law.ignition_c, 1.0)
        rows.append(
            (surface.emissivity, surface.fuel_load, *ignition, law.smoothing_s, law.lowest_flux, law.highest_flux)
        )
    return FaceProperties(*np.array(rows, np.float32).T.take(surface_of_face, axis=1))


def burning_curves(surfaces: Sequence[Surface], surface_of_face: Int[np.ndarray, " face"]) -> BurningCurves:
    """Each face's curve over incident energy: a second of the test takes `reference_flux` kJ/m²."""
    used, row_of_face = np.unique(surface_of_face, return_inverse=True)
    laws = [surfaces[surface].burning or _NEVER_BURNS for surface in used]
    segments = max((len(law.curve.x) - 1 for law in laws), default=0)
    first_value = np.zeros(len(laws), np.float32)
    starts, ends, slopes = np.zeros((3, len(laws), segments), np.float32)
    for row, law in enumerate(laws):
        energy, release = np.multiply(law.curve.x, law.reference_flux), np.divide(law.curve.y, law.reference_flux)
        count = len(energy) - 1
        first_value[row], starts[row, :count], ends[row, :count] = release[0], energy[:-1], energy[1:]
        slopes[row, :count] = np.diff(release) / np.diff(energy)
    return BurningCurves(*(column[row_of_face] for column in (first_value, starts, ends, slopes)))
