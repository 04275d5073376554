"""Which scene and window each update takes, read ahead of the trainer."""

import signal
import sys
from collections.abc import Generator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset

from firenet.data.windows import StoredFrame, read_stored
from firenet.errors import FireNetError
from firenet.fields import FieldSet
from firenet.training.curriculum import COLD_STEPS, Window
from firenet.training.settings import TrainSettings
from firenet.training.split import Split

_ORDER, _WINDOW = range(2)  # separate random streams
CACHED_CORNERS, FEWEST_CACHED, MOST_CACHED = 8_000_000, 4, 64
LONGEST_VISIT = 100  # updates


class Sample(NamedTuple):
    """A window, with FDS's frames: its start, then its targets. A cold window has none."""

    position: int
    """Among the windows of its update."""
    scene: int
    window: Window
    seed: int
    """Of all the random numbers that the window uses."""
    frames: Sequence[StoredFrame]


class Schedule(Dataset[Sample | FireNetError]):
    """Every window of a run, by (update, position in the update)."""

    def __init__(self, split: Split, settings: TrainSettings, fields: FieldSet) -> None:
        self._split, self._settings, self._fields = split, settings, fields
        count, data, curriculum = len(split.training), settings.data, settings.curriculum
        fitting = int(np.clip(CACHED_CORNERS // split.largest.grid.corner_count, FEWEST_CACHED, MOST_CACHED))
        self.cached_scenes = min(count, data.cached_scenes or fitting)
        self.rotates = self.cached_scenes < count
        # Passes are shuffled one by one, so only a stage as long as two of them is sure to hold a whole one.
        shortest = min(curriculum.scaled(stage.updates) for stage in curriculum.stages)
        self.updates_per_visit = data.updates_per_visit or int(np.clip(shortest // (2 * count), 1, LONGEST_VISIT))

    def scenes_at(self, update: int) -> list[int]:
        """The scenes that an update draws from: a few at a time, moving through shuffled passes over all."""
        count, slots = len(self._split.training), self.cached_scenes
        if not self.rotates:
            return list(range(count))
        first = update // self.updates_per_visit
        # Each scene keeps its place in the list for as long as it stays, so that cold windows can stay on it.
        visits = (divmod(first + (slot - first) % slots, count) for slot in range(slots))
        return [_shuffled(self._settings.seed, lap, count)[place] for lap, place in visits]

    def scenes_held(self, update: int, positions: range) -> list[int]:
        """Those that it draws from, the next visit's, and those of the rollouts that are being carried on."""
        scenes, curriculum = self.scenes_at(update), self._settings.curriculum
        if self.rotates:
            turns = range(update, min(update + len(curriculum.stage_at(update).pushforward), curriculum.updates))
            scenes += [self.window_at(turn, position)[0] for turn in turns for position in positions]
        return list(dict.fromkeys(scenes + self.scenes_at(update + self.updates_per_visit)))

    def window_at(self, update: int, position: int) -> tuple[int, Window, int]:
        """The scene's number, the window and its seed."""
        first_update = self._settings.curriculum.turn_at(update).first_update
        random = np.random.default_rng([self._settings.seed, _WINDOW, first_update, position])
        scenes = self.scenes_at(first_update)  # a rollout keeps its scene to its end
        scene = int(random.choice(scenes))
        window = self._settings.curriculum.draw(update, self._split.files[self._split.training[scene]].frames, random)
        if window.kind == "cold":  # these carry on from each other too, and so must keep to one scene
            scene = scenes[(update // COLD_STEPS + position) % len(scenes)]
        return scene, window, int(random.integers(2**62)) + update

    def __getitem__(self, index: tuple[int, int]) -> Sample | FireNetError:
        return self.read(index[1], *self.window_at(*index))

    def read(self, position: int, scene: int, window: Window, seed: int) -> Sample | FireNetError:
        wanted = [] if window.kind == "cold" else [window.start, *window.targets]
        try:
            frames = read_stored(self._split.files[self._split.training[scene]].open(), wanted, self._fields)
        except FireNetError as error:
            return error  # raised in a worker, it would come back wrapped in a traceback
        except (RuntimeError, MemoryError) as error:
            return FireNetError(
                f"No memory for a window of {self._split.training[scene]} ({error}). Workers pass windows through "
                "/dev/shm: enlarge it (in Docker, --shm-size), or set data.workers=0."
            )
        return Sample(position, scene, window, seed, frames)

    def stream(self, updates: range, positions: range, pin_memory: bool) -> Generator[Sample, None, None]:
        loader: DataLoader = DataLoader(
            self,
            batch_size=None,
            sampler=((update, position) for update in updates for position in positions),
            num_workers=self._settings.data.workers,
            prefetch_factor=1 if self._settings.data.workers else None,  # a window can take gigabytes
            # Python 3.14's own default runs the user's script again in each worker, and loads torch anew.
            multiprocessing_context="fork" if self._settings.data.workers and sys.platform == "linux" else None,
            pin_memory=pin_memory,
            collate_fn=_unchanged,
            worker_init_fn=_leave_signals_to_the_trainer,
            generator=torch.Generator(),
        )
        try:
            for sample in loader:
                if isinstance(sample, FireNetError):
                    failure = str(sample)
                    break
                yield sample
            else:
                return
        except RuntimeError as error:
            failure = f"Reading windows failed ({str(error).splitlines()[0]}). Resume with fewer data.workers."
        # Raised out here, no traceback holds on to the workers, which would keep the process from ending.
        raise FireNetError(failure)


@lru_cache(maxsize=4)
def _shuffled(seed: int, lap: int, count: int) -> list[int]:
    return np.random.default_rng([seed, _ORDER, lap]).permutation(count).tolist()


def _unchanged(sample: Any) -> Any:
    return sample


def _leave_signals_to_the_trainer(_worker: int) -> None:
    """A terminal or a scheduler signals every process of the job, and the trainer must outlive it to save."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
