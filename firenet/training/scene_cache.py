"""The few scenes that are ready on the device, with the next one being prepared in the background."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from firenet.data import Domain
from firenet.data.member import Member, wind_symmetry
from firenet.grid.cache import cached_tables
from firenet.losses.targets import Statistics, Targets
from firenet.model import FireNet
from firenet.model.graphs import GraphPool
from firenet.scene import Scene
from firenet.training.objective import Objective
from firenet.training.settings import TrainSettings
from firenet.training.split import Split


class SceneCache:
    """Gives each training scene's `Objective`, by its number in the split."""

    def __init__(self, model: FireNet, split: Split, settings: TrainSettings, revisited: bool) -> None:
        self._model, self._split, self._settings = model, split, settings.on_this_device()
        self._ready: dict[int, Future[Objective]] = {}
        self._statistics: dict[int, Statistics] = {}
        self._background, self._graph_pool = ThreadPoolExecutor(1), GraphPool()
        self._tables = settings.data.table_cache or (Path(settings.output) / "tables" if revisited else None)

    def domain(self, scene: Scene) -> Domain:
        for number, ready in list(self._ready.items()):
            if self._split.training[number] == scene.path and ready.done():
                return ready.result().domain
        scenario = scene.scenario
        if not self._tables:
            return Domain(scenario, self._settings)
        tables = cached_tables(scenario.grid, scenario.faces, symmetry := wind_symmetry(scenario), Path(self._tables))
        return Domain(Member(scenario, symmetry, tables), self._settings)

    def _prepare(self, number: int) -> Objective:
        path, model, zones = self._split.training[number], self._model, self._settings.loss.dead_zones
        scene, *twins = (self._split.files[own].open() for own in (path, *self._split.twins[path]))
        targets = Targets(scene, self.domain(scene), model.fields, twins, zones, self._statistics.get(number))
        targets.domain.levels(model.settings.levels)
        self._statistics[number] = targets.statistics
        return Objective(model, targets, self._settings, self._graph_pool)

    def keep(self, scenes: Sequence[int]) -> None:
        """Drop all other scenes, and start on those of these that are not ready."""
        self._ready = {
            n: self._ready.get(n) or self._background.submit(self._prepare, n) for n in dict.fromkeys(scenes)
        }

    def __getitem__(self, number: int) -> Objective:
        return self._ready[number].result()

    def close(self) -> None:
        self._background.shutdown(cancel_futures=True)
