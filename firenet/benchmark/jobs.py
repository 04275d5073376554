"""The pieces of work that are timed."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import cast

import numpy as np
import torch
from torch import Tensor

from firenet.backends import HaloConvolution
from firenet.backends.dense import DenseBackend
from firenet.data import Domain
from firenet.data.windows import StoredFrame, read_frames
from firenet.fields import STEP_S
from firenet.losses.balance import Balance
from firenet.losses.targets import Targets
from firenet.model import FireNet, HaloConv, ModelSettings, UNet, run_freely
from firenet.model.graphs import GraphPool
from firenet.model.simulator import MOST_STEPS
from firenet.scene import Scenario, Scene, write_scene
from firenet.training.config import load_settings
from firenet.training.curriculum import Window
from firenet.training.objective import Objective
from firenet.training.optimiser import Optimiser
from firenet.training.schedule import Sample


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
    """A step within a long rollout, always from the same state: random weights would soon overflow."""
    start, forcing = domain.ambient_state(), domain.forcing.steps(1) * MOST_STEPS
    return partial(next, run_freely(model, start, forcing, domain, lambda *_: start))


def training_update(model: FireNet, domain: Domain, scene: Scene, steps: int) -> Callable[[], object]:
    """One window with the specified losses, its backward pass and the step of AdamW."""
    settings = load_settings("spec")
    objective = Objective(model, Targets(scene, domain), settings, GraphPool())
    gas, faces = read_frames(scene, range(steps + 1))
    if domain.device.type == "cuda":
        gas, faces = gas.pin_memory(), faces.pin_memory()  # as the trainer's loader gives them
    sample = Sample(0, 0, Window("short", 0, 0, steps), 0, list(map(StoredFrame, gas, faces)))
    optimiser, weights = Optimiser(model, settings.optimiser), settings.loss.weights

    def job() -> None:
        model.train().zero_grad()
        with domain.active():
            Balance().total(objective(sample, weights).terms, weights, settings.loss).backward()
        optimiser.clip_gradient()
        optimiser.step(learning_rate=0.0)

    return job


def convolutions_alone(model: FireNet, domain: Domain, directly: bool = False) -> Callable[[], object]:
    """The network's 3×3×3 convolutions, on inputs that are already laid out: as a step does them, or by `conv3d`."""
    unet = cast(UNet, model.network)
    levels = [domain.nodes, *(level.cells for level in domain.levels(unet.levels))]
    layers: list[tuple[HaloConvolution, HaloConv]] = [(domain.nodes, unet.first_layer)]
    for stages in (unet.encoder, unet.decoder):
        for convolve, stage in zip(levels, stages, strict=False):
            layers += [(convolve, module) for module in stage.modules() if isinstance(module, HaloConv)]
    inputs: dict[tuple[HaloConvolution, int], Tensor] = {}
    for convolve, layer in layers:
        shape = len(convolve.backend.layout()), layer.in_channels
        inputs[convolve, layer.in_channels] = torch.randn(shape, device=domain.device, dtype=convolve.dtype)
    calls = []
    for convolve, layer in layers:
        backend = cast(DenseBackend, convolve.backend)
        weight, bias = (parameter.detach().to(convolve.dtype) for parameter in (layer.weight, layer.bias))
        rows = inputs[convolve, layer.in_channels]
        if directly or not (chunks := backend.chunks()):
            calls.append(partial(backend.boxes.convolve_directly if directly else backend.convolve, rows, weight, bias))
        else:
            calls += [partial(chunk.convolve, rows[chunk.rows], weight, bias) for chunk in chunks]

    def job() -> None:
        with torch.no_grad(), domain.active():
            for call in calls:
                call()

    return job
