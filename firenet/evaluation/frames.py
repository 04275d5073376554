"""Runs as streams of frames, and the phases into which the frames fall."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from firenet.errors import FireNetError
from firenet.fields import CORE, STEP_S
from firenet.scene import Scene

Values = Mapping[str, Float[np.ndarray, " n"]]
"""Fields by name, each over the scene's corners or faces."""
TimedFrame = tuple[float, Values]
"""A time in s, and the fields at that time."""

PHASE_EDGES_S = (20.0, 60.0)
"""Where one phase ends and the next begins, in seconds since the run's first frame."""


class Phase(NamedTuple):
    """The frames after `first` up to and including `last`: each frame stands for the step that led to it."""

    first: int
    last: int

    @property
    def frames(self) -> slice:
        return slice(self.first + 1, self.last + 1)

    @property
    def key(self) -> str:
        return f"{self.first * STEP_S:g}_{self.last * STEP_S:g}s"

    @property
    def label(self) -> str:
        return f"{self.first * STEP_S:g}–{self.last * STEP_S:g} s"


def steps_in(seconds: float) -> int:
    return round(seconds / STEP_S)


def phase_starts(edges_s: Sequence[float]) -> tuple[int, ...]:
    """The frame after which each phase begins."""
    if not np.isfinite(edges_s).all() or (np.diff([0, *edges_s]) < STEP_S).any():
        raise FireNetError(
            f"Phases cannot change at {list(edges_s)} s. Give rising times above 0, at least {STEP_S} s apart."
        )
    return (0, *map(steps_in, edges_s))


def phases_of(starts: Sequence[int], frames: int) -> list[Phase]:
    """The phases that a run of `frames` frames reaches. The last one ends with the run."""
    edges = [start for start in starts if start < frames - 1]
    return [Phase(*pair) for pair in pairwise([*edges, frames - 1])]


def field_names(scene: Scene) -> list[str]:
    return [field.name for field in CORE.by_name.values() if scene.has_gas or field.on == "face"]


def scene_frames(scene: Scene, stop: int | None = None, names: Iterable[str] | None = None) -> Iterator[TimedFrame]:
    """A scene's frames, in the form in which a simulator yields them."""
    names = field_names(scene) if names is None else list(names)
    for frames in scene.batches(stop):
        batch = {name: scene.read(name, frames) for name in names}
        for row, time_s in enumerate(scene.times[frames]):
            yield float(time_s), {name: values[row] for name, values in batch.items()}
