"""The network's shape."""

from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from firenet.records import Record

Width = Annotated[int, Field(gt=0, le=1024)]
Depth = Annotated[int, Field(gt=0, le=16)]

SIZES = ("widths", "depths", "face_width")
"""The settings that a preset supplies, and that weights must agree on."""
PRESETS: dict[str, dict[str, Any]] = {
    "full": {},
    "small": {"widths": (16, 48, 64, 64), "depths": (2, 2, 1, 1), "face_width": 64},
}


class ModelSettings(Record):
    preset: Literal["full", "small"] = "full"
    """Supplies the three sizes below where they are not given: full, or small for CPUs."""
    widths: tuple[Width, Width, Width, Width] = (32, 128, 256, 256)
    """Channels on the corners and at 4, 16 and 64 m."""
    depths: tuple[Depth, Depth, Depth, Depth] = (2, 4, 2, 2)
    """Layers at each level, on the way down and again on the way up. The 64 m level is passed once."""
    face_width: Width = 128
    """Width of the face head's two hidden layers."""
    pmma_burning: Literal["built-in", "learned"] = "built-in"
    """Whether a lit PMMA face follows the scenario's flux-scaled curve, or the face head."""
    floor_gradient: float = Field(default=1.0, ge=0, le=1)
    """The share of the gradient that passes where a floor clamps a value; 1 is straight-through."""
    clean_inputs: bool = True
    """Read FDS's frames as a rollout holds them: no wind in solids, fluxes by the identity, no release on burners."""

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, values: Any) -> Any:
        return PRESETS.get(str(values.get("preset")), {}) | values if isinstance(values, dict) else values
