"""Measuring the sizes by which a model scales its fields, on training scenes alone."""

from collections.abc import Iterable, Sequence

import torch

from firenet.data import Domain, Runtime, State
from firenet.data.ranges import TrainedRanges
from firenet.data.windows import find_scenes, require_fields
from firenet.losses.context import LossContext, LossOptions
from firenet.losses.pointwise import gas_errors, wall_errors
from firenet.losses.targets import Targets, probe_frames
from firenet.model import FireNet
from firenet.scene import Scene, SceneLike

SMALLEST_SIZE = 0.02
"""For a field that hardly moves in the training scenes."""
SCALING_SCENES = 4


def is_scaled(model: FireNet) -> bool:
    return bool((model.gas_scaling.value_size != 1).any())


@torch.no_grad()
def fit_scaling(model: FireNet, scenes: Iterable[Targets], options: LossOptions) -> None:
    """Each field's rms value and rms change in a step, weighted toward the fire as the loss is."""
    sums: dict[tuple[str, str], torch.Tensor] = {}
    for targets in scenes:
        context, ambient = LossContext(model, targets, options), targets.domain.ambient(model.fields)
        undisturbed = State(ambient.gas, torch.cat([ambient.wall, ambient.memory], dim=1), model.fields)
        for frame in probe_frames(len(targets.scene)):
            state = targets.state(frame)
            for size, other in (("value_size", undisturbed), ("change_size", targets.state(frame - 1))):
                for group, errors in (("gas", gas_errors), ("wall", wall_errors)):
                    error, weights = errors(state, other, context)
                    totals = torch.stack([(error.square() * weights).sum(0), weights.expand_as(error).sum(0)])
                    sums[group, size] = sums.get((group, size), 0) + totals
    for (group, size), (squares, weight) in sums.items():
        rms = torch.where(weight > 0, (squares / weight).sqrt(), 1.0)
        getattr(getattr(model, f"{group}_scaling"), size).copy_(rms.clamp(min=SMALLEST_SIZE))


def fit_to_scenes(model: FireNet, scenes: SceneLike | Sequence[SceneLike]) -> None:
    """Prepare a model for a training loop of your own, as `train` would.

    It records the scenes' ranges, against which predictions are checked. A new model also gets its fields' sizes.
    """
    paths, runtime = find_scenes(scenes), Runtime(device=str(next(model.parameters()).device))
    for path in paths:
        with Scene(path) as scene:
            require_fields(scene, model.fields)
            model.trained_ranges = TrainedRanges.joined([model.trained_ranges, TrainedRanges.of_scene(scene)])
    if not is_scaled(model):
        probed = map(Scene, paths[:: -(-len(paths) // SCALING_SCENES)])
        fit_scaling(model, (Targets(s, Domain(s.scenario, runtime), model.fields) for s in probed), LossOptions())
