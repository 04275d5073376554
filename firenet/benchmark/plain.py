"""The baseline: the same network as it would first be written in PyTorch, and written well.

It is eager, in FireNet's precision. FDS's blocks go through `conv3d` in batches by shape, channels last; halos, pooling
and faces are a gather and a scatter; all tables are built once.
It shares the model's code, so norms and heads cost it no more.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from jaxtyping import Float
from scipy import sparse
from torch import Tensor
from torch.nn import functional

from firenet.backends import Backend, HaloConvolution, LinearMap
from firenet.data import Domain, Runtime
from firenet.data.member import Member
from firenet.grid.blocks import flat_index, lattice_indices
from firenet.grid.halo import Stencil
from firenet.scene import Scenario


class _GatherScatter(LinearMap):
    def __init__(self, matrix: sparse.csr_array, device: torch.device) -> None:
        entries, self._rows, self._row_starts = matrix.tocoo(), matrix.shape[0], matrix.indptr
        self._source, self._target = (torch.tensor(index, device=device).long() for index in (entries.col, entries.row))
        self._weight = torch.tensor(entries.data[:, None], dtype=torch.float32, device=device)

    def __call__(self, values: Tensor, base: Tensor | None = None, spread: object = None) -> Tensor:
        messages = values.index_select(0, self._source) * self._weight
        start = messages.new_zeros(self._rows, values.shape[1]) if base is None else base.clone()
        return start.index_add_(0, self._target, messages)

    def some_rows(self, values: Float[Tensor, "source channel"], rows: slice) -> Float[Tensor, "row channel"]:
        first, last = self._row_starts[[rows.start, rows.stop]].tolist()
        messages = values.index_select(0, self._source[first:last]) * self._weight[first:last]
        part = values.new_zeros(rows.stop - rows.start, values.shape[1])
        return part.index_add_(0, self._target[first:last] - rows.start, messages)


class _BlockConvolution(HaloConvolution):
    def __init__(self, stencil: Stencil, blocks: list[np.ndarray], device: torch.device, dtype: torch.dtype) -> None:
        """`blocks` holds each block's nodes."""
        index, tiers = stencil.point_indices(), stencil.point_tiers()
        index, span = index - index.min(axis=0), np.ptp(index, axis=0) + 1
        keys = flat_index(index, span) + tiers * span.prod()
        order, batches = np.argsort(keys), defaultdict(list)
        for nodes in blocks:
            low, shape = index[nodes].min(axis=0) - 1, np.ptp(index[nodes], axis=0) + 3
            wanted = flat_index(lattice_indices(shape) + low, span) + tiers[nodes[0]] * span.prod()
            batches[tuple(shape)].append(order[np.searchsorted(keys, wanted, sorter=order)].reshape(shape[::-1]))
        padded = [np.stack(batch) for batch in batches.values()]
        self._shapes = [batch.shape for batch in padded]
        self._padded = torch.tensor(np.concatenate([batch.ravel() for batch in padded]), device=device)
        outputs = np.concatenate([batch[:, 1:-1, 1:-1, 1:-1].ravel() for batch in padded])
        self._one_copy = torch.tensor(np.unique(outputs, return_index=True)[1], device=device)
        self.dtype = dtype
        self._halo = _GatherScatter(stencil.halo, device)
        outside = np.flatnonzero(stencil.halo_padding >= 0)
        self._beyond, self._padding = (
            torch.tensor(part, device=device) for part in (outside, stencil.halo_padding[outside])
        )
        self.padding_is_ground = torch.tensor(stencil.padding_is_ground, device=device)[:, None]

    def __call__(
        self, features: Tensor, padding: Tensor, weight: Tensor, bias: Tensor, residual: Tensor | None = None
    ) -> Tensor:
        halo = self._halo(features).index_add_(0, self._beyond, padding.index_select(0, self._padding))
        rows = torch.cat([features.to(self.dtype), halo.to(self.dtype)]).index_select(0, self._padded)
        weight, bias = weight.to(self.dtype), bias.to(self.dtype)
        outputs = [
            functional.conv3d(batch.view(*shape, -1).movedim(-1, 1), weight, bias).movedim(1, -1).flatten(0, 3)
            for batch, shape in zip(rows.split([np.prod(shape) for shape in self._shapes]), self._shapes, strict=True)
        ]
        nodes = outputs[0] if len(outputs[0]) == len(features) else torch.cat(outputs).index_select(0, self._one_copy)
        return nodes.float() if residual is None else residual + nodes


class PlainDomain(Domain):
    """One scenario, with the plain maps and convolutions."""

    def __init__(self, scenarios: Scenario | Sequence[Member], runtime: Runtime) -> None:
        super().__init__(scenarios, runtime)
        self.is_compiled = False

    def linear_map(self, matrix: sparse.csr_array) -> LinearMap:
        return _GatherScatter(matrix, self.device)

    def convolution(self, stencil: Stencil, backend: type[Backend]) -> HaloConvolution:
        blocks = [np.arange(stencil.node_count)]
        if stencil is (tables := self.members[0].tables).stencil:
            blocks = np.split(tables.node_of_corner, self.scenario.grid.corner_starts[1:-1])
        return _BlockConvolution(stencil, blocks, self.device, self.dtype)
