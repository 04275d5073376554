"""Which scenes are trained on, and which are held out."""

import glob
from collections.abc import Sequence
from dataclasses import astuple
from pathlib import Path
from typing import NamedTuple

import numpy as np

from firenet.errors import FireNetError
from firenet.model.coverage import Coverage, coverage_of, joined
from firenet.scene import Scenario, Scene
from firenet.scene.reader import scene_path
from firenet.training.settings import TrainSettings


class Split(NamedTuple):
    training: list[Path]
    frames: list[int]
    """Of each training scene."""
    held_out: list[Path]
    twins: dict[Path, list[Path]]
    """By the training scene that they repeat."""
    coverage: Coverage

    @property
    def validation(self) -> list[Path]:
        return self.held_out or self.training[:1]


def find_scenes(names: Sequence[str]) -> list[Path]:
    paths = []
    for name in names:
        pattern = f"{glob.escape(name)}/*.h5" if Path(name).is_dir() else name
        found = [] if Path(name).is_file() else sorted(glob.glob(pattern, recursive=True))  # noqa: PTH207 (absolute)
        paths += [scene_path(match).resolve() for match in found or [name]]
    return list(dict.fromkeys(paths))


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
    twin_inputs = {path: Scene(path).scenario for path in twins}
    frames, coverages, twins_of = [], [], {}
    for path in training + held_out:
        with Scene(path) as scene:
            scene.require_gas()
            if scene.origin == "prediction":
                raise FireNetError(f"{path} is a prediction, not an FDS run. Move it away, or name the scenes singly.")
            if len(scene) < 2:
                raise FireNetError(f"{path} has a single frame, and so no step to learn. Leave it out.")
            frames.append(len(scene))
            coverages.append(coverage_of(scene.scenario))
            twins_of[path] = [t for t, given in twin_inputs.items() if t != path and _same_input(given, scene.scenario)]
    if strays := set(twins).difference(*twins_of.values()):
        raise FireNetError(f"{min(strays)} is not a rerun of any of the scenes. Remove it from twins.")
    return Split(training, frames[: len(training)], held_out, twins_of, joined(coverages[: len(training)]))
