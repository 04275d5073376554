"""Weights against many held-out FDS runs: their errors, and the calibration that follows from them."""

import logging
import math
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean, median
from typing import Any, NamedTuple

import numpy as np

from firenet.backends.switches import Precision
from firenet.data.calibration import FEWEST_RUNS, SCALES, Calibration, HeldOutRun, compressed
from firenet.data.ranges import input_digest
from firenet.data.windows import find_scenes
from firenet.errors import FireNetError
from firenet.evaluation import measure
from firenet.evaluation.evaluator import input_files
from firenet.evaluation.pairing import require_fds_run
from firenet.fields import STEP_S
from firenet.files import atomic_path, claim_output
from firenet.model import Simulator, save_checkpoint
from firenet.model.checkpoint import Weights, calibration_of, tensors_checksum
from firenet.prediction.ensemble import INTERVAL_KEYS, MEMBERS, Ensemble, require_members
from firenet.prediction.outcomes import Row, log_warnings, outcome
from firenet.progress import progress_bar
from firenet.scene import Scene, SceneLike
from firenet.tables import rows_text, write_csv

Scenes = SceneLike | Sequence[SceneLike]
LABELS = {"house_dose_mj": "dose, MJ", "time_above_40_m2_s": "time above 40, m²·s", "heat_released_mj": "heat, MJ"}


class _Judged(NamedTuple):
    ensemble: Ensemble
    true: Row
    run: HeldOutRun


def _checked(scenes: Scenes, simulator: Simulator) -> list[tuple[Path, bool, list[str]]]:
    """Each scene, whether it trained the weights, and where it lies beyond their ranges. A bad one stops all."""
    found, ranges = [], simulator.model.trained_ranges
    for path in find_scenes(scenes):
        with Scene(path) as scene:
            require_fds_run(scene, "a held-out run")
            if len(scene) < 2:
                raise FireNetError(f"{path} has a single frame, and so nothing to judge. Leave it out.")
            beyond = ranges.beyond(scene.scenario, (len(scene) - 1) * STEP_S)
            found.append((path, input_digest(scene.scenario) in ranges.inputs, beyond))
    return found


def _judged(paths: Sequence[Path], simulator: Simulator, members: int) -> Iterator[_Judged]:
    """Each rollout starts from the scenario alone, as a design's does."""
    with progress_bar() as progress:
        for path in progress.track(paths, description="Held-out runs"):
            with Scene(path) as scene:
                true, faces, steps = outcome(measure(scene)), scene.scenario.faces, len(scene) - 1
                scenario = replace(scene.scenario, faces=replace(faces, is_house=faces.recorded_house))
            ensemble = Ensemble.run(simulator, scenario, steps, members)
            values = true | {"ignites": float(true["first_ignition_s"] is not None)}
            # A member that has run away has missed by as much as a number can.
            ours = {
                key: tuple(np.nan_to_num(own, nan=1e30, posinf=1e30, neginf=-1e30).tolist())
                for key, own in ensemble.outcomes.items()
                if values[key] is not None
            }
            run = HeldOutRun(
                name=path.stem, seconds=steps * STEP_S, true={key: values[key] for key in ours}, members=ours
            )
            yield _Judged(ensemble, true, run)


def calibrate(
    weights: Weights,
    scenes: Scenes,
    output: Path | str,
    members: int = MEMBERS,
    backend: str = "dense",
    device: str | None = None,
    precision: Precision = "auto",
    overwrite: bool = False,
) -> Calibration:
    """Write a copy of the weights that gives intervals. The scenes must be like your designs, and held out."""
    require_members(members)
    simulator, usable = Simulator(weights, [], backend, device, precision, extrapolate=True), []
    checked = _checked(scenes, simulator)
    for path, has_trained, beyond in checked:
        if has_trained or beyond:
            why = "it trained these weights" if has_trained else f"a prediction of it would be refused: {beyond[0]}"
            logging.getLogger("firenet").warning("warning: %s is left out, since %s", path.name, why)
        else:
            usable.append(path)
    if len(usable) < FEWEST_RUNS:
        raise FireNetError(
            f"A 90% interval takes at least {FEWEST_RUNS} held-out runs, and {len(usable)} of the {len(checked)} given "
            "can serve. Run FDS on more lots, at best 40 or more."
        )
    with claim_output(output, overwrite, input_files(weights, *(path for path, *_ in checked))):
        model, runs = copy(simulator.model), tuple(own.run for own in _judged(usable, simulator, members))
        checksum = tensors_checksum(model.state_dict())
        model.calibration = Calibration(weights_checksum=checksum, members=members, runs=runs)
        save_checkpoint(output, model, overwrite=overwrite)
    return model.calibration


def error_factor(key: str, value: float, true: float) -> float:
    """The larger over the smaller, where both are large. A miss of next to nothing is next to 1."""
    distance = abs(float(compressed(key, value) - compressed(key, true)))
    return math.exp(distance) if math.isfinite(distance) else math.inf


