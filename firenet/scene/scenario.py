"""Everything about a run that is known before it starts: geometry, materials and forcing."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from jaxtyping import Bool, Float, Int

from firenet import physics
from firenet.arrays import trapezoid
from firenet.errors import FireNetError
from firenet.fields import CORE, STEP_S, Field, FieldSet
from firenet.grid.blocks import Cell, Grid
from firenet.grid.faces import Faces, Role
from firenet.scene.forcing import CellValues, Ramp, Source, Wind
from firenet.scene.surfaces import Surface, face_properties

WIND_HEIGHT_M = 10.0
"""Above the floor: where one speed and one direction stand for the wind."""


@dataclass(frozen=True, eq=False)
class Obstructions:
    """Solid boxes as FDS holds them: snapped to each block's cells, and cut by blocks and holes."""

    block: Int[np.ndarray, " box"]
    low: Int[np.ndarray, "box 3"]
    high: Int[np.ndarray, "box 3"]
    """Corner indices within the block. A box is flat along an axis where they are equal."""
    surfaces: Int[np.ndarray, "box 6"]
    """Indices into the scenario's surfaces, for the −x, +x, −y, +y, −z and +z sides."""
    name: Int[np.ndarray, " box"]
    """Index into the scenario's obstruction names, shared by the pieces of one obstruction."""

    def __len__(self) -> int:
        return len(self.block)


@dataclass(frozen=True, eq=False)
class Scenario:
    name: str
    title: str
    ambient_c: float
    start_s: float
    end_s: float
    grid: Grid
    faces: Faces
    surfaces: tuple[Surface, ...]
    obstructions: Obstructions
    obstruction_names: tuple[str, ...]
    vegetation: CellValues
    """Dry mass of vegetation particles, in kg/m³."""
    wind: Wind
    sources: tuple[Source, ...]
    notes: tuple[str, ...] = ()
    """Physics in the input that the model ignores, and whatever else import had to decide."""
    input_text: str = ""
    """The FDS input, kept as a record of where the scenario came from."""

    def __repr__(self) -> str:
        house = ", ".join(self.house_names[:4]) or "none"
        return (
            f"<Scenario {self.name}: {self.grid!r}, {self.end_s - self.start_s:g} s, "
            f"wind {self.wind_speed_m_s:.3g} m/s, house: {house}>"
        )

    @cached_property
    def face_areas(self) -> Float[np.ndarray, " face"]:
        """In m²."""
        return self.faces.areas(self.grid)

    @cached_property
    def face_properties(self) -> physics.FaceProperties:
        return face_properties(self.surfaces, self.faces.surface)

    @property
    def steps(self) -> int:
        """Of the model, from the start to the end."""
        return round((self.end_s - self.start_s) / STEP_S)

    @cached_property
    def temperature_is_held(self) -> Bool[np.ndarray, " face"]:
        return np.array([surface.fixed_temperature_c is not None for surface in self.surfaces])[self.faces.surface]

    @property
    def has_hidden_state(self) -> bool:
        """Whether FDS left out faces that have a history. A wall that is held at its temperature has none."""
        return not self.temperature_is_held[~self.faces.recorded].all()

    @property
    def wind_speed_m_s(self) -> float:
        """The mean over the run, 10 m up, whichever way it blows."""
        times_s = self._ramp_times(self.wind.speed)
        speeds = np.abs(self.wind.speed(times_s))
        mean = trapezoid(speeds, times_s) / np.ptp(times_s) if np.ptp(speeds) else speeds[0]
        return float(mean * self.wind.speed_profile(self.grid.low[2] + WIND_HEIGHT_M))

    def _ramp_times(self, *ramps: Ramp) -> Float[np.ndarray, " time"]:
        """The run's start and end, and the times between at which a ramp bends."""
        times_s = np.concatenate([[self.start_s, self.end_s], *(ramp.x for ramp in ramps)])
        return np.unique(times_s.clip(self.start_s, self.end_s))

    def prescribed_power_kw(self, times_s: Float[np.ndarray, " time"]) -> Float[np.ndarray, " time"]:
        """Of the heat sources, and of the vapour sources if all their vapour burns at once. Ignitors add none."""
        power = np.zeros(np.shape(times_s))
        for source in self.sources:
            if source.law.kind != "ignitor":
                power += source.strength.total(self.grid) * source.law.ramp(times_s)
        return power

    @property
    def source_energy_mj(self) -> float:
        """`prescribed_power_kw` over the whole run."""
        times_s = self._ramp_times(*(source.law.ramp for source in self.sources))
        return trapezoid(self.prescribed_power_kw(times_s), times_s) / 1000

    @property
    def vegetation_kg(self) -> float:
        """The dry mass of all particles."""
        return self.vegetation.total(self.grid)

    @property
    def vapours(self) -> list[str]:
        """Those that the surfaces' own fuel gives off."""
        return sorted({surface.vapour for surface in self.surfaces if surface.vapour and surface.fuel_load})

    @property
    def house_area_m2(self) -> float:
        return float(self.face_areas[self.faces.is_house].sum())

    @property
    def house_names(self) -> list[str]:
        """The IDs of the obstructions that count in the dose."""
        names = np.unique(self.obstructions.name[self.faces.obstruction[self.faces.is_house]])
        return list(dict.fromkeys(self.obstruction_names[name] for name in names))

    def area_of(self, role: Role) -> float:
        """In m²."""
        return float(self.face_areas[self.faces.role == role].sum())

    def without_fire(self) -> "Scenario":
        """The same scenario with its fireline and ignitors removed."""
        return replace(self, sources=())

    def with_wind(self, speed_m_s: float, direction_deg: float) -> "Scenario":
        """The same scenario in a steady wind, given 10 m up. The direction is FDS's. The profiles over height stay."""
        if not (0 <= speed_m_s < np.inf and np.isfinite(direction_deg)):
            raise FireNetError(f"There is no wind of {speed_m_s} m/s from {direction_deg}°. Give a speed of 0 or more.")
        z = self.grid.low[2] + WIND_HEIGHT_M
        if (factor := float(self.wind.speed_profile(z))) <= 0:
            raise FireNetError(f"{self.name} has no wind {WIND_HEIGHT_M:g} m up to scale. Mend its RAMP_SPEED_Z.")
        direction = direction_deg - float(self.wind.direction_profile(z))
        steady = {"speed": Ramp.constant(speed_m_s / factor), "direction": Ramp.constant(direction)}
        note = f"The input's wind was replaced by {speed_m_s:g} m/s from {direction_deg:g}°."
        return replace(self, wind=self.wind.model_copy(update=steady), notes=(*self.notes, note))

    def ambient_faces(self, fields: FieldSet = CORE) -> dict[str, Float[np.ndarray, " face"]]:
        """Every face field before anything has happened."""
        values = self._ambient(fields.faces, len(self.faces))
        held = [self.ambient_c if s.fixed_temperature_c is None else s.fixed_temperature_c for s in self.surfaces]
        values["wall_temperature"] = np.array(held, np.float32)[self.faces.surface]
        properties = self.face_properties
        return values | physics.derived_fluxes(values, properties.emissivity) | physics.initial_memory(properties)

    def ambient_gas(self, fields: FieldSet = CORE) -> dict[str, Float[np.ndarray, " corner"]]:
        """Every gas field in undisturbed air at the start. Solid corners hold what FDS writes there."""
        values, gas = self._ambient(fields.gas, self.grid.corner_count), self.grid.gas_octants > 0
        for name in values.keys() - {"temperature"}:
            values[name][~gas] = 0
        values["u"][gas], values["v"][gas] = self.wind.velocity(self.start_s, self.grid.corner_positions()[gas, 2]).T
        return values

    def _ambient(self, fields: tuple[Field, ...], count: int) -> dict[str, Float[np.ndarray, " n"]]:
        return {f.name: np.full(count, physics.ambient_value(f, self.ambient_c), np.float32) for f in fields}


