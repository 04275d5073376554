"""Pointwise operations, tuned for large scenes, where memory traffic is the cost.

Each gives the result of the plain PyTorch expression, and leaves its arguments as they are.
"""

from collections.abc import Callable, Sequence
from functools import wraps
from itertools import chain
from typing import Any, TypeVar, cast

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor, nn

from firenet.backends.compiling import call_compiled, compiles
from firenet.backends.linear_map import LinearMap

CACHED_VALUES = 2**18
WIDEST_NARROW_NORM = 32
_TORCH_ROW_WISE = (nn.Linear, nn.Identity, nn.GroupNorm, nn.RMSNorm, nn.GELU, nn.SiLU, nn.ReLU, nn.Tanh, nn.ModuleList)

Function = TypeVar("Function", bound=Callable[..., Any])


def _in_cpu_rollout(values: Tensor) -> bool:
    return values.is_cpu and not torch.is_grad_enabled()


def _chunk_rows(values: Float[Tensor, "row channel"]) -> int:
    """How many rows to take at a time, so that what is made of them stays in a CPU's cache."""
    is_large = _in_cpu_rollout(values) and values.numel() > 4 * CACHED_VALUES
    return CACHED_VALUES // max(32, values.shape[1]) if is_large else len(values)


def large_empty(rows: int, channels: int, dtype: torch.dtype) -> Float[Tensor, "row channel"]:
    """On the CPU. NumPy asks Linux for huge pages, which spares a large tensor most of its page faults."""
    return torch.from_numpy(np.empty((rows, channels * dtype.itemsize), np.uint8)).view(dtype)


def is_built_in(module: nn.Module) -> bool:
    """FireNet's own modules and a few of torch's, unchanged. A hook expects to be called once, with all rows."""
    hooked = nn.modules.module._global_forward_hooks or nn.modules.module._global_forward_pre_hooks
    return not hooked and all(
        (type(part) in _TORCH_ROW_WISE or type(part).__module__.startswith("firenet."))
        and not (part._forward_hooks or part._forward_pre_hooks or part._backward_hooks or part._backward_pre_hooks)
        and not any(callable(getattr(type(part), name, None)) for name in vars(part))
        for part in module.modules()
    )


def _first_tensor(arguments: Sequence[Any]) -> Tensor:
    return next(argument for argument in arguments if isinstance(argument, Tensor))


def _all_built_in(arguments: Sequence[Any]) -> bool:
    return all(is_built_in(argument) for argument in arguments if isinstance(argument, nn.Module))


def fused(function: Function) -> Function:
    """Marks a function of `[row, …]` tensors that a GPU compiles into a few kernels, on a large scene."""

    @wraps(function)
    def maybe_compiled(*arguments: Any) -> Any:
        rows = _first_tensor(arguments).shape[0]
        if not torch.compiler.is_compiling() and compiles(rows) and _all_built_in(arguments):
            return call_compiled(function, rows, *arguments)
        return function(*arguments)

    return cast(Function, maybe_compiled)


def row_wise(function: Function) -> Function:
    """As `fused`, for a function that treats each row alone, so that a CPU may run it on chunks of rows.

    It is not chunked where it is given a module of which that is not known.
    """
    at_once = fused(function)

    @wraps(function)
    def in_chunks(*arguments: Any) -> Tensor:
        first = _first_tensor(arguments)
        if (count := _chunk_rows(first)) == len(first) or not _all_built_in(arguments):
            return at_once(*arguments)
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
        return linear_map(values, base)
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
