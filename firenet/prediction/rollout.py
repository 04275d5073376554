"""From a scene or an FDS input file to a prediction on disk."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import cast

import numpy as np

from firenet.backends import Scatter
from firenet.backends.switches import Precision
from firenet.data import Frame
from firenet.data.member import refuse_oversize
from firenet.errors import FireNetError
from firenet.fds import Design, read_meshes, read_scenario
from firenet.fields import STEP_S
from firenet.files import claim_output
from firenet.model import FireNet, Simulator
from firenet.model.checkpoint import Weights, weights_path
from firenet.prediction.watch import FireWatch
from firenet.progress import progress_bar
from firenet.scene import Scenario, Scene, SceneLike, open_scene, write_scene
from firenet.scene.layout import Storage
from firenet.scene.reader import BATCH_VALUES
from firenet.scene.writer import refuse_bad_output

Source = SceneLike | Scenario | Design


def given_scenario(source: Source, house: Sequence[str] = (), ignore: Sequence[str] = ()) -> Scenario | None:
    """That of a scenario, a design or a `.fds` file. None for a scene."""
    if isinstance(source, Path | str) and Path(source).suffix.lower() == ".fds":
        refuse_oversize(str(source), read_meshes(source))
        return read_scenario(source, house, ignore)
    if house or ignore:
        raise FireNetError("house and ignore apply to a .fds file. Give them where that is read or imported.")
    return source.scenario if isinstance(source, Design) else source if isinstance(source, Scenario) else None


def warn_of_extrapolation(lines: Iterable[str]) -> None:
    for line in dict.fromkeys(lines):
        logging.getLogger("firenet").warning("warning: extrapolated: %s", line)


def rollout(
    source: Source,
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
    extrapolate: bool = False,
) -> Scene:
    """Roll out freely and write the prediction, frame 0 included.

    A scene with gas starts from its first frame; a scenario or a `.fds` file starts from ambient air. `steps`
    defaults to the whole run. `house` and `ignore` apply to a `.fds` file, as in `read_scenario`.

    What the weights cannot know is refused unless `extrapolate` is set, or the source is an FDS run, which can judge
    the result. Where there is no such run, the prediction ends once its fire is out and the walls have cooled.
    """
    refuse_bad_output(Path(output), storage, overwrite)
    scene = None if (scenario := given_scenario(source, house, ignore)) else open_scene(cast(SceneLike, source))
    inputs = [scene.path] if scene else [source] if isinstance(source, Path | str) else []
    with claim_output(output, overwrite, [*inputs, *([] if isinstance(weights, FireNet) else [weights_path(weights)])]):
        scenario = scenario or cast(Scene, scene).scenario
        start_s, length = (float(scene.times[0]), len(scene) - 1) if scene else (scenario.start_s, scenario.steps)
        steps, judged_steps = length if steps is None else steps, length if scene and scene.origin == "fds" else None
        options = backend, device, precision, scatter
        simulator = Simulator(weights, scenario, *options, extrapolate=extrapolate or judged_steps is not None)
        (beyond,), fields = simulator.require_known(steps), simulator.model.fields
        refuse_oversize(scenario.name, scenario.grid.blocks)
        warn_of_extrapolation(beyond)
        start = scenario.ambient_gas(fields) | scenario.ambient_faces(fields)
        start |= scene.frame(0) if scene and scene.has_gas else {}
        watch = FireWatch(scenario, start_s + steps * STEP_S)
        frames = _watched(simulator, simulator.run(steps, start, start_s), watch, judged_steps or 0)
        noted, batch_size = replace(scenario, notes=(*scenario.notes, *beyond)), _batch_size(scenario)
        with (
            write_scene(output, noted, steps + 1, "prediction", storage, overwrite=overwrite, fields=fields) as writer,
            progress_bar() as progress,
        ):
            tracked = iter(progress.track(frames, steps + 1, description="Rolling out"))
            while batch := list(islice(tracked, batch_size)):
                values = {name: np.stack([frame[name] for _, frame in batch]) for name in fields.by_name}
                writer.append(np.array([time_s for time_s, _ in batch]), values)
            writer.end_early()
            writer.write_provenance(simulator.provenance([*beyond, *watch.faults]))
    warn_of_extrapolation(watch.faults)
    return Scene(output)


def _batch_size(scenario: Scenario) -> int:
    return max(1, BATCH_VALUES // 8 // scenario.grid.corner_count)


def _watched(
    simulator: Simulator, frames: Iterable[tuple[float, Frame]], watch: FireWatch, least_steps: int
) -> Iterator[tuple[float, Frame]]:
    for step, (time_s, frame) in enumerate(frames):
        watch.add(time_s, frame)
        simulator.refuse_unknown(watch.faults, simulator.scenario)
        yield time_s, frame
        if watch.is_over and step >= least_steps:
            return
