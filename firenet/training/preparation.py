"""Before the first update: the model that a run begins with, and the checks that it can run."""

import json
import os
from itertools import product
from pathlib import Path

import torch

from firenet.data.member import refuse_oversize
from firenet.errors import FireNetError
from firenet.fields import FieldSet
from firenet.grid.levels import LEVEL_SIZES
from firenet.memory import require_memory
from firenet.model import FireNet, load_model
from firenet.model.checkpoint import weights_path
from firenet.model.settings import SHAPE
from firenet.progress import progress_bar
from firenet.scene import Scenario
from firenet.training.settings import TrainSettings
from firenet.training.split import Split
from firenet.training.trainer import FEWEST_WINDOWS

ACTIVATION_BYTES = 16
"""What a step keeps for its backward pass, at least, for each corner, channel and layer a side."""


def first_model(settings: TrainSettings, fields: FieldSet) -> FireNet:
    """With `initial_weights` the model has their fields, and otherwise `fields`."""
    given = _initial_model(settings) if settings.initial_weights else None
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(settings.seed)
        model = FireNet(settings.model, given.fields if given else fields)
    if given:
        model.face_head.grow_from(given.face_head)
        model.load_state_dict(given.state_dict() | model.face_head.state_dict(prefix="face_head."))
        model.trained_ranges = given.trained_ranges
    return model


def _initial_model(settings: TrainSettings) -> FireNet:
    assert settings.initial_weights
    if weights_path(settings.initial_weights).resolve().parent == Path(settings.output).resolve():
        raise FireNetError(f"The run would replace its own initial_weights in {settings.output}. Set another output.")
    given = load_model(settings.initial_weights)
    differing = [name for name in SHAPE if getattr(given.settings, name) != getattr(settings.model, name)]
    differing += ["face_width"] * (given.settings.face_width > settings.model.face_width)
    if differing:
        mends = " ".join(f"'model.{name}={json.dumps(getattr(given.settings, name))}'" for name in differing)
        raise FireNetError(f"{settings.initial_weights} has another shape. Set {mends.replace(chr(34), '')}.")
    return given


def require_training_memory(settings: TrainSettings, model: FireNet, largest: Scenario) -> None:
    """A low estimate of the host's need, from the weights and the longest window on the largest scene."""
    refuse_oversize(largest.name, largest.grid.blocks, min(model.settings.levels, default=LEVEL_SIZES[0]))
    corners, shape = largest.grid.corner_count, model.settings
    steps = min(max(max(stage.steps, stage.gradient_steps) for stage in settings.curriculum.stages), largest.steps)
    window = 4 * (steps + 1) * (corners * len(model.fields.gas) + len(largest.faces) * len(model.fields.faces))
    windows = max(1, (settings.windows_per_update or FEWEST_WINDOWS) // int(os.environ.get("WORLD_SIZE", "1")))
    needed = window * (windows + settings.data.workers)
    if settings.torch_device().type == "cpu":
        activations = corners * shape.widths[0] * shape.depths[0] * ACTIVATION_BYTES
        needed += 2 * window + activations * (1 if settings.recompute_steps else steps)
        needed += 3 * sum(weight.nbytes for weight in model.parameters())  # their gradients and two moments
    require_memory(
        needed,
        f"Training on {largest.name}, with {corners:,} corners and windows of {steps} steps,",
        "Take shorter windows, fewer data.workers or windows_per_update, a narrower model, or recompute_steps=true.",
    )


def read_every_frame(split: Split) -> None:
    """Damage inside a frame shows only when it is read, which must not be after the old weights are gone."""
    with progress_bar() as progress:
        for file in progress.track(list(split.files.values()), description="Checking the scenes before overwriting"):
            scene = file.open()
            scene.totals()
            for name, frames in product(scene.fields.by_name, scene.batches()):
                scene.read(name, frames)
