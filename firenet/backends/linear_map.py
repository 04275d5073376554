"""Fixed sparse linear maps. Halo, pooling, unpooling and face coupling all run through `LinearMap`."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Literal, NamedTuple

import torch
from jaxtyping import Float, Int
from scipy import sparse
from torch import Tensor
from torch.nn import functional

from firenet.backends.optional import import_optional

Scatter = Literal["builtin", "torch_scatter"]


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


class LinearMap:
    """A fixed sparse matrix on a device, applied to every channel of its argument."""

    def __init__(self, matrix: sparse.csr_array, device: torch.device, scatter: Scatter = "builtin") -> None:
        self._matrix, self._device, self._scatter = matrix, device, scatter
        self._sum = weighted_sum(scatter)
        self._edges = Edges(
            torch.tensor(matrix.indices, dtype=torch.int32, device=device),
            torch.tensor(matrix.indptr, dtype=torch.int32, device=device),
            torch.tensor(matrix.data, dtype=torch.float32, device=device),
        )

    @cached_property
    def transposed(self) -> "LinearMap":
        """Stored, so that the backward pass is a gather too: faster than a scatter, and repeatable on a GPU."""
        return LinearMap(self._matrix.T.tocsr(), self._device, self._scatter)

    def __call__(self, values: Float[Tensor, "source channel"]) -> Float[Tensor, "row channel"]:
        if values.requires_grad and torch.is_grad_enabled():
            return _Apply.apply(values, self)
        return self._sum(values.detach().contiguous(), self._edges)

    def some_rows(self, values: Float[Tensor, "source channel"], rows: slice) -> Float[Tensor, "row channel"]:
        """That slice of the result alone, without gradient."""
        (source, row_start, weight), (first, last) = self._edges, self._matrix.indptr[[rows.start, rows.stop]].tolist()
        edges = Edges(source[first:last], row_start[rows.start : rows.stop + 1] - first, weight[first:last])
        return self._sum(values.detach().contiguous(), edges)


class _Apply(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, values: Tensor, linear_map: LinearMap) -> Tensor:
        ctx.linear_map = linear_map
        return linear_map(values)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return ctx.linear_map.transposed(gradient), None
