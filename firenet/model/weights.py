"""Weights on disk: safetensors with the model's settings as JSON, so that loading runs no code."""

import json
import os
import textwrap
import zlib
from collections.abc import Mapping, Sequence
from copy import deepcopy
from functools import reduce
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from pydantic import TypeAdapter, ValidationError
from torch import Tensor

from firenet.errors import FireNetError
from firenet.files import DATA, atomic_path, readable
from firenet.model.coverage import Coverage, joined
from firenet.model.settings import ModelSettings
from firenet.model.step import FireNet

FORMAT = "firenet-checkpoint"
FORMAT_VERSION = 2
_MODEL = "model/"

Weights = FireNet | Path | str


def shipped_weights() -> dict[str, Path]:
    return {path.stem: path for path in DATA.glob("*.safetensors")}


def _checksum(tensors: Mapping[str, Tensor]) -> str:
    """safetensors has none, and a flipped bit in a weight would go unnoticed."""
    return str(reduce(lambda crc, name: zlib.crc32(tensors[name].numpy().tobytes(), crc), sorted(tensors), 0))


def save_checkpoint(
    path: Path | str,
    model: FireNet,
    tensors: Mapping[str, Tensor] | None = None,
    notes: Mapping[str, Any] | None = None,
    overwrite: bool = False,
) -> None:
    """Write the model, with any further tensors and JSON values that its trainer wants back."""
    everything = {_MODEL + name: tensor for name, tensor in model.state_dict().items()} | dict(tensors or {})
    everything = {name: tensor.cpu().contiguous() for name, tensor in everything.items()}
    metadata = {
        "format": FORMAT,
        "format_version": str(FORMAT_VERSION),
        "model": model.settings.model_dump_json(),
        "coverage": json.dumps(model.coverage),
        "notes": json.dumps(notes or {}),
        "crc32": _checksum(everything),
    }
    contents = safetensors.torch.save(everything, metadata)
    with atomic_path(path, overwrite) as scratch, scratch.open("wb") as file:
        file.write(contents)
        file.flush()
        os.fsync(file.fileno())  # it replaces the only other copy, so it must survive the loss of the machine


def weights_path(name: Path | str) -> Path:
    """A file's path, the best weights in a training run's folder, or the weights shipped under the name."""
    path = Path(name)
    for candidate in (path, path / "best.safetensors", path / "last.safetensors", shipped_weights().get(str(name))):
        if candidate and candidate.is_file():
            return readable(candidate)
    shipped = "".join(f", or the name {name}" for name in shipped_weights())
    raise FireNetError(f"{path}: no such weights. Give a .safetensors file or a folder of `firenet train`{shipped}.")


def load_checkpoint(name: Path | str) -> tuple[FireNet, dict[str, Tensor], dict[str, Any]]:
    """The model, on the CPU, and the further tensors and values that were saved with it."""
    path = weights_path(name)
    try:
        with safetensors.safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            if metadata.get("format") != FORMAT:
                raise FireNetError(f"{path} is not a FireNet checkpoint. Make one with `firenet train`.")
            if (version := int(metadata["format_version"])) > FORMAT_VERSION:
                raise FireNetError(
                    f"{path} has checkpoint format {version}, and this FireNet reads up to {FORMAT_VERSION}. "
                    "Upgrade FireNet."
                )
            tensors = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118 (not a dict)
        if _checksum(tensors) != metadata["crc32"]:
            raise ValueError("its values do not match their checksum")
        settings = ModelSettings.model_validate_json(metadata["model"])
        model = FireNet(settings.model_copy(update={"clean_inputs": False}) if version == 1 else settings)
        model.load_state_dict({key.removeprefix(_MODEL): tensors.pop(key) for key in list(tensors) if _MODEL in key})
        model.coverage = TypeAdapter(Coverage).validate_json(metadata["coverage"])
        return model, tensors, json.loads(metadata["notes"])
    except (
        safetensors.SafetensorError,
        ValidationError,
        OSError,
        KeyError,
        TypeError,
        ValueError,
        RuntimeError,
    ) as error:
        cause = textwrap.shorten(str(error), 160)
        raise FireNetError(
            f"{path} is damaged or is not a checkpoint ({cause}). Restore a copy, or train again."
        ) from error


def load_model(weights: Weights, device: torch.device | None = None) -> FireNet:
    """A model that is given stays where it is: for another device it is copied."""
    model = weights if isinstance(weights, FireNet) else load_checkpoint(weights)[0]
    return model if device in (None, next(model.parameters()).device) else deepcopy(model).to(device)


def average_models(weights: Sequence[Weights]) -> FireNet:
    """The mean of late checkpoints of one run, which evens out how their rollouts jump from one to the next."""
    models = [load_model(each) for each in weights]
    if len({model.settings for model in models}) != 1:
        raise FireNetError("Only models with the same settings can be averaged. Give checkpoints of one run.")
    mean, states = FireNet(models[0].settings), [model.state_dict() for model in models]
    mean.load_state_dict({name: sum(state[name].cpu() for state in states) / len(states) for name in states[0]})
    mean.coverage = joined(model.coverage for model in models)
    return mean
