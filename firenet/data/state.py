"""What the model carries from step to step."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from firenet.fields import CORE, Field, FieldSet

Frame = dict[str, Float[np.ndarray, " n"]]
"""Every field by name, over a scene's own corners or faces and in its own axes."""


def by_name(values: Float[Tensor, "... field"], fields: Sequence[Field]) -> dict[str, Float[Tensor, "..."]]:
    return {field.name: column for field, column in zip(fields, values.unbind(-1), strict=True)}


def stacked(values: Mapping[str, Float[Tensor, "..."]], fields: Sequence[Field]) -> Float[Tensor, "... field"]:
    return torch.stack([values[field.name] for field in fields], dim=-1)


def columns(fields: FieldSet, first: str, last: str) -> slice:
    """From one field to another, both included."""
    return slice(fields.columns[first], fields.columns[last] + 1)


@dataclass(frozen=True, eq=False)
class State:
    """Gas and faces at one time: in physical units, on a domain's nodes, with velocities in its turned axes."""

    gas: Float[Tensor, "node gas_field"]
    faces: Float[Tensor, "face face_field"]
    fields: FieldSet = CORE

    def __getitem__(self, name: str) -> Float[Tensor, " n"]:
        """One field, such as `state["temperature"]`."""
        values = self.gas if self.fields.by_name[name].on == "corner" else self.faces
        return values[:, self.fields.columns[name]]

    @property
    def wall(self) -> Float[Tensor, "face wall_field"]:
        """The face fields that are predicted."""
        return self.faces[:, : len(self.fields.wall)]

    @property
    def memory(self) -> Float[Tensor, "face memory_field"]:
        """The face fields that are derived or integrated."""
        return self.faces[:, len(self.fields.wall) :]

    @property
    def gas_fields(self) -> dict[str, Float[Tensor, " node"]]:
        return by_name(self.gas, self.fields.gas)

    @property
    def face_fields(self) -> dict[str, Float[Tensor, " face"]]:
        return by_name(self.faces, self.fields.faces)

    def detach(self) -> Self:
        return replace(self, gas=self.gas.detach(), faces=self.faces.detach())
