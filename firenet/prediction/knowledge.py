"""What a set of weights knows: describing it, and recording it for weights that lack the record."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from firenet.data.ranges import TrainedRanges
from firenet.data.windows import find_scenes
from firenet.files import claim_output
from firenet.model import save_checkpoint
from firenet.model.checkpoint import model_of, read_checkpoint, tensors_checksum
from firenet.scene import Scene, SceneLike


def describe_weights(weights: Path | str) -> dict[str, Any]:
    """What `firenet info` shows of a checkpoint. Its network need not be registered."""
    checkpoint = read_checkpoint(weights)
    description = checkpoint.description.model_dump(mode="json")
    return {
        "path": str(checkpoint.path),
        "format_version": checkpoint.format_version,
        "checksum": tensors_checksum(checkpoint.weights),
        "values": sum(tensor.numel() for tensor in checkpoint.weights.values()),
        "updates": checkpoint.notes.get("update"),
        **{key: description[key] for key in ("model", "own_modules", "channels")},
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
