"""The two pointwise networks that turn the U-Net's features into the next gas and the next walls."""

from collections.abc import Sequence
from functools import partial

import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn import functional

from firenet.backends import fused
from firenet.fields import GAS_FIELDS, WALL_FIELDS
from firenet.model.domain import Domain

PERSISTENCE_RATE = 4.0
"""The share has to travel to about one, much further than any other weight."""


def _hidden(layer: nn.Linear, values: Float[Tensor, "n in"], dtype: torch.dtype) -> Float[Tensor, "n out"]:
    """A hidden layer takes the convolutions' precision. An output layer stays in fp32."""
    bias = None if layer.bias is None else layer.bias.to(dtype)
    return functional.linear(values.to(dtype), layer.weight.to(dtype), bias)


class _Output(nn.Linear):
    """Starts at zero, so that an untrained model predicts no change."""

    def __init__(self, width: int, fields: int) -> None:
        super().__init__(width, fields)
        nn.init.zeros_(self.weight)
        nn.init.zeros_(self.bias)
        self.persistence = nn.Parameter(torch.zeros(fields))

    def with_persistence(
        self, hidden: Float[Tensor, "n width"], inputs: Float[Tensor, "n channel"]
    ) -> Float[Tensor, "n field"]:
        """Adds a learned share of each field's own value, which `inputs` begins with, to spare the hidden units."""
        return torch.addcmul(
            self(fused.gelu(hidden).float()), inputs[:, : self.out_features], PERSISTENCE_RATE * self.persistence
        )


class GasHead(nn.Module):
    """Reads the node's own inputs beside its features, so that they need not survive the U-Net."""

    def __init__(self, width: int, input_channels: int, hidden: int = 32) -> None:
        super().__init__()
        self.from_features = nn.Linear(width, hidden)
        self.from_inputs = nn.Linear(input_channels, hidden, bias=False)
        self.output = _Output(hidden, len(GAS_FIELDS))

    def forward(
        self, features: Float[Tensor, "node width"], inputs: Float[Tensor, "node channel"], dtype: torch.dtype
    ) -> Float[Tensor, "node gas_field"]:
        hidden = fused.add(_hidden(self.from_inputs, inputs, dtype), _hidden(self.from_features, features, dtype))
        return self.output.with_persistence(hidden, inputs)


class FaceHead(nn.Module):
    """One face at a time: walls are coupled to each other only through the gas."""

    def __init__(self, widths: Sequence[int], own_channels: int, hidden: int) -> None:
        super().__init__()
        self.from_cell = nn.Linear(2 * (widths[0] + len(GAS_FIELDS)) + own_channels, hidden)
        self.from_4m = nn.Linear(widths[1], hidden, bias=False)
        self.from_16m = nn.Linear(widths[2], hidden, bias=False)
        self.middle = nn.Linear(hidden, hidden)
        self.output = _Output(hidden, len(WALL_FIELDS))

    def forward(
        self,
        features: Sequence[Float[Tensor, "n width"]],
        next_gas: Float[Tensor, "near_node gas_field"],
        own: Float[Tensor, "face channel"],
        domain: Domain,
    ) -> Float[Tensor, "face wall_field"]:
        gathered = domain.face_gather(features[0]), domain.near_gather(next_gas)
        at_cell = [values.view(len(own), 2 * values.shape[1]) for values in gathered]
        coarse = self.from_4m(features[1]) + domain.levels[1].unpool(self.from_16m(features[2]))
        return fused.by_rows(partial(self._layers, domain.dtype), domain.face_level_gather(coarse), own, *at_cell)

    @torch.no_grad()
    def grow_from(self, narrower: "FaceHead") -> None:
        """Compute what `narrower` does. The added units keep their random inputs, and nothing reads them yet."""
        kept = narrower.middle.in_features
        self.middle.weight[:kept, kept:] = self.output.weight[:, kept:] = 0
        for own, given in zip(self.parameters(), narrower.parameters(), strict=True):
            own[tuple(map(slice, given.shape))] = given

    def _layers(
        self,
        dtype: torch.dtype,
        coarse: Float[Tensor, "face hidden"],
        own: Float[Tensor, "face channel"],
        *at_cell: Float[Tensor, "face _"],
    ) -> Float[Tensor, "face wall_field"]:
        hidden = fused.add(coarse, _hidden(self.from_cell, torch.cat([*at_cell, own], dim=1), dtype))
        return self.output.with_persistence(_hidden(self.middle, fused.gelu(hidden), dtype), own)
