"""What a run will take, from a few of its windows on its own scenes and device."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import partial
from itertools import accumulate, pairwise, product
from pathlib import Path
from statistics import fmean, median
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch

from firenet.data.member import wind_symmetry
from firenet.errors import FireNetError
from firenet.evaluation.measurements import Meter
from firenet.grid.cache import cached_tables
from firenet.meters import hardware, peak_host_bytes, timed
from firenet.model import FireNet, Simulator
from firenet.training.config import load_settings
from firenet.training.curriculum import Window, work
from firenet.training.preparation import first_model, require_training_memory
from firenet.training.ranks import Ranks
from firenet.training.schedule import Schedule
from firenet.training.settings import TrainSettings
from firenet.training.soap import REFRESH_EVERY
from firenet.training.split import Split, split_scenes
from firenet.training.trainer import Trainer, windows_per_update
from firenet.training.validation import validation_interval

TIMED_WINDOWS = 4
"""Of each length, after one that warms it up."""
TIMED_FRAMES = 10
COUNTED_UPDATES = 20_000
"""Of a longer run, a sample is counted."""
GIB = 2**30


def plan_training(
    config: TrainSettings | Path | str = "full", overrides: Sequence[str] | Mapping[str, Any] = (), ranks: int = 1
) -> dict[str, Any]:
    """Hours, peak memory and disk of a run from its start, and how it will see its scenes. Nothing is left on disk.

    One rank is timed, so the time in which several exchange their gradients is left out.
    """
    if ranks < 1:
        raise FireNetError(f"Cannot plan for {ranks} ranks. Give one or more.")
    settings = load_settings(config, overrides)
    settings.refuse_idle_gpu()
    precision, split, device = settings.chosen_precision(), split_scenes(settings), settings.torch_device()
    model = first_model(settings, split.common_fields(settings.extra_fields))
    split.require_fields(model.fields.by_name)
    require_training_memory(settings, model, split.largest)
    windows, schedule = windows_per_update(settings, ranks), Schedule(split, settings, model.fields)
    every, updates = validation_interval(settings, split, windows, ranks), settings.curriculum.updates
    validations = (-(-updates // every) if every else 0) + bool(settings.initial_weights)
    if device.type == "cuda":
        torch.cuda.reset_peak_memory_stats(device)
    threads = torch.get_num_threads()
    with TemporaryDirectory() as folder, closing(trial := _Trial(model, settings, split, schedule, Path(folder))):
        try:
            torch.set_num_threads(max(1, threads // ranks))
            training_s, name = trial.training_seconds(windows // ranks), hardware(device)
            validation_s = validations and validations * trial.validation_seconds() / min(ranks, len(split.validation))
        finally:
            torch.set_num_threads(threads)
        window_bytes = trial.take_largest_window()
        disk = trial.checkpoint_bytes() + (trial.table_bytes() if schedule.rotates or settings.data.table_cache else 0)
    read_ahead = window_bytes * (windows // ranks - 1 + 2 * settings.data.workers)
    return {
        "device": name,
        "precision": precision,
        "updates": updates,
        "windows_per_update": windows,
        "hours": (training_s + validation_s) / 3600,
        "validations": validations,
        "validation_hours": validation_s / 3600,
        "device_gib": torch.cuda.max_memory_reserved(device) / GIB if device.type == "cuda" else None,
        "host_gib": ranks * (peak_host_bytes() + read_ahead) / GIB,
        "disk_gib": disk / GIB,
        "scenes": len(split.training),
        "held_out_scenes": len(split.held_out),
        "cached_scenes": schedule.cached_scenes,
    } | _exposure(schedule, settings, len(split.training), windows)


class _Trial:
    """A trainer in a scratch folder that holds as many scenes as the run will, from its largest to its smallest."""

    def __init__(self, model: FireNet, settings: TrainSettings, split: Split, schedule: Schedule, folder: Path) -> None:
        self._settings, self._split, self._folder, self._device = settings, split, folder, settings.torch_device()
        by_size = sorted(split.training, key=lambda path: -split.files[path].corners)
        updates = np.linspace(0, settings.curriculum.updates - 1, 50).astype(int).tolist()
        count = max(len(schedule.scenes_held(update, range(windows_per_update(settings, 1)))) for update in updates)
        held = [by_size[round(place)] for place in np.linspace(0, len(by_size) - 1, count)]
        self._files = [split.files[path] for path in held]
        changes = {"output": folder, "data.table_cache": None, "data.cached_scenes": count}
        self._trainer = Trainer(model, load_settings(settings, changes), split._replace(training=held), Ranks(), None)
        self._trainer.scenes.keep(range(count))
        self._objectives = [self._trainer.scenes[number] for number in range(count)]
        mean_corners = fmean(split.files[path].corners for path in split.training)
        self._typical = min(range(count), key=lambda number: abs(self._files[number].corners - mean_corners))
        self._mean_size = mean_corners / self._files[self._typical].corners

    def close(self) -> None:
        self._trainer.scenes.close()

    def _take_window(self, scene: int, steps: int, place: float) -> tuple[float, float, int]:
        """The seconds to read it and to take its gradient, and its bytes. `place` is a share of the scene's length."""
        last = self._files[scene].frames - 1
        window = Window("short", round(place * max(0, last - steps)), 0, min(steps, last))
        sample, read_s = timed(partial(self._trainer.schedule.read, 0, scene, window, 0), self._device)
        if isinstance(sample, FireNetError):
            raise sample
        gradient = partial(self._trainer.gradient, [sample], [self._objectives[scene]], self._settings.loss.weights)
        return read_s, timed(gradient, self._device)[1], sum(frame.nbytes for frame in sample.frames)

    def training_seconds(self, own_windows: int) -> float:
        curriculum, workers, seconds = self._settings.curriculum, self._settings.data.workers, 0.0
        taken = {
            steps: [self._take_window(self._typical, steps, place) for place in np.linspace(0, 1, 1 + TIMED_WINDOWS)]
            for steps in {stage.steps for stage in curriculum.stages}
        }
        for stage in curriculum.stages:
            read_s, gradient_s, _ = self._mean_size * np.median(taken[stage.steps][1:], axis=0)
            gradient_s *= curriculum.mean_work(stage) / work(0, stage.steps)
            window_s = max(gradient_s, read_s / workers) if workers else gradient_s + read_s
            seconds += curriculum.scaled(stage.updates) * own_windows * float(window_s)
        # SOAP finds its bases anew at each of its first steps, and then once in a cycle.
        steps = [timed(partial(self._trainer.optimiser.step, 0.0), self._device)[1] for _ in range(2 * REFRESH_EVERY)]
        return seconds + curriculum.updates * fmean(steps[REFRESH_EVERY:])

    def validation_seconds(self) -> float:
        """Of all the validation scenes, from the first frames of a training scene."""
        file, sizes = self._files[self._typical], (self._split.files[path] for path in self._split.validation)
        scene, domain = file.open(), self._objectives[self._typical].domain
        frames, meter = Simulator(self._trainer.model, domain).run(TIMED_FRAMES, scene.frame(0)), Meter(scene.scenario)
        step_s = [timed(lambda: meter.add(*next(frames)), self._device)[1] for _ in range(TIMED_FRAMES)]
        return median(step_s) * sum(own.frames * own.corners for own in sizes) / file.corners

    def take_largest_window(self) -> int:
        """Sets the peak memory, and returns the window's bytes."""
        steps = max(max(stage.steps, stage.gradient_steps) for stage in self._settings.curriculum.stages)
        return self._take_window(0, steps, 0.5)[2]

    def checkpoint_bytes(self) -> int:
        """The last checkpoint, its replacement while that is written, and the best weights."""
        self._trainer.save()
        largest, model = self._objectives[0].domain.ambient_state(self._trainer.model.fields), self._trainer.model
        slots = 1 + max(len(stage.pushforward) for stage in self._settings.curriculum.stages)
        replay = windows_per_update(self._settings, 1) * slots * (largest.gas.nbytes + largest.faces.nbytes)
        return 2 * (self._trainer.folder.last.stat().st_size + replay) + sum(p.nbytes for p in model.parameters())

    def table_bytes(self) -> float:
        scenario, folder = self._objectives[self._typical].domain.scenario, self._folder / "one_table"
        cached_tables(scenario.grid, scenario.faces, wind_symmetry(scenario), folder)
        scenes = len(self._split.training) + len(self._split.held_out)
        return scenes * self._mean_size * sum(path.stat().st_size for path in folder.glob("*.npz"))


def _exposure(schedule: Schedule, settings: TrainSettings, scenes: int, windows: int) -> dict[str, Any]:
    """How many windows with fire the scenes get, and how many scenes each stage draws from."""
    curriculum = settings.curriculum
    counted = np.random.default_rng(0).choice(curriculum.updates, min(curriculum.updates, COUNTED_UPDATES), False)
    drawn = (schedule.window_at(*index) for index in product(sorted(counted.tolist()), range(windows)))
    counts = Counter(scene for scene, window, _ in drawn if window.kind != "cold")
    per_scene = [round(counts[scene] * curriculum.updates / len(counted)) for scene in range(scenes)]
    edges = accumulate((curriculum.scaled(stage.updates) for stage in curriculum.stages), initial=0)
    by_stage = [
        len({scene for update in range(first, end, schedule.updates_per_visit) for scene in schedule.scenes_at(update)})
        for first, end in pairwise(edges)
    ]
    spread = {"fewest": min(per_scene), "median": round(median(per_scene)), "most": max(per_scene)}
    return {"windows_per_scene": spread, "scenes_by_stage": by_stage}
