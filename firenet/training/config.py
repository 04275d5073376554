"""Reading settings from a YAML file and `key=value` overrides."""

from collections.abc import Mapping, Sequence
from functools import reduce
from pathlib import Path
from typing import Any

import yaml

from firenet.errors import FireNetError
from firenet.files import missing
from firenet.model.checkpoint import read_checkpoint
from firenet.model.settings import SHAPE, SIZES
from firenet.records import Record, setting_names, validated
from firenet.training.settings import TrainSettings

_PACKAGE = Path(__file__).parents[1]
PRESETS = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"
"""A wheel carries the repository's `configs/` inside the package."""
LARGEST_CONFIG_BYTES = 2**20
_GROUPS = {name.rpartition(".")[0] for name in setting_names(TrainSettings)} - {""} | {"model.options"}
_FORMER_NAMES = {
    "curriculum.relay_tolerance": "curriculum.pushforward_tolerance",
    "data.resident_scenes": "data.cached_scenes",
}
_FORMER_PRESETS = ("cabin_refine", "cabin_detail")
_WITHOUT_EFFECT = "model.clean_inputs"
"""Run folders of 0.3.0 list it."""
_IN_EVERY_RUN_FOLDER = {"save_every_s", "give_up_after", "loss.size_decay", "optimiser.final_share"}
_ADDED_LATER = {"loss.mean_heat": 0, "loss.smallest_total_size": 0}
"""A run's folder lists every setting of its time, so where it lacks one of these, the run went without."""


class _Loader(yaml.BaseLoader):
    """Leaves every value as text for its setting to convert, so that `1e-3` is a number and `output=007` a name.

    It refuses a key given twice, which PyYAML would settle silently, and aliases, which can expand without bound.
    """

    def construct_scalar(self, node: Any) -> Any:
        return None if node.style is None and node.value in ("", "~", "null") else super().construct_scalar(node)

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):
            raise yaml.MarkedYAMLError(problem="aliases are not supported", problem_mark=self.peek_event().start_mark)
        return super().compose_node(parent, index)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"{key.value} is given twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def _parse(text: str, source: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        cause = " ".join(str(error).replace('in "<unicode string>",', "at").split())
        raise FireNetError(f"{source} is not valid YAML: {cause}. Correct it and try again.") from error


def _read(config: Path | str) -> dict[str, Any]:
    presets = {path.stem: path for path in PRESETS.glob("*.yaml")}
    path = Path(config) if Path(config).is_file() else presets.get(str(config))
    if path is None and str(config) in _FORMER_PRESETS:
        raise FireNetError(
            f"The preset {config} is gone, since `cabin` is now the whole recipe. To continue a run that used it, "
            "give the config.yaml in the run's folder."
        )
    if path is None:
        raise missing(config, "config", f"Give a YAML file, or one of: {', '.join(sorted(presets))}.")
    if path.stat().st_size > LARGEST_CONFIG_BYTES:
        raise FireNetError(f"{path} is over {LARGEST_CONFIG_BYTES:,} bytes, too large for a config. Give a YAML file.")
    values = _parse(path.read_text("utf-8-sig", errors="replace"), str(path))
    if not isinstance(values, dict):
        raise FireNetError(f"{path} holds no settings. Write them as lines of `key: value`.")
    return values


def _value(key: str, text: str) -> Any:
    """A list or a mapping is YAML. Anything else is taken as typed, so that a path may hold `#`, `*` or `: `."""
    if text.strip()[:1] + text.strip()[-1:] in ("[]", "{}") or text in ("", "null"):
        return _parse(text, f"The value of {key}")
    return text


def parse_overrides(overrides: Sequence[str]) -> dict[str, Any]:
    """`key=value` strings, with dotted keys."""
    if faulty := [override for override in overrides if "=" not in override]:
        raise FireNetError(f"Cannot read the setting {faulty[0]!r}. Write it as key=value, such as backend=sparse.")
    return {key.strip(): _value(key, text) for key, text in (o.split("=", 1) for o in overrides)}


def _flatten(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """By dotted key, so that a later layer changes only the settings that it names."""
    flat = {}
    for key, value in values.items():
        name = f"{prefix}{key}"
        if name == _WITHOUT_EFFECT:
            continue
        if name not in _GROUPS:
            flat[_FORMER_NAMES.get(name, name)] = value
        elif isinstance(value, Mapping | Record | None):
            flat |= _flatten(dict(value or {}), f"{name}.")
        else:
            raise FireNetError(f"{name} is a group of settings, not {value!r}. Set one of them, as {name}.NAME=VALUE.")
    return flat


def _nest(flat: Mapping[str, Any]) -> dict[str, Any]:
    nested: dict[str, Any] = {}
    for dotted, value in flat.items():
        *groups, name = dotted.split(".") if dotted.rpartition(".")[0] in _GROUPS else [dotted]
        reduce(lambda inner, group: inner.setdefault(group, {}), groups, nested)[name] = value
    return nested


def load_settings(
    config: TrainSettings | Path | str = "full", overrides: Sequence[str] | Mapping[str, Any] = ()
) -> TrainSettings:
    """Settings from a YAML file, a preset's name or other settings, with `overrides` on top.

    Where they give `initial_weights` and no network, the model takes the shape of those weights.
    """
    values = _flatten(dict(config) if isinstance(config, TrainSettings) else _read(config))
    if values.keys() >= _IN_EVERY_RUN_FOLDER:
        values = _ADDED_LATER | values
    changes = _flatten(overrides if isinstance(overrides, Mapping) else parse_overrides(overrides))
    if "model.preset" in changes:
        values = {key: value for key, value in values.items() if key.removeprefix("model.") not in SIZES}
    source = "the settings" if isinstance(config, TrainSettings) else str(config)
    settings = validated(TrainSettings, _nest(values := values | changes), source)
    if settings.initial_weights and not values.keys() & {"model.preset", "model.network", "model.widths"}:
        given = read_checkpoint(settings.initial_weights).description.model
        shape = {name: getattr(given, name) for name in ("preset", *SHAPE, "face_width", "pmma_burning")}
        settings = validated(TrainSettings, _nest(_flatten(shape, "model.") | values), source)
    return settings
