"""Which window each update trains on. A window depends only on the seed and its number, so a run resumes exactly."""

from typing import NamedTuple

import numpy as np
from pydantic import AliasChoices, Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from firenet.arrays import running_total
from firenet.fields import STEP_S
from firenet.losses.context import WindowKind
from firenet.records import Record


class Stage(Record):
    """A stretch of updates with one kind of short window."""

    updates: PositiveInt
    steps: PositiveInt
    """K: the steps of a short window."""
    pushforward: tuple[PositiveInt, ...] = Field(default=(), validation_alias=AliasChoices("pushforward", "relays"))
    """Lengths, in steps, of rollouts that successive short windows carry on, each from the state that the last left."""
    free_steps: NonNegativeInt = 0
    """n: the steps of a long rollout that run without gradient. With 0 the stage has no long rollouts."""
    gradient_steps: PositiveInt = 1
    """The steps with gradient that end a long rollout."""


STAGES = (
    Stage(updates=1000, steps=1),
    Stage(updates=1600, steps=2, pushforward=(2, 2, 6, 10, 20, 20, 20, 120)),
    Stage(updates=1700, steps=4, pushforward=(4, 4, 20, 20, 400, 20, 400, 20, 120, 400)),
)

COLD_SLOT = -1
COLD_STEPS = 400
"""The mean length of the rollout that cold windows carry on."""
COLD_FREE_STEPS = 3
"""Drift shows only after many steps, so a cold window trades each step but its last for this many without gradient."""


def work(free_steps: int, steps: int) -> float:
    """A window's cost, in steps without gradient."""
    return 1 + free_steps + 3.5 * steps


class Turn(NamedTuple):
    """An update's place in a rollout that successive windows carry on."""

    slot: int | None
    """Of the replay buffer."""
    first_update: int
    place: int
    windows: int
    """That the whole rollout takes."""


class Window(NamedTuple):
    """The steps that one pass forward and back covers."""

    kind: WindowKind
    """A cold window has its fireline and ignitors removed, and must stay at ambient."""
    start: int
    """The FDS frame that the model starts from."""
    free_steps: int
    """Steps without gradient."""
    steps: int
    """Steps with gradient, after those."""
    slot: int | None = None
    """The slot of the replay buffer that takes the window's last state."""
    carries_on: bool = False
    """Whether it starts from the state in that slot, instead of from FDS's."""

    @property
    def targets(self) -> range:
        first = self.start + self.free_steps + 1
        return range(first, first + self.steps)


class Curriculum(Record):
    """The stages, and how their windows are drawn."""

    stages: tuple[Stage, ...] = Field(default=STAGES, min_length=1, max_length=1000)
    """In order. Each has `updates` and `steps`, and optionally `pushforward`, `free_steps` and `gradient_steps`."""
    scale: float = Field(default=1.0, gt=0, le=1e6)
    """The budget: a factor on every stage's updates, and on the other counts of updates."""
    long_share: float = Field(default=0.5, ge=0, le=1)
    """The share of long rollouts, outside pushforward, in stages that have them."""
    cold_share: float = Field(default=0.25, ge=0, le=1)
    """The share of windows, outside pushforward, without any fire, which teach that none starts by itself."""
    early_share: float = Field(default=0.3, ge=0, le=1)
    """The share of short windows drawn from the first `early_s` seconds. The rest are uniform over the run."""
    early_s: PositiveFloat = 18.0
    """The span of those early starts, in s."""
    pushforward_tolerance: float = Field(default=0.35, gt=0, le=1)
    """A rollout that is carried on returns to FDS's state once its heat release and FDS's differ by this share."""
    pointwise_steps: PositiveInt | None = None
    """Beyond this depth, a rollout that is carried on is scored as a long one, on totals alone. By default never."""
    input_noise: NonNegativeFloat = 0.0
    """Gaussian noise on a short window's first state, in units of each field's typical change in a step."""

    def scaled(self, updates: int) -> int:
        return max(1, round(updates * self.scale))

    @property
    def updates(self) -> int:
        return sum(self.scaled(stage.updates) for stage in self.stages)

    def work_left(self, update: int = 0) -> float:
        """The expected `work` of one window of each update from this one on."""
        work, end = 0.0, 0
        for stage in self.stages:
            start, end = end, end + self.scaled(stage.updates)
            work += max(0, end - max(start, update)) * self.mean_work(stage)
        return work

    def mean_work(self, stage: Stage) -> float:
        alone = [length < 2 * stage.steps for length in stage.pushforward or (1,)]
        share = (1 - self.cold_share) * self.long_share * sum(alone) / len(alone) if stage.free_steps else 0.0
        return (1 - share) * work(0, stage.steps) + share * work(stage.free_steps, stage.gradient_steps)

    def _place(self, update: int) -> tuple[Stage, int]:
        """The update's stage, and that stage's first update."""
        starts = running_total([self.scaled(stage.updates) for stage in self.stages])
        number = int(np.searchsorted(starts, update, side="right")) - 1
        return self.stages[number], int(starts[number])

    def stage_at(self, update: int) -> Stage:
        return self._place(update)[0]

    def turn_at(self, update: int) -> Turn:
        """A stage's pushforward rollouts take turns, one update each. Without any, every window stands alone."""
        stage, first = self._place(update)
        if not stage.pushforward:
            return Turn(None, update, 0, 1)
        lap, slot = divmod(update - first, len(stage.pushforward))
        length = stage.pushforward[slot]
        windows = max(1, length // stage.steps)
        # Rollouts of one length are staggered. In step, they would leave each phase of the fire unseen for long.
        ahead = windows * stage.pushforward[:slot].count(length) // stage.pushforward.count(length)
        place = (lap + ahead) % windows
        return Turn(slot, update - min(place, lap) * len(stage.pushforward), place, windows)

    def draw(self, update: int, frames: int, random: np.random.Generator) -> Window:
        """A window for a scene of `frames` frames, shortened where the scene is too short for the stage.

        The windows of one rollout must get generators in the same state, so that they agree on where it began.
        """
        stage, turn, last = self.stage_at(update), self.turn_at(update), frames - 1
        steps = min(stage.steps, last)
        if turn.windows == 1 and random.random() < self.cold_share:
            free = COLD_FREE_STEPS * (steps - 1)
            return Window("cold", 0, free, 1, COLD_SLOT, carries_on=random.random() > (free + 1) / COLD_STEPS)
        if turn.windows == 1 and stage.free_steps and random.random() < self.long_share:
            steps = min(stage.gradient_steps, last)
            free = min(stage.free_steps, last - steps)
            return Window("long", int(random.integers(last - steps - free + 1)), free, steps)
        windows = min(turn.windows, last // steps)
        latest, place = last - windows * steps, turn.place % windows
        if is_early := random.random() < self.early_share:
            latest = min(latest, round(self.early_s / STEP_S))
        if windows == 1:
            return Window("short", int(random.integers(latest + 1)), 0, steps)
        # Rollouts drawn past either end of the run are moved inside it, so that its first and last steps are met too.
        overhang = min(latest, windows * steps // 2)
        first = int(random.integers(-overhang, latest + 1 + (0 if is_early else overhang)).clip(0, latest))
        is_deep = self.pointwise_steps is not None and (place + 1) * steps > self.pointwise_steps
        return Window("long" if is_deep else "short", first + place * steps, 0, steps, turn.slot, carries_on=place > 0)
