"""The pieces of work that are timed."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from firenet.backends import HaloConvolution
from firenet.backends.dense import DenseBackend
from firenet.fields import STEP_S
from firenet.model import Domain, FireNet, ModelSettings
from firenet.scene import Scenario, Scene, write_scene
from firenet.training.curriculum import Window
from firenet.training.data import Sample, read_frames
from firenet.training.losses.balance import Balance
from firenet.training.objective import Objective
from firenet.training.optimiser import Optimiser
from firenet.training.settings import TrainSettings
from firenet.training.truth import Truth


def random_model(settings: ModelSettings, seed: int = 0, head_size: float = 0.02) -> FireNet:
    """Untrained, but with random weights where a new model has zeros, so that its output depends on every layer."""
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.default_generator.manual_seed(seed)
        model = FireNet(settings)
        for parameter in model.parameters():
            if not parameter.any():
                parameter.normal_(std=head_size)
    return model


def still_scene(scenario: Scenario, frames: int, path: Path) -> Scene:
    """A scene in which nothing happens, to train on where only the cost matters."""
    values = {name: field[None] for name, field in (scenario.ambient_gas() | scenario.ambient_faces()).items()}
    with write_scene(path, scenario, frames, "prediction") as writer:
        for frame in range(frames):
            writer.append(np.array([scenario.start_s + frame * STEP_S]), values)
    return Scene(path)


def rollout_step(model: FireNet, domain: Domain) -> Callable[[], object]:
    state, (forcing,) = domain.ambient_state(), domain.forcing.between(np.array([0.0, STEP_S]))

    def job() -> object:
        with torch.no_grad(), domain.active():
            return model(state, forcing, domain)

    return job


def training_update(model: FireNet, domain: Domain, scene: Scene, steps: int) -> Callable[[], object]:
    """One window with every short-window loss, its backward pass and the optimiser's step."""
    settings = TrainSettings()
    objective = Objective(model, Truth(scene, domain, (), settings.loss.dead_zones), settings)
    sample = Sample(0, 0, Window("short", 0, 0, steps), 0, read_frames(scene, range(steps + 1)))
    optimiser, weights = Optimiser(model, settings.optimiser), dict(settings.loss)

    def job() -> None:
        model.zero_grad()
        with domain.active():
            Balance().total(objective(sample, weights).terms, weights, settings.loss).backward()
        optimiser.clip_gradient()
        optimiser.step(learning_rate=0.0)

    return job


def convolutions_alone(model: FireNet, domain: Domain, directly: bool = False) -> Callable[[], object]:
    """The network's 3×3×3 convolutions, on inputs that are already laid out: as a step does them, or by `conv3d`."""
    unet, levels = model.unet, domain.convolutions
    layers: list[tuple[HaloConvolution, nn.Conv3d]] = [(domain.convolve, unet.first_layer)]
    for stages in (unet.encoder, unet.decoder):
        for convolve, stage in zip(levels, stages, strict=False):
            layers += [(convolve, module) for module in stage.modules() if isinstance(module, nn.Conv3d)]
    inputs: dict[tuple[HaloConvolution, int], Tensor] = {}
    for convolve, layer in layers:
        shape = len(convolve.backend.layout()), layer.in_channels
        inputs[convolve, layer.in_channels] = torch.randn(shape, device=domain.device, dtype=convolve.dtype)
    calls = []
    for convolve, layer in layers:
        backend = cast(DenseBackend, convolve.backend)
        weight, bias = (parameter.detach().to(convolve.dtype) for parameter in layer.parameters())
        rows = inputs[convolve, layer.in_channels]
        if directly or not (portions := backend.portions()):
            calls.append(partial(backend.boxes.convolve_directly if directly else backend.convolve, rows, weight, bias))
        else:
            calls += [partial(portion.convolve, rows[portion.rows], weight, bias) for portion in portions]

    def job() -> None:
        with torch.no_grad(), domain.active():
            for call in calls:
                call()

    return job
