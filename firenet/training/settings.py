"""A training run's settings."""

from os.path import expanduser
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveFloat, PositiveInt

from firenet.data import Runtime
from firenet.losses import LossSettings
from firenet.model import ModelSettings
from firenet.records import Record
from firenet.training.curriculum import Curriculum
from firenet.training.optimiser import OptimiserSettings


def _expanded(value: object) -> object:
    """No shell has seen a config's `~`."""
    return expanduser(value) if isinstance(value, str | Path) else value  # noqa: PTH111 (keeps the text as typed)


def _listed(value: object) -> object:
    return [value] if isinstance(value, str | Path) else value


Name = Annotated[str, BeforeValidator(_expanded)]
Names = Annotated[tuple[Name, ...], BeforeValidator(_listed)]


class DataSettings(Record):
    """How scenes and windows reach the device."""

    workers: int = Field(default=4, ge=0, le=256)
    """Processes that read windows ahead of the trainer."""
    cached_scenes: PositiveInt | None = None
    """How many scenes are held ready on the device, and drawn from, at a time. By default 4 to 64, by their size."""
    updates_per_visit: PositiveInt | None = None
    """One of them is replaced after this many updates. By default soon enough for every stage to see every scene."""
    table_cache: Name | None = None
    """A folder for the tables of those scenes. By default `tables` in the run's folder."""
    hidden_refresh: PositiveInt = 100
    """In a run without ground output, the ground's states are worked out anew after this many of its windows."""


class TrainSettings(Runtime):
    """All that decides a training run."""

    scenes: Names = Field(default=("cabin",), min_length=1)
    """Scene files, folders of them, patterns, or the name cabin."""
    validation_scenes: Names = ()
    """Scenes that are held out and rolled out. Without any, the first training scene is rolled out."""
    validation_share: float = Field(default=0.0, ge=0, lt=1)
    """A share of `scenes` to hold out as well, chosen by the seed."""
    twins: Names = ()
    """Reruns of training scenes with another FDS seed, which set those scenes' dead zones."""
    extra_fields: Annotated[tuple[str, ...], BeforeValidator(_listed)] | None = None
    """The fields beyond the core ones that a new model predicts. By default, those that all the scenes hold."""
    output: Name = "runs/firenet"
    """The run's folder."""
    initial_weights: Name | None = None
    """Weights to fine-tune. They keep their scaling and their shape, but for a wider face head."""
    seed: int = Field(default=0, ge=0, lt=2**63)
    """Decides the first weights, the split and every window."""
    windows_per_update: Annotated[int, Field(gt=0, le=4096)] | None = None
    """Over all ranks together. By default two, or one for each rank if that is more."""
    recompute_steps: bool = True
    """Checkpoint at every step: keep only the states of a window, and recompute each step going back."""
    validate_every: NonNegativeInt | None = None
    """Updates between validations. By default they take a tenth of the run at most. With 0, only held-out scenes
    are scored, at the end."""
    save_every_s: PositiveFloat = 120.0
    """Seconds between checkpoints."""
    runaway_c: PositiveFloat = 4000.0
    """A window in which the gas gets hotter than this has run away, and is skipped."""
    runaway_heat: PositiveFloat = 10.0
    """So is one whose heat release passes this many times the scene's peak."""
    give_up_after: PositiveInt = 200
    """The run stops with an error after this many skipped updates in a row."""
    model: ModelSettings = ModelSettings()
    curriculum: Curriculum = Curriculum()
    loss: LossSettings = Field(default_factory=LossSettings)
    optimiser: OptimiserSettings = OptimiserSettings()
    data: DataSettings = DataSettings()
