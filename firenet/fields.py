"""The table of fields. Import, storage, model, losses, export and plots all read it.

To add a field, add a line to `GAS_FIELDS` or `WALL_FIELDS`. Runs that wrote it then keep it in their scenes, and
models that are trained on those predict it. Scenes and checkpoints without it open as before.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

STEP_S = 0.5
"""The model's step, and the interval at which FDS must write."""


@dataclass(frozen=True)
class Field:
    """One quantity on the gas corners or on the wall faces."""

    name: str
    on: Literal["corner", "face"]
    kind: Literal["change", "absolute", "derived", "memory"]
    """How the next value arises: predicted as a change or outright, derived from others, or integrated over time."""
    symbol: str
    unit: str
    quantity: str | None
    """FDS's name, as the `.smv` file gives it; None for what FDS does not write."""
    short_name: str | None
    """FDS's short name, for file headers."""
    scale: float
    """The distance from ambient at which the model's scaling turns from linear to a square root."""
    resolution: float
    """The step of 16-bit storage. Powers of two keep whole numbers, ambient among them, exact."""
    floor: float | None = None
    ambient: float = 0.0
    """In undisturbed air. Temperatures and radiation follow the scenario instead: see `physics.ambient_value`."""


LOWEST_C = -60.0
"""Colder than any ambient air, and far enough from 0 K for the density to stay finite."""

# fmt: off
GAS_FIELDS = (
    Field("temperature", "corner", "change", "T", "C", "TEMPERATURE", "temp", 20.0, 2**-1, LOWEST_C),
    Field("u", "corner", "change", "U", "m/s", "U-VELOCITY", "U-VEL", 4.0, 2**-4),
    Field("v", "corner", "change", "V", "m/s", "V-VELOCITY", "V-VEL", 4.0, 2**-4),
    Field("w", "corner", "change", "W", "m/s", "W-VELOCITY", "W-VEL", 4.0, 2**-4),
    Field("mixture_fraction", "corner", "change", "Z", "kg/kg", "MIXTURE FRACTION", "Z", 0.002, 2**-13, 0.0),
    Field("intensity", "corner", "absolute", "G", "kW/m2", "INTEGRATED INTENSITY", "U", 10.0, 2**-2, 0.0),
    Field("hrrpuv", "corner", "absolute", "HRRPUV", "kW/m3", "HRRPUV", "hrrpuv", 50.0, 2**-2, 0.0),
)
WALL_FIELDS = (
    Field("wall_temperature", "face", "change", "T_w", "C", "WALL TEMPERATURE", "temp", 200.0, 2**-4, LOWEST_C),
    Field("convective_flux", "face", "absolute", "q_conv", "kW/m2", "CONVECTIVE HEAT FLUX", "con", 10.0, 2**-5),
    Field("incident_flux", "face", "absolute", "q_inc", "kW/m2", "INCIDENT HEAT FLUX", "in_flux", 20.0, 2**-5, 0.0),
    Field("burning_rate", "face", "absolute", "m''", "kg/m2/s", "BURNING RATE", "burn", 0.05, 2**-16, 0.0),
)
DERIVED_FIELDS = (
    Field("radiative_flux", "face", "derived", "q_rad", "kW/m2", "RADIATIVE HEAT FLUX", "rad", 20.0, 2**-5),
    Field("net_flux", "face", "derived", "q_net", "kW/m2", "TOTAL HEAT FLUX", "net", 20.0, 2**-5),
)
MEMORY_FIELDS = (
    Field("fuel", "face", "memory", "m", "kg/m2", None, None, 1.0, 2**-12),
    Field("dose", "face", "memory", "E_net", "kJ/m2", None, None, 1000.0, 1.0),
    Field("ignited", "face", "memory", "lit", "1", None, None, 1.0, 1.0),
    Field("scaling_flux", "face", "memory", "q_bar", "kW/m2", None, None, 50.0, 2**-4),
    Field("energy_since_ignition", "face", "memory", "E_ign", "kJ/m2", None, None, 3000.0, 1.0),
)
# fmt: on
FACE_FIELDS = WALL_FIELDS + DERIVED_FIELDS + MEMORY_FIELDS
FIELDS = {field.name: field for field in GAS_FIELDS + FACE_FIELDS}

GAS = {field.name: column for column, field in enumerate(GAS_FIELDS)}
FACE = {field.name: column for column, field in enumerate(FACE_FIELDS)}
"""The order of the fields on corners and on faces."""


@dataclass(frozen=True)
class FieldSet:
    """The fields of one scene or one model, in the order of a state's columns."""

    gas: tuple[Field, ...]
    wall: tuple[Field, ...]
    """The face fields that are predicted."""

    @classmethod
    def of(cls, fields: Iterable[Field]) -> Self:
        """The derived and memory fields always follow the wall fields, whether or not `fields` lists them."""
        predicted = [field for field in fields if field.kind in ("change", "absolute")]
        return cls(*(tuple(field for field in predicted if field.on == on) for on in ("corner", "face")))

    @cached_property
    def faces(self) -> tuple[Field, ...]:
        return self.wall + DERIVED_FIELDS + MEMORY_FIELDS

    @cached_property
    def by_name(self) -> dict[str, Field]:
        return {field.name: field for field in self.gas + self.faces}

    @cached_property
    def columns(self) -> dict[str, int]:
        """Of each field, in a `[node, gas_field]` or a `[face, face_field]` array."""
        return {field.name: column for fields in (self.gas, self.faces) for column, field in enumerate(fields)}


_CORE_NAMES = (
    "temperature u v w mixture_fraction intensity hrrpuv wall_temperature convective_flux incident_flux burning_rate"
)
CORE = FieldSet.of(FIELDS[name] for name in _CORE_NAMES.split())
"""What the built-in physics and the checks read. Every run must write these; any other field is optional."""
