"""The few scenes that are ready on the device, with the next one being prepared in the background."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from firenet.grid.cache import cached_tables
from firenet.model import Domain, FireNet
from firenet.model.domain import wind_symmetry
from firenet.scene import Scene
from firenet.training.objective import Objective
from firenet.training.settings import TrainSettings
from firenet.training.split import Split
from firenet.training.truth import Survey, Truth


class Residents:
    def __init__(self, model: FireNet, split: Split, settings: TrainSettings) -> None:
        self._model, self._split, self._settings = model, split, settings.on_this_device()
        self._ready: dict[int, Future[Objective]] = {}
        self._surveys: dict[int, Survey] = {}
        self._background = ThreadPoolExecutor(1)
        revisited = len(split.training) > settings.data.resident_scenes
        self._cache = settings.data.table_cache or (Path(settings.output) / "tables" if revisited else None)

    def domain(self, scene: Scene) -> Domain:
        for number, ready in list(self._ready.items()):
            if self._split.training[number] == scene.path and ready.done():
                return ready.result().domain
        scenario, tables = scene.scenario, None
        if self._cache:
            tables = cached_tables(scenario.grid, scenario.faces, wind_symmetry(scenario), Path(self._cache))
        return Domain(scenario, self._settings, tables)

    def _prepare(self, number: int) -> Objective:
        scene = Scene(path := self._split.training[number])
        zones = self._settings.loss.dead_zones
        truth = Truth(scene, self.domain(scene), self._split.twins[path], zones, self._surveys.get(number))
        self._surveys[number] = truth.survey
        return Objective(self._model, truth, self._settings)

    def keep(self, scenes: Sequence[int]) -> None:
        """Drop all other scenes, and start on those of these that are not ready."""
        self._ready = {
            n: self._ready.get(n) or self._background.submit(self._prepare, n) for n in dict.fromkeys(scenes)
        }

    def __getitem__(self, number: int) -> Objective:
        return self._ready[number].result()

    def close(self) -> None:
        self._background.shutdown(cancel_futures=True)
