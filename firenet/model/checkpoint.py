"""Weights on disk: safetensors with a description of the model as JSON, so that loading runs no code."""

import hashlib
import json
import os
import re
import textwrap
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple

import safetensors
import safetensors.torch
import torch
from torch import Tensor, nn

from firenet.data.calibration import Calibration
from firenet.data.ranges import TrainedRanges
from firenet.errors import FireNetError
from firenet.fields import CORE, Field, FieldSet
from firenet.files import DATA, atomic_path, missing, readable
from firenet.model.encoder import face_channels, node_channels
from firenet.model.layers import ACTIVATIONS, NORMS
from firenet.model.settings import ModelSettings
from firenet.model.step import NETWORKS, FireNet
from firenet.records import Record

FORMAT = "firenet-checkpoint"
FORMAT_VERSION = 3
OLDEST_FORMAT = 2
_MODEL = "model/"
_NAMES_IN_FORMAT_2 = {
    r"/unet\.": "/network.",
    r"\.kernel\.": ".conv.",
    r"\.(open|ground)_fill": r".conv.\1_padding",
    r"\.from_4m\.": ".from_levels.0.",
    r"\.from_16m\.": ".from_levels.1.",
    r"\.knee$": ".scale",
    r"^relay/": "replay/",
}

Weights = FireNet | Path | str


class Description(Record):
    """What a checkpoint says of its model. It can be read without building the model."""

    model: ModelSettings
    channels: dict[str, tuple[str, ...]]
    """The names of the inputs on the nodes and on the faces, and of the two heads' outputs."""
    added_fields: tuple[Field, ...] = ()
    """Those beyond the core ones, in full, so that the checkpoint does not depend on the table of fields."""
    own_modules: tuple[str, ...] = ()
    """Where the model differs from what its settings build."""
    trained_ranges: TrainedRanges = TrainedRanges()
    calibration: Calibration | None = None

    @property
    def fields(self) -> FieldSet:
        known = CORE.by_name | {field.name: field for field in self.added_fields}
        return FieldSet.of(known[name] for name in self.channels["gas_outputs"] + self.channels["wall_outputs"])


class Checkpoint(NamedTuple):
    """A file's contents, in the present format."""

    path: Path
    format_version: int
    description: Description
    weights: dict[str, Tensor]
    tensors: dict[str, Tensor]
    notes: dict[str, Any]
    """`tensors` and `notes` are what a trainer saved beside the model."""


def channels_of(fields: FieldSet) -> dict[str, tuple[str, ...]]:
    return {
        "node_inputs": node_channels(fields),
        "face_inputs": face_channels(fields),
        "gas_outputs": tuple(field.name for field in fields.gas),
        "wall_outputs": tuple(field.name for field in fields.wall),
    }


def _built(settings: ModelSettings, fields: FieldSet) -> FireNet:
    with torch.random.fork_rng(devices=[]):  # loading and saving leave the caller's random numbers alone
        return FireNet(settings, fields)


def _own_modules(model: FireNet) -> tuple[str, ...]:
    """A norm that was swapped by hand can have the very tensors of the one that the settings would build."""

    def kinds(model: nn.Module) -> set[tuple[str, str]]:
        return {
            (name or "model", f"{type(part).__name__}({part.extra_repr()})") for name, part in model.named_modules()
        }

    ours = kinds(model)
    try:
        theirs = kinds(_built(model.settings, model.fields))
    except FireNetError:  # its settings name a part that is not registered
        theirs = set()
    names = {name for name, _ in ours ^ theirs}
    outermost = (name for name in sorted(names) if name.rpartition(".")[0] not in names)
    return tuple(f"{name}: {dict(ours).get(name, 'removed')}" for name in outermost)


def describe_model(model: FireNet) -> Description:
    return Description(
        model=model.settings,
        channels=channels_of(model.fields),
        added_fields=tuple(field for name, field in model.fields.by_name.items() if name not in CORE.by_name),
        own_modules=_own_modules(model),
        trained_ranges=model.trained_ranges,
        calibration=calibration_of(model),
    )


