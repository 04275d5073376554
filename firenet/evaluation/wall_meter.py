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
    """What the checks need of a run's faces."""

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
    ignition_shortfall_k: Float[np.ndarray, " face"]
    """How far below its ignition temperature a PMMA face's wall had stayed when it began to burn. Else zero."""
    fastest_warming_k: Float[np.ndarray, " face"]
    """The wall's largest rise in one step, up to when it began to burn."""
    flux_identity_error: float
    """The largest on the house, in kW/m². The first frame is left out: a rollout is given it."""
    fuel_rise_kg_m2: float
    """The largest in one step."""
    release_when_empty_kg_m2: Float[np.ndarray, " face"]
    """The most that a face released in a step that it began without fuel. Zero for burners."""


class WallMeter:
    """Takes a run's frames one at a time, and keeps only their `WallMeasurements`."""

    def __init__(self, scenario: Scenario) -> None:
        faces, count = scenario.faces, len(scenario.faces)
        self._house = np.flatnonzero(faces.recorded_house)
        self._house_areas = scenario.face_areas[self._house]
        self._house_emissivity = scenario.face_properties.emissivity[self._house]
        self._pmma, self._not_burner = faces.recorded_as(Role.PMMA), faces.role != Role.BURNER
        self._ignition_c = scenario.face_properties.ignition_c
        self._power: list[float] = []
        self._area_above: list[float] = []
        self._dose, self._time_above, self._shortfall, self._warming, self._release_when_empty = np.zeros((5, count))
        self._peak_flux, self._peak_c = np.full((2, count), -np.inf)
        self._ignition_s, self._has_burnt = np.full(count, np.inf), np.zeros(count, bool)
        self._identity_error = self._fuel_rise = 0.0
        self._before: Values = {}

    def add(self, values: Values, step_s: float) -> None:
        if self._before:
            self._add_changes(values, step_s)
            self._add_identity(values)
        self._add_ignition(values, slot_s=len(self._power) * STEP_S)
        self._add_flux(values, step_s)
        self._before = {name: values[name].copy() for name in ("fuel", "wall_temperature")}

    def _add_ignition(self, values: Values, slot_s: float) -> None:
        self._peak_c = np.maximum(self._peak_c, values["wall_temperature"])
        starts = self._pmma & (values["burning_rate"] > 0) & ~self._has_burnt
        self._has_burnt |= starts
        self._shortfall[starts] = (self._ignition_c[starts] - self._peak_c[starts]).clip(min=0)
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

    def _add_identity(self, values: Values) -> None:
        house = {name: values[name][self._house] for name in ("wall_temperature", "convective_flux", "incident_flux")}
        for name, derived in physics.derived_fluxes(house, self._house_emissivity).items():
            self._identity_error = np.abs(values[name][self._house] - derived).max(initial=self._identity_error)

    def _add_changes(self, values: Values, step_s: float) -> None:
        warming = values["wall_temperature"] - self._before["wall_temperature"]
        np.maximum(self._warming, warming, out=self._warming, where=~self._has_burnt)
        self._fuel_rise = (values["fuel"] - self._before["fuel"]).max(initial=self._fuel_rise)
        released = np.where((self._before["fuel"] <= 0) & self._not_burner, step_s * values["burning_rate"], 0)
        self._release_when_empty = np.maximum(self._release_when_empty, released)

    def result(self) -> WallMeasurements:
        return WallMeasurements(
            house_power_kw=np.array(self._power),
            house_area_above_m2=np.array(self._area_above),
            dose_kj_m2=self._dose,
            time_above_s=self._time_above,
            peak_net_flux=self._peak_flux,
            ignition_s=self._ignition_s,
            ignition_shortfall_k=self._shortfall,
            fastest_warming_k=self._warming,
            flux_identity_error=float(self._identity_error),
            fuel_rise_kg_m2=float(self._fuel_rise),
            release_when_empty_kg_m2=self._release_when_empty,
        )