def describe_scenario(scenario: Scenario) -> dict[str, Any]:
    """The figures of `firenet info` that need no frames."""
    grid, wind, z = scenario.grid, scenario.wind, scenario.grid.low[2] + WIND_HEIGHT_M
    gas_cells = np.add.reduceat(grid.cell_kind == Cell.GAS, grid.cell_starts[:-1], dtype=int)
    return {
        "name": scenario.name,
        "title": scenario.title,
        "blocks": len(grid.blocks),
        "cell_sizes_m": np.unique(grid.cell_sizes.round(6)).tolist(),
        "extent_m": (grid.high - grid.low).round(6).tolist(),
        "corners": grid.corner_count,
        "faces": len(scenario.faces),
        "gas_volume_m3": round(float(gas_cells @ grid.cell_sizes**3), 6),
        "house": scenario.house_names,
        "house_area_m2": round(scenario.house_area_m2, 6),
        "pmma_area_m2": round(scenario.area_of(Role.PMMA), 6),
        "ground_fuel_area_m2": round(scenario.area_of(Role.GROUND_FUEL), 6),
        "vegetation_kg": round(scenario.vegetation_kg, 6),
        "source_energy_mj": round(scenario.source_energy_mj, 6),
        "ambient_c": scenario.ambient_c,
        "wind_speed_m_s": scenario.wind_speed_m_s,
        "wind_direction_deg": float(wind.direction(scenario.start_s) + wind.direction_profile(z)),
    }
