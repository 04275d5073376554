"""Several rollouts of one scenario that differ in no physics: each has the levels' lattices in another place."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean, median_low

import numpy as np
from jaxtyping import Float

from firenet.data.calibration import SCALES, Calibration, ignition_probability
from firenet.data.member import Member
from firenet.errors import FireNetError
from firenet.fds.house_parts import house_parts, unplaced_names
from firenet.fields import STEP_S
from firenet.grid.faces import Role
from firenet.grid.levels import Shift
from firenet.model import Simulator
from firenet.prediction.outcomes import Row, WatchedRun, batch_size, watched_runs
from firenet.scene import Scenario

MEMBERS, MOST_MEMBERS = 4, 64
INTERVAL_KEYS = {
    "house_dose_mj": "house_dose_interval_mj",
    "time_above_40_m2_s": "time_above_40_interval_m2_s",
    "heat_released_mj": "heat_released_interval_mj",
}


def lattice_shift(member: int) -> Shift:
    """Whole metres under 16, which take every place within the 4 m cells and spread over the 16 m cells."""
    return float(5 * member % 16), float((11 * member + member // 4) % 16)


def require_members(members: int) -> None:
    if not 1 <= members <= MOST_MEMBERS:
        raise FireNetError(f"An ensemble cannot have {members} members. Give 1 to {MOST_MEMBERS}.")


@dataclass(frozen=True, eq=False, repr=False)
class Ensemble:
    """The members' measurements. The first member has the lattices where a single rollout has them."""

    scenario: Scenario
    steps: int
    runs: Sequence[WatchedRun]

    @classmethod
    def run(cls, simulator: Simulator, scenario: Scenario, steps: int, members: int) -> "Ensemble":
        first, size, runs = Member.of(scenario), batch_size(simulator, scenario), []
        for start in range(0, members, size):
            batch = [first.shifted(lattice_shift(number)) for number in range(start, min(start + size, members))]
            runs += watched_runs(simulator.on_members(batch), steps)
        return cls(scenario, steps, runs)

    def __repr__(self) -> str:
        return f"<Ensemble of {len(self.runs)} on {self.scenario.name}>"

    @property
    def times(self) -> Float[np.ndarray, " frame"]:
        return self.scenario.start_s + STEP_S * np.arange(self.steps + 1)

    def series(self, of_run: Callable[[WatchedRun], np.ndarray]) -> Float[np.ndarray, "member frame"]:
        """A rate over time, which is nil once a member has ended because its fire was out."""
        return np.array([np.pad(own := of_run(run), (0, self.steps + 1 - len(own))) for run in self.runs])

    @property
    def outcomes(self) -> dict[str, tuple[float, ...]]:
        """Each member's value of the outcomes that are calibrated, as far as the scenario has them."""
        found = {key: tuple(run.row[key] for run in self.runs) for key in SCALES if self.runs[0].row[key] is not None}
        if (self.scenario.faces.role == Role.PMMA).any():
            found["ignites"] = tuple(float(run.row["first_ignition_s"] is not None) for run in self.runs)
        return found

    def row(self, calibration: Calibration | None) -> Row:
        """`predict_outcome`'s keys over the members, with the intervals and the parts of the house."""
        rows, outcomes = [run.row for run in self.runs], self.outcomes
        row: Row = rows[0] | {key: fmean(values) for key, values in outcomes.items() if key in SCALES} | _peak(rows)
        row |= {key: _middle([own[key] for own in rows]) for key in ("first_ignition_s", "fire_out_s")}
        for key in ("extrapolated", "warnings"):
            row[key] = list(dict.fromkeys(line for own in rows for line in own[key]))
        if why := _why_no_interval(calibration, self.steps * STEP_S, bool(row["extrapolated"])):
            calibration = None
            row["warnings"].append(f"no interval is given, and the probability of ignition is the members' own: {why}")
        for key, name in INTERVAL_KEYS.items():
            row[name] = calibration.interval(key, outcomes[key]) if calibration and key in outcomes else None
        ignites = outcomes.get("ignites")
        row["ignition_probability"] = ignition_probability(ignites, calibration) if ignites else 0.0
        beds = np.array([surface.surface_volume_ratio > 0 for surface in self.scenario.surfaces])
        if ((self.scenario.faces.role == Role.GROUND_FUEL) & ~beds[self.scenario.faces.surface]).any():
            row["ignition_probability"] = None
            row["warnings"].append("ignition is not known: a wall burns by pyrolysis, without an ignition temperature")
        if names := unplaced_names(self.scenario):
            row["warnings"].append(
                f"{', '.join(names)}: on no face of the house, and so left out. A vent must cover a face's centre, and "
                "a gauge needs XYZ and IOR"
            )
        row |= {"house": self.scenario.house_names, "notes": list(self.scenario.notes)}
        row["members"] = {key: [own[key] for own in rows] for key in (*SCALES, "first_ignition_s")}
        row["parts"] = []
        for part in house_parts(self.scenario):
            own = [run.exposure(part.faces) for run in self.runs]
            means = {key: fmean(each[key] for each in own) for key in own[0]} | _peak(own)
            area = float(self.scenario.face_areas[part.faces].sum())
            row["parts"].append({"name": part.name, "kind": part.kind, "area_m2": area} | means)
        return row


def _middle(times_s: Sequence[float | None]) -> float | None:
    """The median, where None is never."""
    middle = median_low(np.inf if time_s is None else time_s for time_s in times_s)
    return None if middle == np.inf else middle


def _peak(rows: Sequence[Row]) -> Row:
    if rows[0]["peak_flux_s"] is None:
        return {}
    flux, time_s = ([row[key] for row in rows] for key in ("peak_flux_kw_m2", "peak_flux_s"))
    return {"peak_flux_kw_m2": fmean(flux), "peak_flux_s": median_low(time_s)}


def _why_no_interval(calibration: Calibration | None, seconds: float, extrapolated: bool) -> str:
    if calibration is None:
        return "the weights are not calibrated. `firenet calibrate` does that, from held-out FDS runs"
    if extrapolated:
        return "the calibration does not hold beyond the training runs"
    if not calibration.seconds[0] <= seconds <= calibration.seconds[1]:
        lengths = " to ".join(dict.fromkeys(f"{own:g}" for own in calibration.seconds))
        return f"the weights are calibrated on runs of {lengths} s, not of {seconds:g} s"
    return ""
