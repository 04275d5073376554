"""What-if studies: one scenario under many winds, reduced to what the house receives."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any, cast

import numpy as np

from firenet.backends import Scatter
from firenet.errors import FireNetError
from firenet.evaluation.measurements import Measurements, amounts, measure_frames
from firenet.fields import STEP_S
from firenet.model import Simulator
from firenet.model.rollout import given_scenario
from firenet.model.runtime import Precision
from firenet.model.weights import Weights
from firenet.progress import progress_bar
from firenet.scene import Scenario, SceneLike, open_scene

Row = dict[str, Any]


def outcome(run: Measurements, frames: int | None = None) -> Row:
    """The headline figures of a run, or of its first frames. `first_ignition_s` is None where no building ignites."""
    frames = frames or len(run)
    found, ignition_s = amounts(run, frames), float(run.ignition_times(frames).min(initial=math.inf))
    return {
        "house_dose_mj": found["house_dose"] / 1e3,
        "time_above_40_m2_s": found["time_above_40"],
        "heat_released_mj": found["heat_released"] / 1e3 if run.gas else None,
        "first_ignition_s": ignition_s if math.isfinite(ignition_s) else None,
    }


def predict_outcome(simulator: Simulator, steps: int | None = None) -> Row:
    """`outcome` of a free rollout from ambient air, by default to the scenario's end. No frame is kept."""
    scenario = simulator.scenario
    steps = scenario.steps if steps is None else steps
    if steps < 1:
        raise FireNetError(f"{scenario.name} would run for {steps} steps of {STEP_S} s. Give one or more.")
    row = outcome(measure_frames(scenario, simulator.run(steps))) | {"warnings": simulator.warnings}
    if not scenario.house_area_m2:  # a dose of zero would read as a safe house
        row |= {"house_dose_mj": None, "time_above_40_m2_s": None}
        row["warnings"].append("no face counts as the house. Say which obstructions are, with --house")
    return row


def sweep_wind(
    source: SceneLike | Scenario,
    weights: Weights,
    speeds_m_s: Sequence[float],
    directions_deg: Sequence[float],
    steps: int | None = None,
    backend: str = "dense",
    device: str | None = None,
    precision: Precision = "auto",
    scatter: Scatter = "builtin",
    house: Sequence[str] = (),
    ignore: Sequence[str] = (),
) -> list[Row]:
    """A row for each steady wind: its speed and direction, as in `Scenario.with_wind`, and `predict_outcome`.

    `source` is a scenario, a `.fds` file, or a scene, of which only the scenario is used. `house` and `ignore`
    are as in `rollout`.
    """
    scenario = given_scenario(source, house, ignore) or open_scene(cast(SceneLike, source)).scenario
    # A prediction has every face, also those that FDS did not write.
    scenario = replace(scenario, faces=replace(scenario.faces, recorded=np.ones(len(scenario.faces), bool)))
    winds = [(speed, direction) for direction, speed in product(directions_deg, speeds_m_s)]
    variants = [scenario.with_wind(*wind) for wind in winds]
    simulator: Simulator | None = None
    rows: list[Row] = []
    with progress_bar() as progress:
        for (speed, direction), variant in zip(winds, progress.track(variants, description="Winds"), strict=True):
            options = backend, device, precision, scatter
            simulator = simulator.for_scenario(variant) if simulator else Simulator(weights, variant, *options)
            rows.append({"speed_m_s": speed, "direction_deg": direction} | predict_outcome(simulator, steps))
    for warning in dict.fromkeys(warning for row in rows for warning in row["warnings"]):
        logging.getLogger("firenet").warning("warning: %s", warning)
    return rows
