"""Free rollouts of whole scenes during training, and the score by which the best weights are kept."""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import chain, takewhile
from pathlib import Path
from statistics import fmean

import torch

from firenet.data import Domain, Runtime
from firenet.data.windows import SceneFile
from firenet.evaluation.measurements import Measurements, amounts, measure, measure_frames, ratios
from firenet.losses.targets import Targets
from firenet.model import FireNet, Simulator, load_model, run_freely
from firenet.model.checkpoint import Weights
from firenet.physics import NEGLIGIBLE
from firenet.scene import Scene, SceneLike, open_scene
from firenet.training.hidden_faces import HiddenFaces
from firenet.training.settings import TrainSettings
from firenet.training.split import Split

Ratios = dict[str, float | None]

WORST_DISTANCE = 10.0
LARGEST_SHARE, MOST_VALIDATIONS = 0.1, 20
"""Of a run's time, and in a run, unless `validate_every` is given."""
VALIDATION_WORK = 2.0
"""A step that is also measured, against a bare one."""


def score(predicted: Mapping[str, float], true: Mapping[str, float]) -> float:
    """The mean distance between the model's `amounts` and FDS's: 0 is FDS itself, and 0.1 about 10% off.

    It is |ln ratio| for large amounts, and turns linear below the negligible size. So a false fire costs as much as a
    missed one, and a miss of next to nothing costs next to nothing.
    """
    distances = [
        abs(math.asinh(predicted[name] / size) - math.asinh(true[name] / size))
        for name in true
        for start, size in NEGLIGIBLE.items()
        if name.startswith(start)
    ]
    return sum(distance if distance < WORST_DISTANCE else WORST_DISTANCE for distance in distances) / len(distances)


def summary(results: Mapping[str, Ratios]) -> Ratios:
    """Over the scenes: the mean score, and the mean factor by which the dose is off, where FDS gives a dose."""
    doses = [ratio for found in results.values() if (ratio := found.get("house_dose_ratio")) is not None]
    misses = [min(abs(math.log(ratio)), WORST_DISTANCE) if ratio > 0 else WORST_DISTANCE for ratio in doses]
    return {
        "score": fmean(found["score"] or 0.0 for found in results.values()),
        "dose_factor": math.exp(fmean(misses)) if misses else None,
    }


def validation_interval(settings: TrainSettings, split: Split, windows: int, ranks: int) -> int:
    """Updates from one validation to the next, or 0 for none at all. The last update is always one."""
    curriculum = settings.curriculum
    if settings.validate_every is not None:
        at_the_end = curriculum.updates if split.held_out or settings.initial_weights else 0
        return curriculum.scaled(settings.validate_every) if settings.validate_every else at_the_end
    training = curriculum.work_left() * windows / ranks * fmean(split.files[path].corners for path in split.training)
    sizes = [split.files[path].frames * split.files[path].corners for path in split.validation]
    each = VALIDATION_WORK * max(sum(sizes[rank::ranks]) for rank in range(ranks))
    count = int(LARGEST_SHARE * training / each) - 1  # the first also measures FDS, or scores the initial weights
    return math.ceil(curriculum.updates / max(1, min(count, MOST_VALIDATIONS)))


def one_step_errors(
    weights: Weights, scene: SceneLike, runtime: Runtime | None = None, every: int = 1
) -> dict[str, float]:
    """Each gas field's rms error after one step from FDS's state, over that of "no change". Below 1 is better."""
    scene = open_scene(scene)
    domain = Domain(scene.scenario, runtime)
    model = load_model(weights, domain.device)
    targets, squares = Targets(scene, domain, model.fields), torch.zeros(2, len(model.fields.gas), device=domain.device)
    hidden_faces = HiddenFaces(model, targets, refresh_windows=len(scene))
    for frame in range(0, len(scene) - 1, every):
        start, true = hidden_faces.filled(targets.state(frame), frame), targets.state(frame + 1)
        (predicted,) = run_freely(model, start, domain.forcing.between(scene.times[frame : frame + 2]), domain)
        squares += ((torch.stack([predicted.gas, start.gas]) - true.gas) * domain.is_gas).square().sum(1)
    return dict(zip(true.gas_fields, (squares[0] / squares[1]).sqrt().tolist(), strict=True))


class Validation:
    """Rolls a model out on some scenes. FDS's side is measured once."""

    def __init__(self, scenes: Sequence[SceneFile], domain_of: Callable[[Scene], Domain]) -> None:
        self._scenes, self._domain_of = scenes, domain_of
        self._true: dict[Path, Measurements] = {}

    def __call__(self, model: FireNet, interrupted: Callable[[], bool] = lambda: False) -> dict[str, Ratios]:
        """Each scene's ratios to FDS and its score. They mean nothing once `interrupted` has turned true."""
        results = {}
        for file in takewhile(lambda _: not interrupted(), self._scenes):
            scene = file.open()
            true = self._true[file.path] = self._true.get(file.path) or measure(scene)
            frames = Simulator(model, self._domain_of(scene)).run(len(scene) - 1, scene.frame(0), float(scene.times[0]))
            ours = measure_frames(scene.scenario, chain([next(frames)], takewhile(lambda _: not interrupted(), frames)))
            results[str(file.path)] = ratios(ours, true) | {
                "score": score(*(amounts(r, len(ours)) for r in (ours, true)))
            }
        return results