@dataclass(frozen=True, repr=False)
class HeldOutErrors:
    """One row for each scene: FDS's outcomes, the ensemble's with their intervals, and the baseline's."""

    rows: list[Row]
    baseline: str
    """What the baseline is the mean of."""
    made_by: Row
    inputs: tuple[Path, ...]

    @property
    def summary(self) -> list[Row]:
        """For each outcome: the median and the worst `error_factor`, the baseline's, and the intervals' coverage."""
        found = []
        for key in SCALES:
            rows = [row for row in self.rows if None not in (row[key], row[f"fds_{key}"])]
            ours, baseline = (
                [error_factor(key, row[own], row[f"fds_{key}"]) for row in rows if row[own] is not None]
                for own in (key, f"baseline_{key}")
            )
            held = [r[f"low_{key}"] <= r[f"fds_{key}"] <= r[f"high_{key}"] for r in rows if r[f"low_{key}"] is not None]
            found.append(
                {
                    "outcome": key,
                    "scenes": len(rows),
                    "median_factor": median(ours) if ours else None,
                    "worst_factor": max(ours, default=None),
                    "baseline_median_factor": median(baseline) if baseline else None,
                    "baseline_worst_factor": max(baseline, default=None),
                    "intervals": len(held),
                    "coverage": fmean(held) if held else None,
                }
            )
        return found

    def to_json(self) -> dict[str, Any]:
        return self.made_by | {"baseline": self.baseline, "summary": self.summary, "scenes": self.rows}

    def __repr__(self) -> str:
        summary = [row | {"outcome": LABELS[row["outcome"]]} for row in self.summary]
        right = [(row["first_ignition_s"] is None) == (row["fds_first_ignition_s"] is None) for row in self.rows]
        return (
            f"{rows_text(summary, list(summary[0]))}The baseline is {self.baseline}. "
            f"Whether a building ignites is right on {sum(right)} of {len(right)} scenes."
        )

    def write_csv(self, path: Path | str, overwrite: bool = False) -> None:
        with claim_output(path, overwrite, self.inputs), atomic_path(path, overwrite) as scratch:
            write_csv(scratch, {key: [row[key] for row in self.rows] for key in self.rows[0]})


def evaluate_weights(
    weights: Weights,
    scenes: Scenes,
    training: Scenes = (),
    members: int = MEMBERS,
    backend: str = "dense",
    device: str | None = None,
    precision: Precision = "auto",
) -> HeldOutErrors:
    """Predict each scene from its scenario alone, and set the result beside FDS's.

    The baseline guesses the mean of the `training` scenes, or else of the other held-out ones, over the same time.
    A scene that calibrated the weights gets the interval that the other such scenes give.
    """
    require_members(members)
    simulator = Simulator(weights, [], backend, device, precision, extrapolate=True)
    checked, calibration = _checked(scenes, simulator), calibration_of(simulator.model)
    paths, known, rows = [path for path, *_ in checked], {}, []
    warnings: dict[str, None] = {}
    for path in find_scenes(training) or paths:
        with Scene(path) as scene:
            require_fds_run(scene, "a training run")
            known[path] = _running_totals(scene)
    for (path, has_trained, _), (ensemble, true, run) in zip(checked, _judged(paths, simulator, members), strict=True):
        itself = [own for own in calibration.runs if own.true == run.true] if calibration else []
        ours = ensemble.row(calibration.without(itself[0]) if calibration and itself else calibration)
        note = "it trained these weights" if has_trained else "; ".join(ours["extrapolated"])
        warnings |= dict.fromkeys(line for line in ours["warnings"] if line not in ours["extrapolated"])
        if has_trained:
            logging.getLogger("firenet").warning("warning: %s is not held out: %s", path.name, note)
        row = {"scene": path.stem, "seconds": run.seconds}
        others = [totals for other, totals in known.items() if other != path]
        for key, interval in INTERVAL_KEYS.items():
            guesses = [float(own[key][ensemble.steps]) for own in others if len(own.get(key, ())) > ensemble.steps]
            row |= {f"fds_{key}": run.true.get(key), key: ours[key]}
            row |= dict(zip((f"low_{key}", f"high_{key}"), ours[interval] or (None, None), strict=True))
            row[f"baseline_{key}"] = fmean(guesses) if guesses else None
        row |= {"fds_first_ignition_s": true["first_ignition_s"], "first_ignition_s": ours["first_ignition_s"]}
        rows.append(row | {"ignition_probability": ours["ignition_probability"], "note": note})
    log_warnings([{"extrapolated": [], "warnings": warnings}])
    made_by = {key: ours[key] for key in ("weights", "weights_checksum", "firenet_version")}
    baseline = f"the mean of the {'training' if training else 'other held-out'} scenes that last as long"
    return HeldOutErrors(rows, baseline, made_by, input_files(weights, *paths, *known))


def _running_totals(scene: Scene) -> dict[str, np.ndarray]:
    """Each outcome up to each frame. A run without a fire is no guess for one that has one."""
    if not scene.scenario.sources:
        return {}
    run = measure(scene)
    rates = {"heat_released_mj": run.gas.heat_release_kw / 1e3} if run.gas else {}
    if scene.scenario.faces.recorded_house.any():
        rates |= {"house_dose_mj": run.walls.house_power_kw / 1e3, "time_above_40_m2_s": run.walls.house_area_above_m2}
    return {key: np.cumsum(rate * run.step_lengths) for key, rate in rates.items()}
