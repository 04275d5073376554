"""From a scene or an FDS input file to a prediction on disk."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import cast

import numpy as np

from firenet.backends import Scatter
from firenet.errors import FireNetError
from firenet.fds import read_scenario
from firenet.fields import FIELDS
from firenet.model.runtime import Precision
from firenet.model.simulator import Simulator
from firenet.model.weights import Weights
from firenet.progress import progress_bar
from firenet.scene import Scenario, Scene, SceneLike, open_scene, write_scene
from firenet.scene.layout import Storage
from firenet.scene.reader import BATCH_VALUES
from firenet.scene.writer import refuse_bad_output

logger = logging.getLogger("firenet")


def given_scenario(
    source: SceneLike | Scenario, house: Sequence[str] = (), ignore: Sequence[str] = ()
) -> Scenario | None:
    """That of a scenario or a `.fds` file. None for a scene."""
    if isinstance(source, Path | str) and Path(source).suffix.lower() == ".fds":
        return read_scenario(source, house, ignore)
    if house or ignore:
        raise FireNetError("house and ignore apply to a .fds file. Give them where that is read or imported.")
    return source if isinstance(source, Scenario) else None


def _same_file(one: Path, other: Path) -> bool:
    return one.exists() and other.exists() and one.samefile(other)


def rollout(
    source: SceneLike | Scenario,
    weights: Weights,
    output: Path | str,
    steps: int | None = None,
    backend: str = "dense",
    device: str | None = None,
    precision: Precision = "auto",
    scatter: Scatter = "builtin",
    storage: Storage = "lossless",
    house: Sequence[str] = (),
    ignore: Sequence[str] = (),
    overwrite: bool = False,
) -> Scene:
    """Roll out freely and write the prediction, frame 0 included.

    A scene with gas starts from its first frame; a scenario or a `.fds` file starts from ambient air. `steps`
    defaults to the whole run. `house` and `ignore` apply to a `.fds` file, as in `read_scenario`.
    """
    refuse_bad_output(Path(output), storage, overwrite)
    source_path = source.path if isinstance(source, Scene) else source
    if isinstance(source_path, Path | str) and _same_file(Path(source_path), Path(output)):
        raise FireNetError(f"{output} is the file to roll out. Write the prediction under another name.")
    start = None
    if scenario := given_scenario(source, house, ignore):
        start_s, length = scenario.start_s, scenario.steps
    else:
        scene = open_scene(cast(SceneLike, source))
        scenario, start_s, length = scene.scenario, float(scene.times[0]), len(scene) - 1
        start = scene.frame(0) if scene.has_gas else None
    steps = length if steps is None else steps
    if steps < 0:
        raise FireNetError(f"Cannot roll out {steps} steps. Give zero or more.")

    simulator = Simulator(weights, scenario, backend, device, precision, scatter)
    for warning in simulator.warnings:
        logger.warning("warning: %s", warning)
    scenario = replace(scenario, notes=(*scenario.notes, *simulator.warnings))
    batch_size = max(1, BATCH_VALUES // 8 // scenario.grid.corner_count)
    with (
        write_scene(output, scenario, steps + 1, "prediction", storage, overwrite=overwrite) as writer,
        progress_bar() as progress,
    ):
        frames = iter(progress.track(simulator.run(steps, start, start_s), steps + 1, description="Rolling out"))
        while batch := list(islice(frames, batch_size)):
            values = {name: np.stack([frame[name] for _, frame in batch]) for name in FIELDS}
            writer.append(np.array([time_s for time_s, _ in batch]), values)
    if not all(np.isfinite(field).all() for field in values.values()):
        logger.warning("warning: the rollout ran away, and %s holds values that are not finite", output)
    return Scene(output)
