"""What a set of weights knows: describing it, and recording it for weights that lack the record."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from firenet.data.calibration import SCALES, Calibration
from firenet.data.ranges import TrainedRanges
from firenet.data.windows import find_scenes
from firenet.files import claim_output
from firenet.model import save_checkpoint
from firenet.model.checkpoint import model_of, read_checkpoint, tensors_checksum
from firenet.scene import Scene, SceneLike


def summarise_calibration(calibration: Calibration) -> dict[str, Any]:
    """Each factor is that by which an interval reaches beyond the members' range, where the amount is large."""
    margins = {key: calibration.margin(key, calibration.members) for key in SCALES}
    return {
        "runs": len(calibration.runs),
        "members": calibration.members,
        "seconds": sorted({*calibration.seconds}),
        **{f"factor_on_{key}": None if own is None else round(math.exp(own), 2) for key, own in margins.items()},
    }


def describe_weights(weights: Path | str) -> dict[str, Any]:
    """What `firenet info` shows of a checkpoint. Its network need not be registered."""
    checkpoint = read_checkpoint(weights)
    description, calibration = checkpoint.description.model_dump(mode="json"), checkpoint.description.calibration
    return {
        "path": str(checkpoint.path),
        "format_version": checkpoint.format_version,
        "checksum": tensors_checksum(checkpoint.weights),
        "values": sum(tensor.numel() for tensor in checkpoint.weights.values()),
        "updates": checkpoint.notes.get("update"),
        **{key: description[key] for key in ("model", "own_modules", "channels")},
        "calibration": calibration and summarise_calibration(calibration),
        "trained_ranges": description["trained_ranges"]["spans"],
        "fixed_parameters": description["trained_ranges"]["parameters"],
    }


def record_ranges(
    weights: Path | str, scenes: SceneLike | Sequence[SceneLike], output: Path | str, overwrite: bool = False
) -> Path:
    """Write a copy of the weights that records the ranges of `scenes`, which must be the runs that trained them."""
    checkpoint, paths = read_checkpoint(weights), find_scenes(scenes)
    with claim_output(output, overwrite, [checkpoint.path, *paths]):
        model = model_of(checkpoint)
        model.trained_ranges = TrainedRanges.joined(TrainedRanges.of_scene(Scene(path)) for path in paths)
        save_checkpoint(output, model, overwrite=overwrite)
    return Path(output)
