"""Fixed sparse linear maps. Halo, pooling, unpooling and face coupling all run through `LinearMap`."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from jaxtyping import Float, Int
from scipy import sparse
from torch import Tensor
from torch.nn import functional

from firenet.backends.compiling import has_triton
from firenet.backends.optional import import_optional

Scatter = Literal["builtin", "torch_scatter"]

PARTIAL_SUM_ROWS = 128


class Edges(NamedTuple):
    """A matrix in compressed sparse rows."""

    source: Int[Tensor, " edge"]
    row_start: Int[Tensor, " row+1"]
    weight: Float[Tensor, " edge"]


WeightedSum = Callable[[Float[Tensor, "source channel"], Edges], Float[Tensor, "row channel"]]


def _embedding_bag(values: Float[Tensor, "source channel"], edges: Edges) -> Float[Tensor, "row channel"]:
    """Gather, weight and sum in one pass, with no tensor of messages in between."""
    return functional.embedding_bag(
        edges.source,
        values,
        edges.row_start,
        mode="sum",
        per_sample_weights=edges.weight.to(values.dtype),
        include_last_offset=True,
    )


def _segment_csr(values: Float[Tensor, "source channel"], edges: Edges) -> Float[Tensor, "row channel"]:
    from torch_scatter import segment_csr

    messages = values.index_select(0, edges.source).mul_(edges.weight[:, None])
    return segment_csr(messages, edges.row_start.long(), reduce="sum")


def weighted_sum(scatter: Scatter) -> WeightedSum:
    if scatter == "torch_scatter":
        import_optional(
            "torch_scatter", "scatter=torch_scatter", "pip install --no-build-isolation torch-scatter==2.1.2"
        )
        return _segment_csr
    return _embedding_bag


def _edges_of(matrix: sparse.csr_array, device: torch.device) -> Edges:
    parts = (matrix.indices, torch.int32), (matrix.indptr, torch.int32), (matrix.data, torch.float32)
    return Edges(*(torch.tensor(part, dtype=dtype, device=device) for part, dtype in parts))


class Spread:
    """A few values that many rows of a result take, such as the padding around a domain."""

    def __init__(self, of_every_row: Int[np.ndarray, " row"], device: torch.device) -> None:
        """Which value each row takes, and −1 for none. Each value is taken by some row."""
        rows = np.flatnonzero(of_every_row >= 0)
        self.rows, self._of_row = torch.tensor(rows, device=device), torch.tensor(of_every_row[rows], device=device)
        self.of_every_row = torch.tensor(of_every_row, dtype=torch.int32, device=device) if has_triton(device) else None

    @cached_property
    def _sums(self) -> tuple[Edges, Edges]:
        """Partial sums, then their sums: unlike a GPU's atomic additions, these give the same result every time."""
        rows, of_row = self.rows.cpu().numpy(), self._of_row.cpu().numpy()
        order = np.argsort(of_row, kind="stable")
        starts = np.union1d(np.unique(of_row[order], return_index=True)[1], np.arange(0, len(rows), PARTIAL_SUM_ROWS))
        first = sparse.csr_array((np.ones(len(rows)), rows[order], np.append(starts, len(rows))))
        second = sparse.csr_array((np.ones(len(starts)), (of_row[order][starts], np.arange(len(starts)))))
        return _edges_of(first, self.rows.device), _edges_of(second, self.rows.device)

    def values(self, base: Float[Tensor, "base channel"]) -> Float[Tensor, "taking_row channel"]:
        return base.index_select(0, self._of_row)

    def summed(self, gradient: Float[Tensor, "row channel"], count: int) -> Float[Tensor, "base channel"]:
        """In fp32 at least, since each is a sum over thousands of rows."""
        if self.of_every_row is not None and gradient.dtype != torch.float64:
            from firenet.backends import kernels

            partial = kernels.weighted_sum(gradient.contiguous(), *self._sums[0], dtype=torch.float32)
            return kernels.weighted_sum(partial, *self._sums[1])
        parts = gradient.index_select(0, self.rows).to(torch.promote_types(gradient.dtype, torch.float32))
        return parts.new_zeros(count, parts.shape[1]).index_add_(0, self._of_row, parts)


class LinearMap:
    """A fixed sparse matrix on a device, applied to every channel of its argument."""

    def __init__(self, matrix: sparse.csr_array, device: torch.device, scatter: Scatter = "builtin") -> None:
        self._matrix, self._device, self._scatter = matrix, device, scatter
        self._sum, self._has_kernel = weighted_sum(scatter), scatter == "builtin" and has_triton(device)
        self._edges = _edges_of(matrix, device)

    @cached_property
    def transposed(self) -> "LinearMap":
        """Stored, so that the backward pass is a gather too: faster than a scatter, and repeatable on a GPU."""
        return LinearMap(self._matrix.T.tocsr(), self._device, self._scatter)

    def __call__(
        self,
        values: Float[Tensor, "source channel"],
        base: Float[Tensor, "base channel"] | None = None,
        spread: Spread | None = None,
    ) -> Float[Tensor, "row channel"]:
        """With `base` added, row by row or as `spread` says."""
        if torch.is_grad_enabled() and (values.requires_grad or (base is not None and base.requires_grad)):
            return _Apply.apply(values, base, spread, self)
        values = values.detach().contiguous()
        if self._has_kernel and values.dtype != torch.float64:
            from firenet.backends import kernels

            base = None if base is None else base.contiguous()
            return kernels.weighted_sum(values, *self._edges, base, spread.of_every_row if spread else None)
        rows = self._sum(values, self._edges)
        if base is None:
            return rows
        return rows.index_add_(0, spread.rows, spread.values(base).to(rows.dtype)) if spread else rows.add_(base)

    def some_rows(self, values: Float[Tensor, "source channel"], rows: slice) -> Float[Tensor, "row channel"]:
        """That slice of the result alone, without gradient."""
        (source, row_start, weight), (first, last) = self._edges, self._matrix.indptr[[rows.start, rows.stop]].tolist()
        edges = Edges(source[first:last], row_start[rows.start : rows.stop + 1] - first, weight[first:last])
        return self._sum(values.detach().contiguous(), edges)


class _Apply(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, values: Tensor, base: Tensor | None, spread: Spread | None, linear_map: LinearMap) -> Tensor:
        ctx.linear_map, ctx.spread, ctx.base_rows = linear_map, spread, None if base is None else len(base)
        return linear_map(values, base, spread)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor | None, None, None]:
        of_values, of_base = ctx.linear_map.transposed(gradient) if ctx.needs_input_grad[0] else None, None
        if ctx.needs_input_grad[1]:
            of_base = ctx.spread.summed(gradient, ctx.base_rows) if ctx.spread else gradient
        return of_values, of_base, None, None
