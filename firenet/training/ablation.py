"""Training the same recipe with some settings varied, over seeds, into one table."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from firenet.data import Domain
from firenet.errors import FireNetError
from firenet.files import atomic_path
from firenet.model import ACTIVATIONS, NETWORKS, NORMS, load_model
from firenet.training.config import load_settings
from firenet.training.loop import TrainResult, train
from firenet.training.run_folder import RunFolder
from firenet.training.settings import TrainSettings
from firenet.training.split import split_scenes
from firenet.training.validation import Validation

Row = dict[str, Any]


def _folder_name(changes: Mapping[str, Any]) -> str:
    """Readable, and with a hash where characters had to go, so that no two arms share a folder."""
    text = ",".join(f"{key}={value}" for key, value in changes.items())
    safe = re.sub(r"[^\w.,=-]+", "_", text)[:100]
    return safe if safe == text else f"{safe}-{hashlib.sha256(text.encode()).hexdigest()[:8]}"


def _scores(result: TrainResult) -> Row:
    """The validation rollouts' metrics for the run's weights, as means over the scenes."""
    settings, path = result.settings, RunFolder(result.settings.output).validation
    if not path.exists():  # the run was not validated while it trained
        split = split_scenes(settings)
        validation = Validation([split.files[p] for p in split.validation], lambda s: Domain(s.scenario, settings))
        with atomic_path(path) as scratch:
            scratch.write_text(json.dumps(validation(load_model(result.weights)), indent=2))
    found = json.loads(path.read_text()).values()
    known = {name: [v for scene in found if (v := scene.get(name)) is not None] for scene in found for name in scene}
    return {name: float(np.mean(values)) if values else None for name, values in known.items()}


def ablate(
    config: TrainSettings | Path | str,
    vary: Mapping[str, Sequence[Any]] | Sequence[Mapping[str, Any]],
    output: Path | str,
    seeds: Sequence[int] = (0, 1),
    overrides: Sequence[str] | Mapping[str, Any] = (),
) -> list[Row]:
    """Train every arm with every seed, and return a row for each: its settings, cost and rollout metrics.

    `vary` gives the values of each dotted setting, and all combinations are run; or it lists the arms, each as its
    changes. Finished runs are kept and a stopped one resumes, so the same call can simply be made again. The rows are
    also written to `table.json` in `output`.
    """
    base = load_settings(config, overrides)
    if isinstance(vary, Mapping):
        if lone := [key for key, values in vary.items() if isinstance(values, str) or not isinstance(values, Sequence)]:
            raise FireNetError(f"{lone[0]} has nothing to vary. Give a list of its values.")
        vary = [dict(zip(vary, values, strict=True)) for values in product(*vary.values())]
    arms = [{**arm, "seed": seed} for seed in seeds for arm in vary]
    runs = [load_settings(base, arm | {"output": Path(output) / _folder_name(arm)}) for arm in arms]
    for settings in runs:
        settings.chosen_precision()  # a missing backend or part stops the study now, not when its turn comes
        _ = NETWORKS[settings.model.network], NORMS[settings.model.norm], ACTIVATIONS[settings.model.activation]
    rows = []
    for arm, settings in zip(arms, runs, strict=True):
        result = train(settings)
        if not result.finished:
            raise FireNetError(f"Stopped and saved in {settings.output}. Make the same call to go on.")
        progress = result.progress
        cost = {"updates": progress.update, "seconds": progress.seconds, "skipped": sum(progress.skipped.values())}
        rows.append(arm | cost | _scores(result) | {"weights": str(result.weights)})
        with atomic_path(Path(output) / "table.json", overwrite=True) as scratch:
            scratch.write_text(json.dumps(rows, indent=2, default=str))
    return rows
