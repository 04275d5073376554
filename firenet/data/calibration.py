"""How far an ensemble has been from FDS on held-out runs, and the intervals that follow: split conformal prediction."""

import math
from collections.abc import Sequence
from fractions import Fraction
from statistics import fmean
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from firenet.physics import NEGLIGIBLE
from firenet.records import Record

COVERAGE = Fraction(9, 10)
FEWEST_RUNS = math.ceil(COVERAGE / (1 - COVERAGE))
"""With fewer, not even the largest miss among them bounds a new one with that probability."""
SCALES = {
    "house_dose_mj": NEGLIGIBLE["house_dose"] / 1e3,
    "time_above_40_m2_s": NEGLIGIBLE["time_above"],
    "heat_released_mj": NEGLIGIBLE["heat_released"] / 1e3,
}
"""The outcomes that get an interval. Errors count as factors above these sizes, and as differences below."""


def compressed(key: str, values: Sequence[float] | float) -> np.ndarray:
    return np.arcsinh(np.divide(values, SCALES[key]))


class HeldOutRun(Record):
    """FDS's outcomes on one run, and each member's. `ignites` is 0 or 1, and is missing where no building can burn."""

    name: str
    seconds: float
    true: dict[str, float]
    members: dict[str, tuple[float, ...]]

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        if self.true.keys() != self.members.keys() or not all(self.members.values()):
            raise ValueError("each outcome needs FDS's value and the members'")
        return self

    def miss(self, key: str, members: int) -> float:
        """How far FDS lies outside the range of the first `members`."""
        ours, true = compressed(key, self.members[key][:members]), compressed(key, self.true[key])
        return float(max(ours.min() - true, true - ours.max(), 0))


class Calibration(Record):
    """It holds for these very weights, on lots that are drawn as its runs were."""

    weights_checksum: str
    members: int = Field(gt=0)
    runs: tuple[HeldOutRun, ...]

    @property
    def seconds(self) -> tuple[float, float]:
        lengths = [run.seconds for run in self.runs]
        return min(lengths, default=0.0), max(lengths, default=0.0)

    def margin(self, key: str, members: int) -> float | None:
        """The miss that a new run stays within with the probability `COVERAGE`. None where the runs are too few."""
        misses = sorted(run.miss(key, min(members, self.members)) for run in self.runs if key in run.true)
        rank = math.ceil(COVERAGE * (len(misses) + 1))
        return misses[rank - 1] if rank <= len(misses) else None

    def interval(self, key: str, values: Sequence[float]) -> list[float] | None:
        """The members' range, widened by the margin. It also holds their mean, where they outnumber the calibrated."""
        if (margin := self.margin(key, len(values))) is None:
            return None
        ours = compressed(key, values[: self.members])
        low, high = SCALES[key] * np.sinh([ours.min() - margin, ours.max() + margin])
        return [float(min(max(low, 0), *values[: self.members], fmean(values))), float(max(high, fmean(values)))]

    def without(self, run: HeldOutRun) -> "Calibration":
        return self.model_copy(update={"runs": tuple(other for other in self.runs if other is not run)})


def ignition_probability(ignites: Sequence[float], calibration: Calibration | None) -> float:
    """How often FDS lit a building where none, some or all of the members did, as here.

    The members' own share counts as one more run, so it is all there is without a calibration.
    """
    count = min(len(ignites), calibration.members) if calibration else len(ignites)
    alike = [
        run.true["ignites"]
        for run in (calibration.runs if calibration else ())
        if "ignites" in run.true and set(run.members["ignites"][:count]) == set(ignites[:count])
    ]
    return (sum(alike) + (sum(ignites) + 0.5) / (len(ignites) + 1)) / (len(alike) + 1)
