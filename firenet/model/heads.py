"""The two pointwise networks that turn features into the next gas and the next walls."""

from collections.abc import Sequence

import torch
from jaxtyping import Float
from torch import Tensor, nn

from firenet.backends.operations import linear, row_wise
from firenet.data import Domain
from firenet.fields import FieldSet
from firenet.model.layers import ACTIVATIONS, activated
from firenet.model.settings import ModelSettings

GAS_HEAD_WIDTH = 32
FACE_LEVELS = 2
"""How many of the levels, from the finest on, the face head reads."""
PERSISTENCE_RATE = 4.0
"""The persistence is scaled up by this, so that it can reach 1 at the common learning rate."""


class Output(nn.Linear):
    """A head's last layer, in fp32. It starts at zero, so that an untrained model predicts no change."""

    def __init__(self, width: int, fields: int) -> None:
        super().__init__(width, fields)
        nn.init.zeros_(self.weight)
        nn.init.zeros_(self.bias)
        self.persistence = nn.Parameter(torch.zeros(fields))

    def forward(  # type: ignore[override]
        self, hidden: Float[Tensor, "n width"], inputs: Float[Tensor, "n channel"]
    ) -> Float[Tensor, "n field"]:
        """Adds a learned share of each field's own value, which `inputs` begins with, to spare the hidden units."""
        own_values = inputs[:, : self.out_features]
        return torch.addcmul(super().forward(hidden.float()), own_values, PERSISTENCE_RATE * self.persistence)


class GasHead(nn.Module):
    """Reads the node's own inputs beside its features, so that they need not survive the network."""

    def __init__(self, width: int, input_channels: int, fields: FieldSet, settings: ModelSettings) -> None:
        super().__init__()
        self.from_features = nn.Linear(width, GAS_HEAD_WIDTH)
        self.from_inputs = nn.Linear(input_channels, GAS_HEAD_WIDTH, bias=False)
        self.activation = ACTIVATIONS[settings.activation]()
        self.output = Output(GAS_HEAD_WIDTH, len(fields.gas))

    def forward(
        self, features: Float[Tensor, "node width"], inputs: Float[Tensor, "node channel"], dtype: torch.dtype
    ) -> Float[Tensor, "node gas_field"]:
        hidden = linear(self.from_inputs, inputs, dtype) + linear(self.from_features, features, dtype)
        return self.output(activated(self.activation, hidden, dtype), inputs)


class FaceHead(nn.Module):
    """One face at a time: walls are coupled to each other only through the gas."""

    def __init__(self, widths: Sequence[int], input_channels: int, fields: FieldSet, settings: ModelSettings) -> None:
        """`widths` are those of the network's features: on the nodes, then at each level for which it has any."""
        super().__init__()
        hidden, level_widths = settings.face_width, widths[1 : 1 + FACE_LEVELS]
        self.levels = settings.levels
        self.from_cell = nn.Linear(2 * (widths[0] + len(fields.gas)) + input_channels, hidden)
        self.from_levels = nn.ModuleList(nn.Linear(width, hidden, bias=False) for width in level_widths)
        self.middle = nn.Linear(hidden, hidden)
        self.activation = ACTIVATIONS[settings.activation]()
        self.output = Output(hidden, len(fields.wall))

    def forward(
        self,
        features: Sequence[Float[Tensor, "n width"]],
        next_gas: Float[Tensor, "near_node gas_field"],
        inputs: Float[Tensor, "face channel"],
        domain: Domain,
    ) -> Float[Tensor, "face wall_field"]:
        # Two rows for each face: on the wall, and one cell away from it.
        gathered = domain.face_gather(features[0]), domain.near_gather(next_gas)
        at_cell = [values.view(len(inputs), 2 * values.shape[1]) for values in gathered]
        return self._layers(self._from_levels(features[1:], domain), inputs, domain.dtype, *at_cell)

    def _from_levels(self, features: Sequence[Float[Tensor, "cell width"]], domain: Domain) -> Float[Tensor, "face _"]:
        """The levels' part of the first layer. It is linear, so it is applied to the cells, which are fewer."""
        if not self.from_levels:
            return domain.face_areas.new_zeros(len(domain.face_areas), 1)
        levels, total = domain.levels(self.levels), None
        for n in reversed(range(len(self.from_levels))):
            own = self.from_levels[n](features[n])
            total = own if total is None else own + levels[n + 1].unpool(total)
        assert levels[0].face_gather and total is not None
        return levels[0].face_gather(total)

    @row_wise
    def _layers(
        self,
        from_levels: Float[Tensor, "face _"],
        inputs: Float[Tensor, "face channel"],
        dtype: torch.dtype,
        *at_cell: Float[Tensor, "face _"],
    ) -> Float[Tensor, "face wall_field"]:
        first = from_levels + linear(self.from_cell, torch.cat([*at_cell, inputs], dim=1), dtype)
        second = linear(self.middle, self.activation(first), dtype)
        return self.output(activated(self.activation, second, dtype), inputs)

    @torch.no_grad()
    def grow_from(self, narrower: "FaceHead") -> None:
        """Compute what `narrower` does. The added units keep their random inputs, and nothing reads them yet."""
        kept = narrower.middle.in_features
        self.middle.weight[:kept, kept:] = self.output.weight[:, kept:] = 0
        for own, given in zip(self.parameters(), narrower.parameters(), strict=True):
            own[tuple(map(slice, given.shape))] = given
