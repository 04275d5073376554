"""One pass over a run that keeps what the checks need, and the headline ratios between two runs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from firenet.evaluation.frames import (
    PHASE_EDGES_S,
    Phase,
    TimedFrame,
    Values,
    phase_starts,
    phases_of,
    scene_frames,
    steps_in,
)
from firenet.evaluation.gas_meter import GasMeasurements, GasMeter
from firenet.evaluation.wall_meter import WallMeasurements, WallMeter
from firenet.fields import STEP_S
from firenet.scene import Scenario, SceneLike, open_scene

LATE_S = 20.0
"""The stretch at the end of a run in which a runaway is looked for."""


@dataclass(frozen=True, eq=False)
class Measurements:
    """All that the checks and the headline ratios need of one run."""

    times: Float[np.ndarray, " frame"]
    phase_starts: tuple[int, ...]
    walls: WallMeasurements
    gas: GasMeasurements | None
    """None for a run with wall data only."""
    non_finite_values: int

    def __len__(self) -> int:
        return len(self.times)

    def __repr__(self) -> str:
        return f"<Measurements of {len(self)} frames: walls{' and gas' if self.gas else ' only'}>"

    @property
    def step_lengths(self) -> Float[np.ndarray, " frame"]:
        """The seconds that each frame stands for: those since the frame before."""
        return np.diff(self.times, prepend=self.times[0])

    def integral(self, series: Float[np.ndarray, " frame"], span: Phase) -> float:
        return float(series[span.frames] @ self.step_lengths[span.frames])

    def ignition_times(self, frames: int) -> Float[np.ndarray, " face"]:
        """In s, infinite for faces that did not light within the first `frames` frames."""
        return np.where(self.walls.ignition_s < frames * STEP_S, self.walls.ignition_s, np.inf)


class Meter:
    """Measures a run as its frames come, 0.5 s apart. No frame is kept."""

    def __init__(self, scenario: Scenario, phase_edges_s: Sequence[float] = PHASE_EDGES_S) -> None:
        self._scenario, self._phase_starts, self._walls = scenario, phase_starts(phase_edges_s), WallMeter(scenario)
        self._gas: GasMeter | None = None
        self._times: list[float] = []
        self._non_finite = 0

    @np.errstate(all="ignore")  # a runaway is reported through its metrics
    def add(self, time_s: float, values: Values) -> None:
        self._walls.add(values, step_s=time_s - self._times[-1] if self._times else 0.0)
        if "temperature" in values:
            self._gas = self._gas or GasMeter(self._scenario, self._phase_starts)
            self._gas.add(values)
        self._non_finite += sum(field.size - int(np.count_nonzero(np.isfinite(field))) for field in values.values())
        self._times.append(float(time_s))

    def result(self) -> Measurements:
        gas = self._gas.result() if self._gas else None
        return Measurements(np.array(self._times), self._phase_starts, self._walls.result(), gas, self._non_finite)


def measure_frames(
    scenario: Scenario, frames: Iterable[TimedFrame], phase_edges_s: Sequence[float] = PHASE_EDGES_S
) -> Measurements:
    """Measure frames as `Simulator.run` yields them."""
    meter = Meter(scenario, phase_edges_s)
    for frame in frames:
        meter.add(*frame)
    return meter.result()


def measure(scene: SceneLike, phase_edges_s: Sequence[float] = PHASE_EDGES_S) -> Measurements:
    scene = open_scene(scene)
    return measure_frames(scene.scenario, scene_frames(scene), phase_edges_s)


def late_span(frames: int, seconds: float = LATE_S) -> Phase:
    """The last `seconds` of a run, or all of a shorter one."""
    return Phase(max(frames - 1 - steps_in(seconds), 0), frames - 1)


@np.errstate(all="ignore")
def amounts(run: Measurements, frames: int) -> dict[str, float]:
    """The amounts behind `ratios`, over the first `frames` frames, in kJ, kW, m²·s, m³·s, kJ·s and m/s."""
    whole = Phase(0, frames - 1)
    found = {
        "house_dose": run.integral(run.walls.house_power_kw, whole),
        "time_above_40": run.integral(run.walls.house_area_above_m2, whole),
    }
    if run.gas is None:
        return found
    heat, stored = run.gas.heat_release_kw, run.gas.cell_totals["E_s"].sum(axis=1)
    found |= {
        "heat_released": run.integral(heat, whole),
        "heat_last_20s": run.integral(heat, late_span(frames)),
        "last_step_heat": float(heat[whole.last]),
        "heat_aloft": run.integral(run.gas.heat_aloft_kj, whole),
        "plume_liveliness": float(run.gas.w_deviation[whole.last]),
    }
    for phase in phases_of(run.phase_starts, frames):
        found[f"heat_released_{phase.key}"] = run.integral(heat, phase)
        found[f"stored_heat_{phase.key}"] = run.integral(stored, phase)
        for size, hot in run.gas.hot.items():
            found[f"hot_volume_{size:g}m_{phase.key}"] = hot.volume(phase.frames) * STEP_S
    return found


def ratios(predicted: Measurements, truth: Measurements) -> dict[str, float | None]:
    """The headline ratios, over the frames that both runs have.

    A ratio is None where there is nothing to compare: the truth is nil, or the prediction has no gas.
    It is NaN or infinite where the prediction is. `first_ignition_error_s` is positive when the prediction is late,
    and infinite when only one of the two ignites.
    """
    frames = min(len(predicted), len(truth))
    ours, theirs = amounts(predicted, frames), amounts(truth, frames)
    found = {f"{name}_ratio": ours[name] / true if true and name in ours else None for name, true in theirs.items()}
    first = [float(run.ignition_times(frames).min(initial=np.inf)) for run in (predicted, truth)]
    return found | {"first_ignition_error_s": None if min(first) == np.inf else first[0] - first[1]}
