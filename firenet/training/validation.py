"""Free rollouts of whole scenes during training, and the score by which the best weights are kept."""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import chain, takewhile
from pathlib import Path

from firenet.evaluation.measurements import Measurements, measure, measure_frames, ratios
from firenet.fields import FIELDS
from firenet.model import Domain, FireNet, Simulator
from firenet.scene import Scene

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
                start = {name: scene.read(name, 0) for name in FIELDS}
                frames = Simulator(model, self._domain_of(scene)).run(len(scene) - 1, start, float(scene.times[0]))
                wanted = chain([next(frames)], takewhile(lambda _: not interrupted(), frames))
                found = ratios(measure_frames(scene.scenario, wanted), self._truths[path])
            results[str(path)] = found | {"score": score(found)}
        return results
