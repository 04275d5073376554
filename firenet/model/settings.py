"""The model's shape."""

import json
from contextlib import suppress
from itertools import pairwise
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, JsonValue, field_validator, model_validator

from firenet.grid.levels import LEVEL_SIZES
from firenet.records import Record

MOST_LEVELS = 8
Width = Annotated[int, Field(gt=0, le=1024)]
Depth = Annotated[int, Field(gt=0, le=16)]

SIZES = ("widths", "depths", "face_width")
"""The settings that a preset supplies."""
SHAPE = ("network", "options", "levels", "widths", "depths", "norm", "activation")
"""The settings that a fine-tuned model must share with its initial weights. Its face head may be wider."""
PRESETS: dict[str, dict[str, Any]] = {
    "full": {},
    "small": {"widths": (16, 48, 64, 64), "depths": (2, 2, 1, 1), "face_width": 64},
}


def _typed(value: Any) -> Any:
    """A config leaves every value as text, and an option has no declared type to convert it by."""
    if isinstance(value, list | tuple):
        return [_typed(item) for item in value]
    with suppress(TypeError, ValueError):
        return json.loads(value)
    return value


class ModelSettings(Record):
    """All that is needed to build a model again, but for its fields."""

    network: str = "unet"
    """What turns the inputs into features: unet, or the name of your own."""
    options: dict[str, Annotated[JsonValue, BeforeValidator(_typed)]] = Field(default_factory=dict)
    """Keyword arguments for a network of your own."""
    preset: Literal["full", "small"] = "full"
    """Supplies `widths`, `depths` and `face_width` where they are not given: full, or small for CPUs."""
    levels: tuple[Annotated[float, Field(gt=0)], ...] = Field(default=LEVEL_SIZES, max_length=MOST_LEVELS)
    """The cell sizes of the coarse levels, in m, rising. There may be none."""
    widths: tuple[Width, ...] = Field(default=(32, 128, 256, 256), min_length=1)
    """Channels on the nodes, then at each level. Spare entries are unused, and the last serves any further levels."""
    depths: tuple[Depth, ...] = Field(default=(2, 4, 2, 2), min_length=1)
    """Layers, listed as `widths`, on the way down and again on the way up. The coarsest level is passed once."""
    face_width: Width = 128
    """Width of the face head's two hidden layers."""
    norm: str = "layer"
    """Over each node's channels: layer, rms, group or none."""
    activation: str = "gelu"
    """In the network and the heads: gelu, silu, relu or tanh."""
    pmma_burning: Literal["built-in", "learned"] = "built-in"
    """Whether a lit PMMA face follows the scenario's flux-scaled curve, or the face head."""
    floor_gradient: float = Field(default=0.1, ge=0, le=1)
    """The share of the gradient that passes in training where a floor clamps a value; 1 is straight-through."""

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, values: Any) -> Any:
        return PRESETS.get(str(values.get("preset")), {}) | values if isinstance(values, dict) else values

    @field_validator("levels")
    @classmethod
    def _check_levels(cls, sizes: tuple[float, ...]) -> tuple[float, ...]:
        if any(fine >= coarse for fine, coarse in pairwise(sizes)):
            raise ValueError("give the levels' cell sizes in rising order")
        return sizes

    def per_level(self, values: tuple[int, ...]) -> tuple[int, ...]:
        """`widths` or `depths`, with exactly one entry for the nodes and one for each level."""
        return (values + values[-1:] * len(self.levels))[: 1 + len(self.levels)]
