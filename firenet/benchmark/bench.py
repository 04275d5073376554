"""FireNet's default path beside the plain baseline and the floor, in one run."""

import tempfile
from collections import deque
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from firenet.backends.switches import Precision, one_thread
from firenet.benchmark import jobs
from firenet.benchmark.layouts import EXTENTS, generated_scenario
from firenet.benchmark.plain import PlainDomain
from firenet.data import Domain, Runtime
from firenet.meters import fastest, hardware, peak_bytes, timed
from firenet.model import ModelSettings, Simulator
from firenet.progress import progress_bar
from firenet.records import validated
from firenet.scene import Scenario, open_scene

Figures = dict[str, Any]

WINDOW_STEPS = 20
PRODUCTION = {"2M": 2_000_000, "4M": 4_000_000}
CPU_MEMORY_LAYOUTS = ("100k", "500k")
"""Both are large enough to be convolved as production scenes are, so that a line through them holds."""
FDS_CORE_SECONDS = 220.0
"""What FDS took for `cabin`, on one core of an AMD Zen 5."""
LARGEST_CPU_TRAINING = 1_000_000
"""Corners. The baseline's training step on more outgrows a small machine's memory."""
_GIB = 2**30


def _scenario(name: str) -> Scenario:
    return generated_scenario(name) if name in EXTENTS else open_scene(name).scenario


def step_times(name: str, runtime: Runtime, folder: Path, quick: bool) -> Figures:
    """Of the `full` preset on one scene or generated layout, in seconds."""
    scenario, device = _scenario(name), runtime.torch_device()
    ours, setup_s = timed(lambda: Domain(scenario, runtime), device)
    plain = PlainDomain(ours.members, runtime)
    model = jobs.random_model(ModelSettings()).to(device).eval()
    work = {
        "rollout_step_s": jobs.rollout_step(model, ours),
        "plain_rollout_step_s": jobs.rollout_step(model, plain),
        "conv_floor_s": jobs.convolutions_alone(model, ours),
    }
    if not quick:
        work["conv3d_alone_s"] = jobs.convolutions_alone(model, ours, directly=True)
    best = (
        partial(fastest, device=device, rounds=2, longest_s=10.0)
        if quick
        else partial(fastest, device=device, rounds=3, longest_s=15.0)
    )
    times = best(work)
    figures = {"scene": name, "corners": scenario.grid.corner_count, "faces": len(scenario.faces), "setup_s": setup_s}
    figures |= times | {
        "rollout_speedup": times["plain_rollout_step_s"] / times["rollout_step_s"],
        "conv_floor_share": times["conv_floor_s"] / times["rollout_step_s"],
    }
    if device.type == "cpu" and scenario.grid.corner_count > LARGEST_CPU_TRAINING:
        return figures
    with jobs.still_scene(scenario, 2, Path(tempfile.mkdtemp(dir=folder)) / "still.h5") as scene:
        work = {
            "training_step_s": jobs.training_update(model, ours, scene, 1),
            "plain_training_step_s": jobs.training_update(model, plain, scene, 1),
        }
        times = best(work)
    return figures | times | {"training_speedup": times["plain_training_step_s"] / times["training_step_s"]}


def window_memory(runtime: Runtime, folder: Path, corners: int) -> Figures:
    """The peak of a 20-step training window, tables and targets included. A CPU extrapolates from small layouts."""
    device, measured = runtime.torch_device(), {}
    for name in PRODUCTION if device.type == "cuda" else CPU_MEMORY_LAYOUTS:
        scenario = generated_scenario(name)
        with jobs.still_scene(scenario, WINDOW_STEPS + 1, folder / f"window_{name}.h5") as scene:

            def window() -> None:
                model = jobs.random_model(ModelSettings()).to(device)
                jobs.training_update(model, Domain(scenario, runtime), scene, WINDOW_STEPS)()  # noqa: B023 (runs at once)

            measured[scenario.grid.corner_count] = peak_bytes(window, device) / _GIB
    line = np.polynomial.Polynomial.fit(list(measured), list(measured.values()), 1)
    return {
        "window_memory_measured_gib": {str(corners): gib for corners, gib in measured.items()},
        "window_peak_memory_gib": float(line(corners)),
        "window_memory_is_extrapolated": device.type == "cpu",
        "window_peak_memory_gib_by_size": {name: float(line(count)) for name, count in PRODUCTION.items()},
    }


def cabin_rollout(runtime: Runtime) -> Figures:
    """200 s of `cabin` with the shipped weights, start-up and writing aside. On a CPU, on one core."""
    simulator = Simulator("cabin", Domain(_scenario("cabin"), runtime))
    with one_thread():
        simulator.forecast(3)
        _, taken = timed(lambda: deque(simulator.states(400), maxlen=0), runtime.torch_device())
    return {"cabin_rollout_s": taken, "cabin_speedup_over_fds": FDS_CORE_SECONDS / taken}


def bench(
    scenes: Sequence[str] = (), quick: bool = False, device: str | None = None, precision: Precision = "auto"
) -> Figures:
    """All figures. Those at the top level are the 500k layout's, or else the last scene's.

    `scenes` are scene files, `cabin`, or generated layouts by size. `quick` times the 500k layout alone.
    """
    runtime = validated(Runtime, {"device": device, "precision": precision}, "the benchmark's options")
    names = list(scenes or (["500k"] if quick else ["cabin", "500k", *PRODUCTION]))
    figures: Figures = {"device": hardware(runtime.torch_device()), "precision": runtime.chosen_precision()}
    figures["torch"] = torch.__version__
    with tempfile.TemporaryDirectory() as scratch, progress_bar(time_left=False) as progress:
        row_of = partial(step_times, runtime=runtime, folder=Path(scratch), quick=quick)
        rows = [row_of(name) for name in progress.track(names, description="Timing steps")]
        figures |= next((row for row in rows if row["scene"] == "500k"), rows[-1]) | {"scenes": rows}
        if not quick:
            progress.add_task("Measuring memory, and rolling out cabin", total=None)
            figures |= window_memory(runtime, Path(scratch), figures["corners"]) | cabin_rollout(runtime)
    return figures
