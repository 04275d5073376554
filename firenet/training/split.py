"""Which scenes are trained on, and which are held out."""

from collections.abc import Iterable
from dataclasses import astuple
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np

from firenet.data.ranges import TrainedRanges
from firenet.data.windows import SceneFile, find_scenes
from firenet.errors import FireNetError
from firenet.fds import differing_parameters
from firenet.fields import CORE, FieldSet
from firenet.scene import Scenario, Scene
from firenet.training.settings import TrainSettings


class Split(NamedTuple):
    """A run's scenes, and what one look at each of them shows."""

    training: list[Path]
    held_out: list[Path]
    twins: dict[Path, list[Path]]
    """By the training scene that they repeat."""
    files: dict[Path, SceneFile]
    """Of all of them."""
    fields: dict[Path, FieldSet]
    """Of all that have gas."""
    ranges: TrainedRanges
    """Of the training scenes."""
    unseen_differences: list[str]
    """Ways in which the training runs differ that the network cannot see."""
    largest: Scenario

    @property
    def validation(self) -> list[Path]:
        return self.held_out or self.training[:1]

    def common_fields(self, extra: tuple[str, ...] | None) -> FieldSet:
        """The core fields and the `extra` ones, or by default all that every scene holds."""
        first = self.fields[self.training[0]].by_name
        common = [name for name in first if all(name in own.by_name for own in self.fields.values())]
        self.require_fields(extra or ())
        return FieldSet.of(first[name] for name in common if extra is None or name in (*extra, *CORE.by_name))

    def require_fields(self, names: Iterable[str]) -> None:
        for name, (path, own) in product(names, self.fields.items()):
            if name not in own.by_name:
                raise FireNetError(
                    f"{path} lacks the field {name}. Import a run that wrote it, or leave the scene out."
                )


def _same_input(one: Scenario, other: Scenario) -> bool:
    parts = [
        (s.grid.blocks, s.wind, s.surfaces, s.ambient_c, [source.law for source in s.sources]) for s in (one, other)
    ]
    arrays = (
        [
            s.grid.cell_kind,
            s.faces.surface,
            *(a for v in (s.vegetation, *(x.strength for x in s.sources)) for a in astuple(v)),
        ]
        for s in (one, other)
    )
    return parts[0] == parts[1] and all(map(np.array_equal, *arrays))


def split_scenes(settings: TrainSettings) -> Split:
    """Opens every scene once, so that a bad one stops the run now and not hours into it."""
    held_out, twins = find_scenes(settings.validation_scenes), find_scenes(settings.twins)
    training = [path for path in find_scenes(settings.scenes) if path not in held_out]
    if settings.validation_share:
        count = max(1, round(settings.validation_share * len(training)))
        held_out += [
            training[i] for i in sorted(np.random.default_rng(settings.seed).permutation(len(training))[:count])
        ]
        training = [path for path in training if path not in held_out]
    if not training:
        raise FireNetError("Every scene is held out, and none is left to train on. Add scenes, or hold out fewer.")
    files, fields, ranges, twins_of, twin_inputs = {}, {}, {}, {}, {}
    largest = None
    for path in (*twins, *training, *held_out):
        with Scene(path) as scene:
            files[path], ranges[path], scenario = SceneFile.of(scene), TrainedRanges.of_scene(scene), scene.scenario
            if scene.has_gas:
                fields[path] = scene.fields
            if path in twins and path not in twin_inputs:
                twin_inputs[path] = scenario
                continue
            scene.require_gas()
            if len(scene) < 2:
                raise FireNetError(f"{path} has a single frame, and so no step to learn. Leave it out.")
            twins_of[path] = [t for t, given in twin_inputs.items() if t != path and _same_input(given, scenario)]
            largest = max(largest or scenario, scenario, key=lambda own: own.grid.corner_count)
    if strays := set(twins).difference(*twins_of.values()):
        raise FireNetError(f"{min(strays)} is not a rerun of any of the scenes. Remove it from twins.")
    differences = differing_parameters({path.name: ranges[path].parameters for path in training})
    trained = TrainedRanges.joined(ranges[path] for path in training)
    assert largest
    return Split(training, held_out, twins_of, files, fields, trained, differences, largest)
