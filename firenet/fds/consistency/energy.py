"""Energy released over time, with the bounds within which it is known."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

Series = Float[np.ndarray, " time"]

_FINE_STEP_S = 0.05
_MOST_POINTS = 200_000
_ROUNDING_SHARE = 0.01
"""Of a table's values, which may have been saved with three digits."""
_NEGLIGIBLE_KW, _NEGLIGIBLE_SHARE = 1.0, 0.005
"""A difference below this power, plus this share of the peak, is no mismatch."""


def _cumulative(at_s: Series, edges_s: Series, mean_kw: Float[np.ndarray, " step"]) -> Series:
    return np.interp(at_s, edges_s, np.concatenate([[0], np.cumsum(np.diff(edges_s) * mean_kw)]))


@dataclass(frozen=True, eq=False)
class Energy:
    """In kJ from the first row of `_hrr.csv` to each row. Over any span, the true energy lies between the bounds'."""

    times_s: Series
    best: Series
    low: Series | None
    high: Series | None
    """None where there is no bound."""

    @classmethod
    def tabled(cls, times_s: Series, mean_kw: Series) -> "Energy":
        """From a column of means since the row before."""
        best = _cumulative(times_s, times_s, mean_kw[1:])
        return cls(times_s, best, (1 - _ROUNDING_SHARE) * best, (1 + _ROUNDING_SHARE) * best)

    @classmethod
    def sampled(cls, times_s: Series, frames_s: Series, power_kw: Series, low: Series, high: Series) -> "Energy":
        """From the power in each frame, and its bounds. Between two frames it may have been like either."""
        means = (power_kw[:-1] + power_kw[1:]) / 2, np.minimum(low[:-1], low[1:]), np.maximum(high[:-1], high[1:])
        return cls(times_s, *(_cumulative(times_s, frames_s, mean) for mean in means))

    @classmethod
    def prescribed(
        cls, times_s: Series, power_kw: Callable[[Series], Series], share: float, early_s: float, late_s: float
    ) -> "Energy":
        """From a power that FDS may have released that much earlier or later."""
        edges = np.linspace(times_s[0], times_s[-1], 2 + min(int(np.ptp(times_s) / _FINE_STEP_S), _MOST_POINTS))
        middles = (edges[1:] + edges[:-1]) / 2
        powers = np.array([power_kw(middles + shift) for shift in np.linspace(-late_s, early_s, 9)])
        means = power_kw(middles), (1 - share) * powers.min(axis=0), (1 + share) * powers.max(axis=0)
        return cls(times_s, *(_cumulative(times_s, edges, mean) for mean in means))

    @property
    def total(self) -> float:
        return float(self.best[-1])

    def doubt(self) -> "Energy":
        """Nothing, or as much more as this energy may exceed its best value."""
        return Energy(self.times_s, 0 * self.best, 0 * self.best, None if self.high is None else self.high - self.best)

    def or_more(self) -> "Energy":
        return replace(self, high=None)

    def or_less(self) -> "Energy":
        return replace(self, low=None)

    def __add__(self, other: "Energy") -> "Energy":
        low, high = (
            None if a is None or b is None else a + b for a, b in ((self.low, other.low), (self.high, other.high))
        )
        return Energy(self.times_s, self.best + other.best, low, high)


class Mismatch(NamedTuple):
    """The words for a span of time, and for the mean power of two energies in it."""

    when: str
    first: str
    second: str


def first_mismatch(first: Energy, second: Energy, span_s: float | None) -> Mismatch | None:
    """The earliest span in which the two cannot be equal. Without `span_s`, every span begins at the first row."""
    times = first.times_s
    if span_s is None or np.ptp(times) < span_s:
        stops = np.arange(1, len(times)) if span_s is None else np.arange(1, len(times))[-1:]
        starts = np.zeros_like(stops)
    else:
        starts = np.flatnonzero(times + span_s <= times[-1])
        stops = np.searchsorted(times, times[starts] + span_s)

    def power(energy: Series) -> Float[np.ndarray, " span"]:
        return (energy[stops] - energy[starts]) / (times[stops] - times[starts])

    peak = np.maximum(power(first.best), power(second.best)).max(initial=0) * (span_s is not None)
    apart = np.zeros(len(starts), bool)
    for low, high in ((first.low, second.high), (second.low, first.high)):
        if low is not None and high is not None:
            apart |= power(low) - power(high) > _NEGLIGIBLE_KW + _NEGLIGIBLE_SHARE * peak
    if not apart.any():
        return None
    span = apart.argmax()
    when = f"from {times[starts[span]]:.1f} to {times[stops[span]]:.1f} s"
    return Mismatch(when, *(f"{power(energy.best)[span]:,.0f} kW" for energy in (first, second)))
