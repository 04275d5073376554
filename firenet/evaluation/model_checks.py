"""The checks that run the model themselves: short windows (3) and the cold start."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
from jaxtyping import Float

from firenet.evaluation.frames import Phase, TimedFrame, Values
from firenet.evaluation.twins import Twin
from firenet.evaluation.verdicts import Check, Metric
from firenet.evaluation.windows import WINDOW_FIELDS, WINDOW_STEPS, distances, window_ends
from firenet.fields import FIELDS, STEP_S
from firenet.grid.faces import Role
from firenet.physics import ALIGHT_KG_M2_S, HOT_RISE_K
from firenet.progress import progress_bar
from firenet.scene import Scenario, Scene

_NO_WEIGHTS = "Needs the model: pass --weights."


class Forecaster(Protocol):
    """What these checks need of `firenet.model.Simulator`."""

    def run(self, steps: int) -> Iterable[TimedFrame]: ...

    def forecast(self, steps: int, start: Any, start_s: float) -> Values: ...

    def for_scenario(self, scenario: Scenario) -> "Forecaster": ...


def _window_errors(forecaster: Forecaster, truth: Scene, end: int) -> Float[np.ndarray, "2 field"]:
    """The model's, then those of "no change"."""
    start = truth.frame(end - WINDOW_STEPS)
    unchanged = {name: start[name].copy() for name in WINDOW_FIELDS}
    forecast = forecaster.forecast(WINDOW_STEPS, start, float(truth.times[end - WINDOW_STEPS]))
    return distances([forecast, unchanged], truth, end)


def _pooled(errors: Float[np.ndarray, "window run"], label: str, judged: bool) -> Metric:
    model, unchanged, *twins = np.sqrt(errors.mean(axis=0)).tolist()
    metric = Metric(label, model, twins=tuple(twins), note=f"no change: {unchanged:.3g}", spec=".3g")
    if not judged:
        return metric
    return replace(metric, high=float(np.sqrt(errors[:, 2:].mean())) if twins else None, strict=True)


def short_windows(forecaster: Forecaster | None, truth: Scene, twins: Sequence[Twin], phases: list[Phase]) -> Check:
    check = Check("3", "Short windows")
    ends = window_ends(truth)
    if forecaster is None:
        return replace(check, note=_NO_WEIGHTS)
    if not truth.has_gas or not ends.size:
        return replace(check, note=f"Needs at least {WINDOW_STEPS * STEP_S:g} s of FDS's gas.")
    if truth.scenario.has_hidden_state:
        return replace(check, note="FDS did not write the ground's state, which each window would have to start from.")
    apart = [twin.window_distances[:, None] for twin in twins if twin.window_distances is not None]
    with progress_bar() as progress:
        tracked = progress.track(ends.tolist(), description="Short windows")
        errors = np.concatenate([np.array([_window_errors(forecaster, truth, end) for end in tracked]), *apart], axis=1)
    metrics = []
    for column, field in enumerate(FIELDS[name] for name in WINDOW_FIELDS):
        label = f"{field.symbol}, rms error at step {WINDOW_STEPS}, {'K' if field.unit == 'C' else field.unit}"
        metrics.append(_pooled(errors[..., column], label, judged=True))
        for phase in phases:
            if (within := (ends > phase.first) & (ends <= phase.last)).any():
                label = f"{field.symbol}, windows that end in {phase.label}"
                metrics.append(_pooled(errors[within, :, column], label, judged=False))
    return replace(check, figures=tuple(metrics), note="" if apart else "Its limits need a twin with gas: pass --twin.")


def cold_start(forecaster: Forecaster | None, scenario: Scenario, steps: int) -> Check:
    check = Check("cold_start", "Cold start")
    if forecaster is None:
        return replace(check, note=_NO_WEIGHTS)
    cold = scenario.without_fire()
    resting_c, pmma = cold.ambient_faces()["wall_temperature"], cold.faces.role == Role.PMMA
    gas_rise = wall_rise = 0.0
    alight = np.zeros(len(cold.faces), bool)
    with progress_bar() as progress:
        for _, values in progress.track(forecaster.for_scenario(cold).run(steps), steps + 1, description="Cold start"):
            gas_rise = (values["temperature"] - cold.ambient_c).max(initial=gas_rise)
            wall_rise = (values["wall_temperature"] - resting_c).max(initial=wall_rise)
            alight |= (values["ignited"] > 0) | ~(values["burning_rate"] <= np.where(pmma, 0, ALIGHT_KG_M2_S))
    metrics = (
        Metric("Largest rise of the gas, K", float(gas_rise), high=HOT_RISE_K, spec=".3g"),
        Metric("Largest rise of a wall, K", float(wall_rise), high=HOT_RISE_K, spec=".3g"),
        Metric("Faces that ignite", int(alight.sum()), high=0, spec=",d"),
    )
    return replace(check, figures=metrics, note=f"{steps * STEP_S:g} s without the fireline and ignitors.")
