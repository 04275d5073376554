"""What the model carries from step to step."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from firenet import physics
from firenet.fields import FACE_FIELDS, GAS, GAS_FIELDS, Field

Frame = dict[str, Float[np.ndarray, " n"]]
"""Every field by name, over a scene's own corners or faces and in its own axes."""
WIND = slice(GAS["u"], GAS["v"] + 1)
"""The gas columns that the wind blows in."""
VELOCITY = slice(GAS["u"], GAS["w"] + 1)


def by_name(values: Float[Tensor, "... field"], fields: Sequence[Field]) -> dict[str, Float[Tensor, "..."]]:
    return {field.name: column for field, column in zip(fields, values.unbind(-1), strict=True)}


def stacked(values: Mapping[str, Float[Tensor, "..."]], fields: Sequence[Field]) -> Float[Tensor, "... field"]:
    return torch.stack([values[field.name] for field in fields], dim=-1)


def values_at_rest(fields: Sequence[Field], ambient_c: float) -> list[float]:
    radiation = physics.blackbody_flux(ambient_c)
    rest = {
        "temperature": ambient_c,
        "wall_temperature": ambient_c,
        "intensity": 4 * radiation,
        "incident_flux": radiation,
    }
    return [rest.get(field.name, 0.0) for field in fields]


class State(NamedTuple):
    """In physical units, on the merged nodes, with velocities in the turned axes."""

    gas: Float[Tensor, "*frame node gas_field"]
    faces: Float[Tensor, "*frame face face_field"]

    @property
    def gas_fields(self) -> dict[str, Float[Tensor, "*frame node"]]:
        return by_name(self.gas, GAS_FIELDS)

    @property
    def face_fields(self) -> dict[str, Float[Tensor, "*frame face"]]:
        return by_name(self.faces, FACE_FIELDS)
