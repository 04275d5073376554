"""What-if studies: one scenario under many winds, reduced to what the house receives."""

import logging
import math
from collections.abc import Sequence
from copy import copy
from dataclasses import asdict, replace
from itertools import product
from typing import Any, cast

import numpy as np

from firenet.backends import Scatter
from firenet.backends.switches import Precision
from firenet.errors import FireNetError
from firenet.evaluation.measurements import Measurements, Meter, amounts
from firenet.fields import STEP_S
from firenet.model import Simulator
from firenet.model.checkpoint import Weights
from firenet.prediction.rollout import given_scenario, warn_of_extrapolation
from firenet.prediction.watch import FireWatch
from firenet.progress import progress_bar
from firenet.scene import Scenario, SceneLike, open_scene

BATCH_CORNERS = {"cpu": 0, "cuda": 2**21}
"""Winds are rolled out together, up to this many corners in all. A CPU gains next to nothing from that."""

Row = dict[str, Any]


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


def predict_outcomes(simulator: Simulator, steps: int | None = None) -> list[Row]:
    """`predict_outcome` for each scenario of a batch."""
    # A prediction has every face, also those that FDS did not write.
    scenarios = [replace(s, faces=replace(s.faces, recorded=np.ones(len(s.faces), bool))) for s in simulator.scenarios]
    if steps is None and len({scenario.steps for scenario in scenarios}) > 1:
        raise FireNetError("The scenarios of this batch differ in length. Give the steps, or the same T_END.")
    steps = scenarios[0].steps if steps is None else steps
    if steps < 1:
        raise FireNetError(f"{scenarios[0].name} would run for {steps} steps of {STEP_S} s. Give one or more.")
    beyond, frames = simulator.require_known(steps), simulator.run_batch(steps)
    members = [
        (scenario, Meter(scenario), FireWatch(scenario, scenario.start_s + steps * STEP_S)) for scenario in scenarios
    ]
    for time_s, batch in frames:
        for (scenario, meter, watch), frame in zip(members, batch, strict=True):
            if not watch.is_over:
                meter.add(time_s, frame)
                watch.add(time_s, frame)
                simulator.refuse_unknown(watch.faults, scenario)
        if all(watch.is_over for _, _, watch in members):
            break
    rows, made_by = [], asdict(simulator.provenance())
    for (scenario, meter, watch), lines in zip(members, beyond, strict=True):
        run, extrapolated = meter.result(), [*lines, *watch.faults]
        row = outcome(run) | made_by | {"extrapolated": extrapolated, "warnings": list(extrapolated)}
        row["fire_out_s"] = float(run.times[-1]) if watch.is_over else None
        if not scenario.house_area_m2:  # a dose of zero would read as a safe house
            row |= {"house_dose_mj": None, "time_above_40_m2_s": None}
            row["warnings"].append("no face counts as the house. Say which obstructions are, with --house")
        rows.append(row)
    return rows


def predict_outcome(simulator: Simulator, steps: int | None = None, extrapolate: bool = False) -> Row:
    """`outcome` of a free rollout from ambient air, by default to the scenario's end, and what made it.

    No frame is kept. What the weights cannot know is refused, unless the simulator or this call says `extrapolate`.
    """
    _ = simulator.scenario
    if extrapolate:
        simulator = copy(simulator)
        simulator.extrapolate = True
    return predict_outcomes(simulator, steps)[0]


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
    extrapolate: bool = False,
) -> list[Row]:
    """A row for each steady wind: its speed and direction, as in `Scenario.with_wind`, and `predict_outcome`.

    `source` is a scenario, a `.fds` file, or a scene, of which only the scenario is used. `house`, `ignore` and
    `extrapolate` are as in `rollout`.
    """
    scenario = given_scenario(source, house, ignore) or open_scene(cast(SceneLike, source)).scenario
    winds = [{"speed_m_s": speed, "direction_deg": angle} for angle, speed in product(directions_deg, speeds_m_s)]
    variants = [scenario.with_wind(**wind) for wind in winds]
    simulator = Simulator(weights, variants, backend, device, precision, scatter, extrapolate)
    simulator.require_known(scenario.steps if steps is None else steps)  # of all, before any is rolled out
    size, rows = max(1, BATCH_CORNERS[simulator.runtime.torch_device().type] // scenario.grid.corner_count), []
    with progress_bar() as progress:
        for first in progress.track(range(0, len(variants), size), description="Batches of winds"):
            simulator = simulator.for_scenario(variants[first : first + size])
            rows += predict_outcomes(simulator, steps)
    warn_of_extrapolation(line for row in rows for line in row["extrapolated"])
    for warning in {line for row in rows for line in row["warnings"] if line not in row["extrapolated"]}:
        logging.getLogger("firenet").warning("warning: %s", warning)
    return [wind | row for wind, row in zip(winds, rows, strict=True)]