def calibration_of(model: FireNet) -> Calibration | None:
    """None too where the weights have changed since they were calibrated."""
    found = model.calibration
    return found if found and found.weights_checksum == tensors_checksum(model.state_dict()) else None


def shipped_weights() -> dict[str, Path]:
    return {path.stem: path for path in DATA.glob("*.safetensors")}


def _crc32(tensors: Mapping[str, Tensor]) -> int:
    """safetensors has no checksum, and a flipped bit in a weight would go unnoticed."""
    return reduce(lambda crc, name: zlib.crc32(_bytes(tensors[name]), crc), sorted(tensors), 0)


def _bytes(tensor: Tensor) -> bytes:
    return tensor.detach().cpu().contiguous().view(-1).view(torch.uint8).numpy().tobytes()


def tensors_checksum(weights: Mapping[str, Tensor]) -> str:
    """SHA-256 of a model's tensors, in the order of their names. It does not depend on the file that held them."""
    return hashlib.sha256(b"".join(_bytes(weights[name]) for name in sorted(weights))).hexdigest()


def save_checkpoint(
    path: Path | str,
    model: FireNet,
    tensors: Mapping[str, Tensor] | None = None,
    notes: Mapping[str, Any] | None = None,
    overwrite: bool = False,
) -> None:
    """Write the model, with any further tensors and JSON values that its trainer wants back."""
    everything = {_MODEL + name: tensor for name, tensor in model.state_dict().items()} | dict(tensors or {})
    # Copied, since safetensors refuses tied weights.
    everything = {name: t.to("cpu", memory_format=torch.contiguous_format, copy=True) for name, t in everything.items()}
    description = describe_model(model).model_dump_json()
    metadata = {
        "format": FORMAT,
        "format_version": str(FORMAT_VERSION),
        "description": description,
        "notes": json.dumps(notes or {}),
        "crc32": str(zlib.crc32(description.encode(), _crc32(everything))),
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
    if path.is_dir():
        readable(path)
    raise missing(path, "weights", f"Give a .safetensors file or a folder of `firenet train`{shipped}.")


@contextmanager
def _damage_of(path: Path) -> Iterator[None]:
    try:
        yield
    except (safetensors.SafetensorError, OSError, KeyError, TypeError, ValueError, RuntimeError) as error:
        cause = textwrap.shorten(str(error), 160)
        raise FireNetError(
            f"{path} is damaged or is not a checkpoint ({cause}). Restore a copy, or train again."
        ) from error


def _from_format_2(metadata: Mapping[str, str], tensors: Mapping[str, Tensor]) -> tuple[Description, dict[str, Tensor]]:
    """Its trained ranges cover too little of what the network reads to be relied on, and are left out."""
    settings = {name: value for name, value in dict(json.loads(metadata["model"])).items() if name != "clean_inputs"}
    renamed = {
        reduce(lambda name, rule: re.sub(rule[0], rule[1], name), _NAMES_IN_FORMAT_2.items(), name): tensor
        for name, tensor in tensors.items()
    }
    return Description(model=ModelSettings(**settings), channels=channels_of(CORE)), renamed


def read_checkpoint(name: Path | str) -> Checkpoint:
    path = weights_path(name)
    with _damage_of(path):
        with safetensors.safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            if metadata.get("format") != FORMAT:
                raise FireNetError(f"{path} is not a FireNet checkpoint. Make one with `firenet train`.")
            if not OLDEST_FORMAT <= (version := int(metadata["format_version"])) <= FORMAT_VERSION:
                mend = "Upgrade FireNet." if version > FORMAT_VERSION else "Train it again."
                raise FireNetError(
                    f"{path} has checkpoint format {version}, and this FireNet reads {OLDEST_FORMAT} to "
                    f"{FORMAT_VERSION}. {mend}"
                )
            tensors = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118 (not a dict)
        if str(zlib.crc32(metadata.get("description", "").encode(), _crc32(tensors))) != metadata["crc32"]:
            raise ValueError("its values do not match their checksum")
        if version == 2:
            description, tensors = _from_format_2(metadata, tensors)
        else:
            description = Description.model_validate_json(metadata["description"])
        weights = {key.removeprefix(_MODEL): tensors.pop(key) for key in list(tensors) if key.startswith(_MODEL)}
        return Checkpoint(path, version, description, weights, tensors, json.loads(metadata["notes"]))


def _rebuilt(path: Path, description: Description) -> FireNet:
    settings = description.model
    for kind, registry, mend in (
        ("network", NETWORKS, "firenet.register_network"),
        ("norm", NORMS, "firenet.model.NORMS.register"),
        ("activation", ACTIVATIONS, "firenet.model.ACTIVATIONS.register"),
    ):
        if (name := getattr(settings, kind)) not in registry:
            raise FireNetError(
                f"{path} needs the {kind} {name!r}, which is not registered. Call {mend}({name!r}, …) first, or "
                "install the package that provides it."
            )
    if own := textwrap.shorten("; ".join(description.own_modules), 200):
        raise FireNetError(
            f"{path} holds a model that its settings do not build ({own}). Build it as it was trained, and call "
            "load_model(path, into=model). Or register its network."
        )
    return _built(settings, description.fields)


def model_of(checkpoint: Checkpoint, into: FireNet | None = None) -> FireNet:
    """In evaluation mode."""
    path, description = checkpoint.path, checkpoint.description
    with _damage_of(path):
        fields = description.fields
    model = _rebuilt(path, description) if into is None else into
    if into is not None and (into.settings, _own_modules(into)) != (description.model, description.own_modules):
        raise FireNetError(f"{path} holds another model than the one given. Build it with the same settings and parts.")
    if channels_of(model.fields) != description.channels:
        raise FireNetError(
            f"{path} reads or predicts other channels than this model, with the fields {', '.join(fields.by_name)}. "
            "`firenet info` lists them. Load it with the FireNet and the fields that trained it."
        )
    ours, theirs = ({name: t.shape for name, t in own.items()} for own in (model.state_dict(), checkpoint.weights))
    if misfits := sorted({name for name, _ in ours.items() ^ theirs.items()}):
        raise FireNetError(
            f"{path} does not fit the network {description.model.network!r} as it is built here: {misfits[0]} is "
            f"{tuple(theirs.get(misfits[0], ())) or 'missing'} in the file. Use the network's code that trained it."
        )
    model.load_state_dict(checkpoint.weights)
    model.trained_ranges, model.calibration = description.trained_ranges, description.calibration
    return model.eval()


def load_model(weights: Weights, device: torch.device | str | None = None, into: FireNet | None = None) -> FireNet:
    """From a file, a run's folder or a shipped name. A model that is given stays where it is: it is copied to move.

    `into` receives the weights of a model that was put together by hand, which its settings alone cannot build.
    """
    model = weights if isinstance(weights, FireNet) else model_of(read_checkpoint(weights), into)
    stays = device is None or torch.device(device) == next(model.parameters()).device
    return model if stays else deepcopy(model).to(device)


def average_models(weights: Sequence[Weights]) -> FireNet:
    """The mean of late checkpoints of one run, which evens out how their rollouts jump from one to the next."""
    models = [load_model(each) for each in weights]
    if not models or any((model.settings, model.fields) != (models[0].settings, models[0].fields) for model in models):
        raise FireNetError("Only models with the same settings can be averaged. Give checkpoints of one run.")
    mean, states = deepcopy(models[0]).cpu(), [model.state_dict() for model in models]
    mean.load_state_dict({name: sum(state[name].cpu() for state in states) / len(states) for name in states[0]})
    mean.trained_ranges = TrainedRanges.joined(model.trained_ranges for model in models)
    return mean
