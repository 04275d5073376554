"""A rollout that keeps no frame, reduced to what the house receives."""

import logging
import math
from collections.abc import Iterable
from copy import copy
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from firenet.data import Frame
from firenet.errors import FireNetError
from firenet.evaluation.measurements import Measurements, Meter, amounts
from firenet.fields import STEP_S
from firenet.model import Simulator
from firenet.physics import ALIGHT_KG_M2_S
from firenet.prediction.rollout import warn_of_extrapolation
from firenet.prediction.watch import FireWatch
from firenet.scene import Scenario

BATCH_CORNERS = {"cpu": 0, "cuda": 2**21}
"""Scenarios are rolled out together, up to this many corners in all. A CPU gains next to nothing from that."""

Row = dict[str, Any]


def batch_size(simulator: Simulator, scenario: Scenario) -> int:
    return max(1, BATCH_CORNERS[simulator.runtime.torch_device().type] // scenario.grid.corner_count)


def outcome(run: Measurements, frames: int | None = None) -> Row:
    """The headline metrics of a run, or of its first frames. `first_ignition_s` is None where no building ignites."""
    frames = frames or len(run)
    found, ignition_s = amounts(run, frames), float(run.ignition_times(frames).min(initial=math.inf))
    return {
        "house_dose_mj": found["house_dose"] / 1e3,
        "time_above_40_m2_s": found["time_above_40"],
        "heat_released_mj": found["heat_released"] / 1e3 if run.gas else None,
        "first_ignition_s": ignition_s if math.isfinite(ignition_s) else None,
    }


class WatchedRun:
    """One scenario's rollout, measured as its frames come."""

    measurements: Measurements
    """Of the walls alone."""
    row: Row
    """Both are set by `finish`."""

    def __init__(self, scenario: Scenario, steps: int) -> None:
        self.scenario, self._meter = scenario, Meter(scenario)
        self.watch = FireWatch(scenario, scenario.start_s + steps * STEP_S)
        self._peak_flux, self.peak_s, self.arrival_s = np.full((3, len(scenario.faces)), [[-np.inf], [0], [np.inf]])
        """For each face: when its net flux was highest, and when it first burnt."""
        self.heat_release_kw: list[float] = []

    def add(self, time_s: float, frame: Frame, heat_kw: float) -> None:
        self._meter.add(time_s, frame)
        self.watch.add(time_s, frame, heat_kw)
        self.heat_release_kw.append(heat_kw)
        self.peak_s[frame["net_flux"] > self._peak_flux] = time_s
        np.maximum(self._peak_flux, frame["net_flux"], out=self._peak_flux)
        np.minimum(self.arrival_s, time_s, out=self.arrival_s, where=frame["burning_rate"] > ALIGHT_KG_M2_S)

    def exposure(self, faces: np.ndarray) -> Row:
        """What these faces have received."""
        walls, areas = self.measurements.walls, self.scenario.face_areas[faces]
        hottest = faces[walls.peak_net_flux[faces].argmax()]
        return {
            "dose_mj": float(walls.dose_kj_m2[faces] @ areas) / 1e3,
            "peak_flux_kw_m2": float(walls.peak_net_flux[hottest]),
            "peak_flux_s": float(self.peak_s[hottest]),
            "time_above_40_m2_s": float(walls.time_above_s[faces] @ areas),
        }

    def finish(self, made_by: Row, beyond: Iterable[str]) -> None:
        self.measurements, extrapolated = self._meter.result(), [*beyond, *self.watch.faults]
        house, peak = np.flatnonzero(self.scenario.faces.is_house), dict.fromkeys(("peak_flux_kw_m2", "peak_flux_s"))
        self.row = outcome(self.measurements) | peak | made_by
        self.row["heat_released_mj"] = float(self.heat_release_kw @ self.measurements.step_lengths) / 1e3
        self.row |= {"extrapolated": extrapolated, "warnings": list(extrapolated)}
        self.row["fire_out_s"] = float(self.measurements.times[-1]) if self.watch.is_over else None
        if house.size:
            self.row |= {key: value for key, value in self.exposure(house).items() if key in peak}
        else:  # a dose of zero would read as a safe house
            self.row |= {"house_dose_mj": None, "time_above_40_m2_s": None}
            self.row["warnings"].append("no face counts as the house. Say which obstructions are, with --house")


def require_steps(scenario: Scenario, steps: int | None) -> int:
    if (steps := scenario.steps if steps is None else steps) < 1:
        raise FireNetError(f"{scenario.name} would run for {steps} steps of {STEP_S} s. Give one or more.")
    return steps


def watched_runs(simulator: Simulator, steps: int | None = None) -> list[WatchedRun]:
    # A prediction has every face, also those that FDS did not write.
    scenarios = [replace(s, faces=replace(s.faces, recorded=np.ones(len(s.faces), bool))) for s in simulator.scenarios]
    if steps is None and len({scenario.steps for scenario in scenarios}) > 1:
        raise FireNetError("The scenarios of this batch differ in length. Give the steps, or the same T_END.")
    steps = require_steps(scenarios[0], steps)
    beyond, runs = simulator.require_known(steps), [WatchedRun(scenario, steps) for scenario in scenarios]
    for time_s, frames, heats_kw in simulator.run_walls(steps):
        for run, frame, heat_kw in zip(runs, frames, heats_kw, strict=True):
            if not run.watch.is_over:
                run.add(time_s, frame, heat_kw)
                simulator.refuse_unknown(run.watch.faults, run.scenario)
        if all(run.watch.is_over for run in runs):
            break
    made_by = asdict(simulator.provenance())
    for run, lines in zip(runs, beyond, strict=True):
        run.finish(made_by, lines)
    return runs


def predict_outcomes(simulator: Simulator, steps: int | None = None) -> list[Row]:
    """`predict_outcome` for each scenario of a batch."""
    return [run.row for run in watched_runs(simulator, steps)]


def predict_outcome(simulator: Simulator, steps: int | None = None, extrapolate: bool = False) -> Row:
    """`outcome` of a free rollout from ambient air, by default to the scenario's end, and what made it.

    No frame is kept. What the weights cannot know is refused, unless the simulator or this call says `extrapolate`.
    """
    _ = simulator.scenario
    if extrapolate:
        simulator = copy(simulator)
        simulator.extrapolate = True
    return predict_outcomes(simulator, steps)[0]


def log_warnings(rows: Iterable[Row]) -> None:
    rows = list(rows)
    warn_of_extrapolation(line for row in rows for line in row["extrapolated"])
    for warning in dict.fromkeys(line for row in rows for line in row["warnings"] if line not in row["extrapolated"]):
        logging.getLogger("firenet").warning("warning: %s", warning)
