"""A training run's settings, from a YAML file and `key=value` overrides."""

from collections.abc import Mapping, Sequence
from functools import reduce
from pathlib import Path
from typing import Annotated, Any

import yaml
from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveFloat, PositiveInt

from firenet.errors import FireNetError
from firenet.model import ModelSettings, Runtime
from firenet.model.settings import SIZES
from firenet.records import Record, setting_names, validated
from firenet.training.curriculum import Curriculum
from firenet.training.losses.settings import LossSettings
from firenet.training.optimiser import OptimiserSettings

PRESETS = Path(__file__).parent / "presets"
LARGEST_CONFIG_BYTES = 2**20

Name = Annotated[str, BeforeValidator(lambda value: str(value) if isinstance(value, Path) else value)]
Names = Annotated[tuple[Name, ...], BeforeValidator(lambda value: [value] if isinstance(value, str | Path) else value)]


class DataSettings(Record):
    workers: NonNegativeInt = 4
    """Processes that read windows ahead of the trainer."""
    resident_scenes: PositiveInt = 4
    """How many scenes are held ready on the device, and drawn from, at a time."""
    updates_per_visit: PositiveInt = 100
    """With more scenes than that, one of them is replaced after this many updates."""
    table_cache: Name | None = None
    """A folder for the tables of those scenes. By default `tables` in the run's folder."""
    hidden_refresh: PositiveInt = 100
    """In a run without ground output, the ground's states are worked out anew after this many of its windows."""


class TrainSettings(Runtime):
    scenes: Names = Field(default=("cabin",), min_length=1)
    """Scene files, folders of them, patterns, or the name cabin."""
    validation_scenes: Names = ()
    """Scenes that are held out and rolled out. Without any, the first training scene is rolled out."""
    validation_share: float = Field(default=0.0, ge=0, lt=1)
    """A share of `scenes` to hold out as well, chosen by the seed."""
    twins: Names = ()
    """Reruns of training scenes with another FDS seed, which set those scenes' dead zones."""
    output: Name = "runs/firenet"
    """The run's folder."""
    initial_weights: Name | None = None
    """Weights to fine-tune. They keep their scaling, and `model` must describe them."""
    seed: int = Field(default=0, ge=0, lt=2**63)
    """Decides the first weights, the split and every window."""
    windows_per_update: PositiveInt | None = None
    """Over all ranks together. By default one for each rank."""
    recompute_steps: bool = True
    """Checkpoint at every step: keep only the states of a window, and recompute each step going back."""
    validate_every: NonNegativeInt = 1000
    """Updates between validation rollouts. With 0 there are none, and so no best weights."""
    save_every_s: PositiveFloat = 120.0
    """Seconds between checkpoints."""
    runaway_c: PositiveFloat = 4000.0
    """A window in which the gas gets hotter than this has run away, and is skipped."""
    runaway_heat: PositiveFloat = 10.0
    """So is one whose heat release passes this many times the scene's peak."""
    give_up_after: PositiveInt = 200
    """The run stops with an error after this many skipped updates in a row."""
    model: ModelSettings = ModelSettings()
    curriculum: Curriculum = Curriculum()
    loss: LossSettings = LossSettings()
    optimiser: OptimiserSettings = OptimiserSettings()
    data: DataSettings = DataSettings()


_KNOWN = setting_names(TrainSettings)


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
    if path is None:
        raise FireNetError(f"{config}: no such config. Give a YAML file, or one of: {', '.join(sorted(presets))}.")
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
        if not any(setting.startswith(f"{name}.") for setting in _KNOWN):
            flat[name] = value
        elif isinstance(value, Mapping | Record | None):
            flat |= _flatten(dict(value or {}), f"{name}.")
        else:
            raise FireNetError(f"{name} is a group of settings, not {value!r}. Set one of them, as {name}.NAME=VALUE.")
    return flat


def _nest(flat: Mapping[str, Any]) -> dict[str, Any]:
    nested: dict[str, Any] = {}
    for dotted, value in flat.items():
        *groups, name = dotted.split(".") if dotted in _KNOWN else [dotted]
        reduce(lambda inner, group: inner.setdefault(group, {}), groups, nested)[name] = value
    return nested


def load_settings(
    config: TrainSettings | Path | str = "full", overrides: Sequence[str] | Mapping[str, Any] = ()
) -> TrainSettings:
    """Settings from a YAML file, a preset's name or other settings, with `overrides` on top."""
    values = _flatten(dict(config) if isinstance(config, TrainSettings) else _read(config))
    changes = _flatten(overrides if isinstance(overrides, Mapping) else parse_overrides(overrides))
    if "model.preset" in changes:
        values = {key: value for key, value in values.items() if key.removeprefix("model.") not in SIZES}
    return validated(
        TrainSettings, _nest(values | changes), "the settings" if isinstance(config, TrainSettings) else str(config)
    )
