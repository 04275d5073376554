"""The physics that is built in rather than learned.

Every function takes NumPy arrays or torch tensors alike, so FDS's frames and the model's go through the same code,
and reading a case does not wait for torch to load.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

from jaxtyping import Float

from firenet.fields import Field

Array: TypeAlias = Any

KELVIN = 273.15
STEFAN_BOLTZMANN = 5.670373e-11  # kW/m²/K⁴, FDS's value
PRESSURE_OVER_GAS_CONSTANT = 101325 / 288.2  # kg·K/m³, for FDS's humid air at sea level
SPECIFIC_HEAT = 1.01  # kJ/kg/K
NEGLIGIBLE = {
    "heat_released": 10e3,  # kJ
    "heat_last": 10e3,  # kJ
    "house_dose": 1e3,  # kJ
    "time_above": 10.0,  # m²·s
    "hot_volume_4m": 64.0,  # m³·s: one cell for a second
    "plume_liveliness": 0.05,  # m/s
}
"""The size under which an amount hardly matters, by the start of its name."""
HOT_RISE_K = 50.0
"""Gas or a wall is hot when it is this far above ambient."""
ALIGHT_KG_M2_S = 1e-3
"""Ground fuel has no ignition temperature and always gives off a trace of vapour. Above this rate it is alight."""
FLUX_LIMIT = 40.0
"""The net flux, in kW/m², whose exceedance on the house is counted."""


class FaceProperties(NamedTuple):
    """What the face bookkeeping needs of each face's surface. See `scene.Surface` and `scene.BurningLaw`."""

    emissivity: Float[Array, " face"]
    fuel_load: Float[Array, " face"]  # kg/m²
    ignition_c: Float[Array, " face"]  # infinite where no burning law applies
    ignites: Float[Array, " face"]  # 1 where one does, else 0
    smoothing_s: Float[Array, " face"]
    lowest_flux: Float[Array, " face"]  # kW/m²
    highest_flux: Float[Array, " face"]  # kW/m²


class BurningCurves(NamedTuple):
    """Piecewise-linear curves of fuel released per unit of incident energy (kg/kJ), over that energy (kJ/m²)."""

    first_value: Float[Array, " face"]
    starts: Float[Array, "face segment"]
    ends: Float[Array, "face segment"]
    slopes: Float[Array, "face segment"]


def blackbody_flux(celsius: Float[Array, "..."]) -> Float[Array, "..."]:
    """σT⁴, in kW/m²."""
    squared = (celsius + KELVIN) ** 2
    return STEFAN_BOLTZMANN * squared * squared


def ambient_value(field: Field, ambient_c: float) -> float:
    """The field's value in still, undisturbed air, or on a wall that stands in it."""
    radiation = blackbody_flux(ambient_c)
    following_the_air = {
        "temperature": ambient_c,
        "wall_temperature": ambient_c,
        "intensity": 4 * radiation,
        "incident_flux": radiation,
    }
    return following_the_air.get(field.name, field.ambient)


def density(celsius: Float[Array, "..."]) -> Float[Array, "..."]:
    """Ideal gas at ambient pressure, in kg/m³."""
    return PRESSURE_OVER_GAS_CONSTANT / (celsius + KELVIN)


def conserved_densities(gas: Mapping[str, Float[Array, "..."]], ambient_c: Array) -> dict[str, Float[Array, "..."]]:
    """What Σ φV·x turns into the totals HRR (kW), E_s (kJ) and M_Z (kg)."""
    gas_density = density(gas["temperature"])
    return {
        "HRR": gas["hrrpuv"],
        "E_s": gas_density * SPECIFIC_HEAT * (gas["temperature"] - ambient_c),
        "M_Z": gas_density * gas["mixture_fraction"],
    }


def residual(predicted: Float[Array, "..."], true: Float[Array, "..."], peak: Array) -> Float[Array, "..."]:
    """Relative error of a total, kept finite where the truth is nil by 1% of its peak over the scene."""
    return (predicted - true) / (abs(true) + 0.01 * peak)


def derived_fluxes(
    wall: Mapping[str, Float[Array, "*frame face"]], emissivity: Float[Array, " face"]
) -> dict[str, Float[Array, "*frame face"]]:
    """Radiative and net heat into the wall, in kW/m², by FDS's identity."""
    radiative = emissivity * (wall["incident_flux"] - blackbody_flux(wall["wall_temperature"]))
    return {"radiative_flux": radiative, "net_flux": wall["convective_flux"] + radiative}


def initial_memory(properties: FaceProperties) -> dict[str, Float[Array, " face"]]:
    nothing = 0 * properties.fuel_load
    return {
        "fuel": properties.fuel_load,
        "dose": nothing,
        "ignited": nothing,
        "scaling_flux": nothing,
        "energy_since_ignition": nothing,
    }


def advance_ignition(
    memory: Mapping[str, Float[Array, " face"]],
    wall: Mapping[str, Float[Array, " face"]],
    properties: FaceProperties,
    step_s: Array,
) -> dict[str, Float[Array, " face"]]:
    """The memory behind FDS's flux-scaled burning law, after a step that ended at `wall`."""
    was_lit = memory["ignited"]
    lights = wall["wall_temperature"] >= properties.ignition_c
    if "burning_rate" in wall:  # FDS's wall can pass the ignition temperature and cool again between two frames
        lights = lights | (wall["burning_rate"] > 0)
    lit = was_lit + (1 - was_lit) * properties.ignites * lights
    kept = was_lit * math.e ** (-step_s / properties.smoothing_s)
    smoothed = kept * memory["scaling_flux"] + (1 - kept) * (wall["incident_flux"] + wall["convective_flux"])
    flux = lit * smoothed.clip(properties.lowest_flux, properties.highest_flux)
    energy = memory["energy_since_ignition"] + step_s * (memory["scaling_flux"] + flux) / 2
    return {"ignited": lit, "scaling_flux": flux, "energy_since_ignition": energy}


def built_in_burning_rate(
    energy_since_ignition: Float[Array, " face"], scaling_flux: Float[Array, " face"], curves: BurningCurves
) -> Float[Array, " face"]:
    """The scenario's burning curve, run faster and higher under a stronger flux, in kg/m²/s."""
    covered = energy_since_ignition[:, None].clip(curves.starts, curves.ends) - curves.starts
    return scaling_flux * (curves.first_value + (curves.slopes * covered).sum(-1)).clip(min=0)


def advance_totals(
    memory: Mapping[str, Float[Array, " face"]], wall: Mapping[str, Float[Array, " face"]], step_s: Array
) -> dict[str, Float[Array, " face"]]:
    """Fuel left and net heat received, after a step that ended at `wall`."""
    return {
        "fuel": (memory["fuel"] - step_s * wall["burning_rate"].clip(min=0)).clip(min=0),
        "dose": memory["dose"] + step_s * wall["net_flux"],
    }
