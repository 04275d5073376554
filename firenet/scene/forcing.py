"""What the scenario prescribes over time: wind, fireline and ignitors."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from jaxtyping import Float, Int
from pydantic import model_validator

from firenet.grid.blocks import Grid
from firenet.records import Record


class Ramp(Record):
    """A piecewise-linear function, constant beyond its ends."""

    x: tuple[float, ...] = (0.0,)
    y: tuple[float, ...] = (1.0,)

    @model_validator(mode="after")
    def _check_points(self) -> Self:
        if not self.x or len(self.x) != len(self.y) or (np.diff(self.x) <= 0).any():
            raise ValueError("a ramp needs one y for each x, and x must rise")
        return self

    @classmethod
    def constant(cls, value: float) -> "Ramp":
        return cls(y=(value,))

    def __call__(self, x: Float[np.ndarray, "..."] | float) -> Float[np.ndarray, "..."]:
        return np.asarray(np.interp(x, self.x, self.y))


class Wind(Record):
    speed: Ramp = Ramp.constant(0.0)
    """m/s, over time in s."""
    direction: Ramp = Ramp.constant(270.0)
    """Where the wind comes from, in degrees clockwise from +y, over time in s."""
    speed_profile: Ramp = Ramp.constant(1.0)
    """A factor on the speed, over z in m."""
    direction_profile: Ramp = Ramp.constant(0.0)
    """Degrees added to the direction, over z in m."""

    def velocity(
        self, time_s: Float[np.ndarray, "..."] | float, z: Float[np.ndarray, "..."] | float
    ) -> Float[np.ndarray, "... 2"]:
        """(u, v) in m/s. Time and z broadcast against each other."""
        speed = self.speed(time_s) * self.speed_profile(z)
        angle = np.radians(self.direction(time_s) + self.direction_profile(z))
        return np.stack([-speed * np.sin(angle), -speed * np.cos(angle)], axis=-1)


@dataclass(frozen=True, eq=False)
class CellValues:
    """A quantity per m³ that is zero outside a few gas cells. A cell listed twice holds the sum."""

    cells: Int[np.ndarray, " n"]
    values: Float[np.ndarray, " n"]

    @classmethod
    def empty(cls) -> "CellValues":
        return cls(np.zeros(0, int), np.zeros(0))

    def total(self, grid: Grid) -> float:
        """The integral over the volume."""
        return float(self.values @ grid.size_of_cells(self.cells) ** 3)


class SourceLaw(Record):
    kind: Literal["heat", "vapour", "ignitor"]
    """Heat put straight into the gas; fuel from a vent or from particles; or hot particles."""
    ramp: Ramp
    """The share of full strength, over time in s. For an ignitor, the share of its rise above ambient."""
    vapour: str | None = None
    """The species that a `vapour` source releases."""
    heat_of_combustion: float | None = None
    """Of that species, in kJ/kg."""
    temperature_c: float | None = None
    """Of an ignitor at full strength."""


@dataclass(frozen=True, eq=False)
class Source:
    law: SourceLaw
    strength: CellValues
    """At full strength: kW/m³ of heat, kW/m³ that the vapour gives when it burns, or m²/m³ of ignitor surface."""
