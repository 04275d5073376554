"""The convolution as message passing in torch-geometric: 27 kinds of edge, each with its own matrix."""

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor

from firenet.backends.interface import Backend
from firenet.geometric import MessagePassing
from firenet.grid.halo import Stencil


class _Relation(MessagePassing):
    """Sends each point's values along the edges of one kind."""

    def forward(self, values: Float[Tensor, "point out"], edges: Int[Tensor, "2 node"]) -> Float[Tensor, "node out"]:
        return self.propagate(edges, values=values, size=(len(values), edges.shape[1]))

    def message(self, values_j: Tensor) -> Tensor:
        return values_j


class GraphBackend(Backend):
    """One message-passing relation for each of the kernel's taps."""

    def __init__(self, stencil: Stencil, device: torch.device) -> None:
        super().__init__(stencil, device)
        sources = stencil.neighbours().T
        targets = np.broadcast_to(np.arange(stencil.node_count), sources.shape)
        self._edges = torch.tensor(np.stack([sources, targets], axis=1), device=device)
        self._send = _Relation(aggr="sum")

    def convolve(
        self, rows: Float[Tensor, "row in"], weight: Float[Tensor, "out in 3 3 3"], bias: Float[Tensor, " out"]
    ) -> Float[Tensor, "node out"]:
        nodes = bias
        # Transforming before sending leaves no messages for the backward pass to keep.
        for edges, matrix in zip(self._edges, weight.flatten(2).permute(2, 1, 0).contiguous(), strict=True):
            nodes = nodes + self._send(rows @ matrix, edges)
        return nodes
