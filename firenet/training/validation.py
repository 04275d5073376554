"""Free rollouts of whole scenes during training, and the score by which the best weights are kept."""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import chain, takewhile
from pathlib import Path

import torch

from firenet.evaluation.measurements import Measurements, measure, measure_frames, ratios
from firenet.fields import GAS, GAS_FIELDS
from firenet.model import Domain, FireNet, Runtime, Simulator, load_model
from firenet.model.weights import Weights
from firenet.scene import Scene, SceneLike, open_scene
from firenet.training.hidden_faces import HiddenFaces
from firenet.training.losses.settings import DeadZones
from firenet.training.truth import Truth

Ratios = dict[str, float | None]

SCORED = ("heat_released", "heat_last", "house_dose", "time_above", "hot_volume_4m", "plume_liveliness")
WORST_DISTANCE = 10.0


def score(found: Mapping[str, float | None]) -> float:
    """The mean |ln ratio| of the heat, house and plume figures: 0 is FDS itself, and 0.1 about 10% off."""
    distances = [
        min(abs(math.log(ratio)), WORST_DISTANCE) if 0 < ratio < math.inf else WORST_DISTANCE
        for name, ratio in found.items()
        if name.startswith(SCORED) and ratio is not None
    ]
    return sum(distances) / max(len(distances), 1)


@torch.no_grad()
def one_step_errors(
    weights: Weights, scene: SceneLike, runtime: Runtime | None = None, every: int = 1
) -> dict[str, float]:
    """Each gas field's rms error after one step from FDS's state, over that of "no change". Below 1 is better."""
    scene = open_scene(scene)
    domain = Domain(scene.scenario, runtime)
    model, squares = load_model(weights, domain.device), torch.zeros(2, len(GAS_FIELDS), device=domain.device)
    truth = Truth(scene, domain, (), DeadZones())
    hidden_faces = HiddenFaces(model, truth, refresh_windows=len(scene))
    for frame in range(0, len(scene) - 1, every):
        with domain.active():
            start, true = hidden_faces.filled(truth.state(frame), frame), truth.state(frame + 1)
            predicted = model(start, domain.forcing.between(scene.times[frame : frame + 2])[0], domain)
        squares += ((torch.stack([predicted.gas, start.gas]) - true.gas) * domain.is_gas).square().sum(1)
    return dict(zip(GAS, (squares[0] / squares[1]).sqrt().tolist(), strict=True))


class Validation:
    def __init__(self, scenes: Sequence[Path], domain_of: Callable[[Scene], Domain]) -> None:
        self._scenes, self._domain_of = scenes, domain_of
        self._truths: dict[Path, Measurements] = {}

    def __call__(self, model: FireNet, interrupted: Callable[[], bool] = lambda: False) -> dict[str, Ratios]:
        """Each scene's ratios to FDS and its score. They mean nothing once `interrupted` has turned true."""
        results = {}
        for path in takewhile(lambda _: not interrupted(), self._scenes):
            with Scene(path) as scene:
                if path not in self._truths:
                    self._truths[path] = measure(scene)
                start = scene.frame(0)
                frames = Simulator(model, self._domain_of(scene)).run(len(scene) - 1, start, float(scene.times[0]))
                wanted = chain([next(frames)], takewhile(lambda _: not interrupted(), frames))
                found = ratios(measure_frames(scene.scenario, wanted), self._truths[path])
            results[str(path)] = found | {"score": score(found)}
        return results
