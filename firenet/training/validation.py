"""Free rollouts of whole scenes during training, and the score by which the best weights are kept."""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import chain, takewhile
from pathlib import Path

import torch

from firenet.data import Domain, Runtime
from firenet.data.windows import SceneFile
from firenet.evaluation.measurements import Measurements, amounts, measure, measure_frames, ratios
from firenet.losses.targets import Targets
from firenet.model import FireNet, Simulator, load_model, run_freely
from firenet.model.checkpoint import Weights
from firenet.scene import Scene, SceneLike, open_scene
from firenet.training.hidden_faces import HiddenFaces

Ratios = dict[str, float | None]

NEGLIGIBLE = {
    "heat_released": 10e3,  # kJ
    "heat_last": 10e3,  # kJ
    "house_dose": 1e3,  # kJ
    "time_above": 10.0,  # m²·s
    "hot_volume_4m": 64.0,  # m³·s: one cell for a second
    "plume_liveliness": 0.05,  # m/s
}
"""The amounts that are scored, by the start of their names, and the size under which each hardly matters."""
WORST_DISTANCE = 10.0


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
