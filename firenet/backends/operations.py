"""Pointwise operations, tuned for large scenes on a CPU, where memory traffic is the cost.

Each gives the result of the plain PyTorch expression, and leaves its arguments as they are.
"""

from collections.abc import Callable
from functools import wraps
from itertools import chain
from typing import Any, TypeVar, cast

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor, nn

from firenet.backends.linear_map import LinearMap

CACHED_VALUES = 2**18
WIDEST_NARROW_NORM = 32
_TORCH_ROW_WISE = (nn.Linear, nn.Identity, nn.GroupNorm, nn.RMSNorm, nn.GELU, nn.SiLU, nn.ReLU, nn.Tanh, nn.ModuleList)

Function = TypeVar("Function", bound=Callable[..., Tensor])


def _in_cpu_rollout(values: Tensor) -> bool:
    return values.is_cpu and not torch.is_grad_enabled()


def _chunk_rows(values: Float[Tensor, "row channel"]) -> int:
    """How many rows to take at a time, so that what is made of them stays in a CPU's cache."""
    is_large = _in_cpu_rollout(values) and values.numel() > 4 * CACHED_VALUES
    return CACHED_VALUES // max(32, values.shape[1]) if is_large else len(values)


def large_empty(rows: int, channels: int, dtype: torch.dtype) -> Float[Tensor, "row channel"]:
    """On the CPU. NumPy asks Linux for huge pages, which spares a large tensor most of its page faults."""
    return torch.from_numpy(np.empty((rows, channels * dtype.itemsize), np.uint8)).view(dtype)


def _treats_rows_alone(module: nn.Module) -> bool:
    """Known only of FireNet's own modules and a few of torch's. A hook expects to see all rows, once."""
    return all(
        (type(part) in _TORCH_ROW_WISE or type(part).__module__.startswith("firenet."))
        and not (part._forward_hooks or part._forward_pre_hooks)
        for part in module.modules()
    )


def row_wise(function: Function) -> Function:
    """Marks a function of `[row, …]` tensors that treats each row alone, so that it may be run on chunks of rows.

    It is not chunked where it is given a module of which that is not known.
    """

    @wraps(function)
    def in_chunks(*arguments: Any) -> Tensor:
        first = next(argument for argument in arguments if isinstance(argument, Tensor))
        count, modules = _chunk_rows(first), (argument for argument in arguments if isinstance(argument, nn.Module))
        if count == len(first) or not all(map(_treats_rows_alone, modules)):
            return function(*arguments)
        starts = range(0, len(first), count)
        parts = (function(*(a[n : n + count] if isinstance(a, Tensor) else a for a in arguments)) for n in starts)
        part = next(parts)
        whole = large_empty(len(first), part.shape[1], part.dtype)
        for rows, values in zip(whole.split(count), chain([part], parts), strict=True):
            rows.copy_(values)
        return whole

    return cast(Function, in_chunks)


def add_mapped(
    base: Float[Tensor, "row channel"], linear_map: LinearMap, values: Float[Tensor, "source channel"]
) -> Float[Tensor, "row channel"]:
    """`base + linear_map(values)`."""
    if (count := _chunk_rows(base)) == len(base):
        return base + linear_map(values)
    whole = large_empty(*base.shape, base.dtype)  # type: ignore[call-arg]
    for first in range(0, len(base), count):
        rows = slice(first, min(first + count, len(base)))
        torch.add(base[rows], linear_map.some_rows(values, rows), out=whole[rows])
    return whole


def linear(layer: nn.Module, values: Float[Tensor, "n in"], dtype: torch.dtype) -> Float[Tensor, "n out"]:
    """`layer(values)`, computed in `dtype`."""
    if dtype == torch.float32 or values.is_meta:
        return layer(values.float())
    with torch.autocast(values.device.type, dtype, cache_enabled=False):
        return layer(values)


class LayerNorm(nn.LayerNorm):
    """Torch's own works row by row on a CPU, which takes twice as long where the rows are short."""

    def forward(self, values: Float[Tensor, "row channel"]) -> Float[Tensor, "row channel"]:
        width = values.shape[1]
        if not _in_cpu_rollout(values) or width > WIDEST_NARROW_NORM:
            return super().forward(values)
        centred = values.sub(values.sum(1, keepdim=True), alpha=1 / width)
        centred *= torch.linalg.vector_norm(centred, dim=1, keepdim=True).square_().div_(width).add_(self.eps).rsqrt_()
        return torch.addcmul(self.bias, centred, self.weight, out=centred)
