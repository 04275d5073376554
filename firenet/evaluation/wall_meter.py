"""Reducing each frame's faces to what the house received, when faces lit, and whether the bookkeeping holds."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from firenet import physics
from firenet.evaluation.frames import Values
from firenet.fields import STEP_S
from firenet.grid.faces import Role
from firenet.scene import Scenario


@dataclass(frozen=True, eq=False)
class WallMeasurements:
    house_power_kw: Float[np.ndarray, " frame"]
    """Net heat into the house."""
    house_area_above_m2: Float[np.ndarray, " frame"]
    """Under a net flux above 40 kW/m²."""
    dose_kj_m2: Float[np.ndarray, " face"]
    time_above_s: Float[np.ndarray, " face"]
    peak_net_flux: Float[np.ndarray, " face"]
    """kW/m²"""
    ignition_s: Float[np.ndarray, " face"]
    """When a PMMA face reached its ignition temperature or began to burn, counted in slots from the first frame.
    Infinite for one that never did, and for other faces."""
    burning_s: Float[np.ndarray, " face"]
    """Likewise, when any face but a burner first released fuel."""
    ignition_shortfall_k: Float[np.ndarray, " face"]
    """How far below its ignition temperature a PMMA face's wall had stayed when it began to burn. Else zero."""
    flux_identity_error: float
    """The largest on the house, in kW/m²."""
    fuel_rise_kg_m2: float
    """The largest in one step."""
    release_when_empty_kg_m2: Float[np.ndarray, " face"]
    """The most that a face released in a step that it began without fuel. Zero for burners."""


class WallMeter:
    def __init__(self, scenario: Scenario) -> None:
        faces, count = scenario.faces, len(scenario.faces)
        self._house = np.flatnonzero((faces.role == Role.HOUSE) & faces.recorded)
        self._house_areas = scenario.face_areas[self._house]
        self._house_emissivity = scenario.face_properties.emissivity[self._house]
        self._pmma, self._not_burner = (faces.role == Role.PMMA) & faces.recorded, faces.role != Role.BURNER
        self._ignition_c = scenario.face_properties.ignition_c
        self._power: list[float] = []
        self._area_above: list[float] = []
        self._dose, self._time_above, self._shortfall, self._release_when_empty = np.zeros((4, count))
        self._peak_flux, self._peak_c = np.full((2, count), -np.inf)
        self._ignition_s, self._burning_s = np.full((2, count), np.inf)
        self._identity_error = self._fuel_rise = 0.0
        self._fuel: np.ndarray | None = None

    def add(self, values: Values, step_s: float) -> None:
        self._add_ignition(values, slot_s=len(self._power) * STEP_S)
        self._add_flux(values, step_s)
        self._add_fuel(values, step_s)

    def _add_ignition(self, values: Values, slot_s: float) -> None:
        self._peak_c = np.maximum(self._peak_c, values["wall_temperature"])
        starts = (values["burning_rate"] > 0) & self._not_burner & np.isinf(self._burning_s)
        self._burning_s[starts] = slot_s
        early = starts & self._pmma & (self._peak_c < self._ignition_c)
        self._shortfall[early] = self._ignition_c[early] - self._peak_c[early]
        lights = self._pmma & (starts | (self._peak_c >= self._ignition_c)) & np.isinf(self._ignition_s)
        self._ignition_s[lights] = slot_s

    def _add_flux(self, values: Values, step_s: float) -> None:
        net = values["net_flux"]
        above = net > physics.FLUX_LIMIT
        self._dose += step_s * net
        self._time_above += step_s * above
        self._peak_flux = np.maximum(self._peak_flux, net)
        self._power.append(float((self._house_areas * net[self._house]).sum()))
        self._area_above.append(float(self._house_areas[above[self._house]].sum()))
        house = {name: values[name][self._house] for name in ("wall_temperature", "convective_flux", "incident_flux")}
        for name, derived in physics.derived_fluxes(house, self._house_emissivity).items():
            self._identity_error = np.abs(values[name][self._house] - derived).max(initial=self._identity_error)

    def _add_fuel(self, values: Values, step_s: float) -> None:
        if self._fuel is not None:
            self._fuel_rise = (values["fuel"] - self._fuel).max(initial=self._fuel_rise)
            released = np.where((self._fuel <= 0) & self._not_burner, step_s * values["burning_rate"], 0)
            self._release_when_empty = np.maximum(self._release_when_empty, released)
        self._fuel = values["fuel"].copy()

    def result(self) -> WallMeasurements:
        return WallMeasurements(
            house_power_kw=np.array(self._power),
            house_area_above_m2=np.array(self._area_above),
            dose_kj_m2=self._dose,
            time_above_s=self._time_above,
            peak_net_flux=self._peak_flux,
            ignition_s=self._ignition_s,
            burning_s=self._burning_s,
            ignition_shortfall_k=self._shortfall,
            flux_identity_error=float(self._identity_error),
            fuel_rise_kg_m2=float(self._fuel_rise),
            release_when_empty_kg_m2=self._release_when_empty,
        )
