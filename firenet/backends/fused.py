"""Pointwise steps that spare memory where no gradient needs it. On large scenes, memory is the cost."""

from collections.abc import Callable
from itertools import chain

import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn import functional

from firenet.backends.linear_map import LinearMap

CACHED_VALUES = 2**18
WIDEST_NARROW_NORM = 32


def _in_cpu_rollout(values: Tensor) -> bool:
    return values.is_cpu and not torch.is_grad_enabled()


def _cached_rows(values: Float[Tensor, "row channel"]) -> int:
    """How many rows to take at a time, so that what is made of them stays in a CPU's cache."""
    is_large = _in_cpu_rollout(values) and values.numel() > 4 * CACHED_VALUES
    return CACHED_VALUES // max(32, values.shape[1]) if is_large else len(values)


def by_rows(function: Callable[..., Tensor], *tensors: Float[Tensor, "row _"]) -> Float[Tensor, "row _"]:
    """`function(*tensors)`, for a function that treats each row alone."""
    if (count := _cached_rows(tensors[0])) == len(tensors[0]):
        return function(*tensors)
    parts = map(function, *(tensor.split(count) for tensor in tensors))
    first = next(parts)
    whole = first.new_empty(len(tensors[0]), first.shape[1])
    for rows, part in zip(whole.split(count), chain([first], parts), strict=True):
        rows.copy_(part)
    return whole


def gelu(scratch: Float[Tensor, "..."]) -> Float[Tensor, "..."]:
    """`scratch` must not be used again."""
    return functional.gelu(scratch) if scratch.requires_grad else torch.ops.aten.gelu_(scratch)


def layer_norm(values: Float[Tensor, "row channel"], norm: nn.LayerNorm) -> Float[Tensor, "row channel"]:
    """On a CPU, PyTorch's own works row by row, which takes twice as long where the rows are short."""
    if not _in_cpu_rollout(values) or values.shape[1] > WIDEST_NARROW_NORM:
        return norm(values)
    width = values.shape[1]
    centred = values.sub(values.sum(1, keepdim=True), alpha=1 / width)
    centred *= torch.linalg.vector_norm(centred, dim=1, keepdim=True).square_().div_(width).add_(norm.eps).rsqrt_()
    return torch.addcmul(norm.bias, centred, norm.weight, out=centred)


def add(kept: Float[Tensor, "..."], scratch: Float[Tensor, "..."]) -> Float[Tensor, "..."]:
    """The sum, in the precision of `kept`. `scratch` must not be used again."""
    # Autograd would copy a view's whole base to track a change to it.
    in_place = scratch.dtype == kept.dtype and not (scratch.requires_grad and scratch._is_view())
    return scratch.add_(kept) if in_place else kept + scratch


def add_mapped(
    scratch: Float[Tensor, "row channel"], linear_map: LinearMap, values: Float[Tensor, "source channel"]
) -> Float[Tensor, "row channel"]:
    """`scratch + linear_map(values)`. `scratch` must not be used again."""
    if (count := _cached_rows(scratch)) == len(scratch):
        return add(scratch, linear_map(values))
    return linear_map.add_to(scratch, values, count)
