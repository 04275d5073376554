"""Whether code can be compiled for the GPU, and the pointwise regions that are."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor, nn

from firenet.backends.self_check import passes

FEWEST_COMPILED_ROWS = 2**12
MOST_VARIANTS = 64
"""Of one region: it is compiled for each width, precision and set of gradients, but for no number of rows."""

_is_compiling = ContextVar("is_compiling", default=False)
_has_passed: dict[tuple[object, ...], bool] = {}


def _product_both_ways(device: torch.device) -> list[list[Tensor]]:
    from firenet.backends import kernels

    values = torch.arange(900.0, device=device).sin().view(90, 10)
    source, weight = torch.arange(89, -1, -1, device=device).int(), values[:, 0].contiguous()
    starts = [torch.arange(0, 91, edges, device=device).int() for edges in (2, 45)]
    return [
        [kernels.weighted_sum(values, source, start, weight) for start in starts],
        [(values[source] * weight[:, None]).view(len(start) - 1, -1, 10).sum(1) for start in starts],
    ]


@cache
def has_triton(device: torch.device) -> bool:
    """Only running a kernel shows that all that Triton needs is there."""
    path = "Triton, which needs gcc and Python's headers,"
    return device.type == "cuda" and passes(path, partial(_product_both_ways, device))


@contextmanager
def compiling(enabled: bool) -> Iterator[None]:
    """Within this, and in this thread, large pointwise regions are compiled on first use."""
    token = _is_compiling.set(enabled)
    try:
        yield
    finally:
        _is_compiling.reset(token)


def compiles(rows: int) -> bool:
    return _is_compiling.get() and rows >= FEWEST_COMPILED_ROWS


@cache
def _compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    from torch._dynamo import config as dynamo
    from torch._functorch import config as autograd

    # A donated buffer would forbid a second backward pass through the same graph.
    patches = dynamo.patch(recompile_limit=MOST_VARIANTS), autograd.patch(donated_buffer=False)
    return patches[0](patches[1](torch.compile(function, dynamic=False)))


def _call(function: Callable[..., Tensor], rows: int, *arguments: Any) -> Tensor:
    """The number of rows stays a variable, so that one compilation serves every grid."""
    given = list(arguments)
    for number, argument in enumerate(arguments):
        if isinstance(argument, Tensor) and argument.shape[:1] == (rows,):
            # The mark goes on a new tensor, so that the caller's own stays as it was.
            given[number] = argument.view_as(argument) if argument.requires_grad else argument.detach()
            torch._dynamo.maybe_mark_dynamic(given[number], 0)
    return _compiled(function)(*given)


def _with_gradients(function: Callable[..., Tensor], arguments: tuple[Any, ...]) -> list[Tensor]:
    given = [a.detach().requires_grad_(a.requires_grad) if isinstance(a, Tensor) else a for a in arguments]
    # Hooks that change nothing keep a checkpoint around the caller from counting these tensors among its own.
    with torch.autograd.graph.saved_tensors_hooks(torch.detach, lambda saved: saved):
        output = function(*given)
    inputs = [argument for argument in given if isinstance(argument, Tensor) and argument.requires_grad]
    if not inputs or not output.requires_grad:
        return [output]
    return [output, *torch.autograd.grad(output, inputs, torch.ones_like(output), materialize_grads=True)]


def _variant(argument: Any) -> object:
    if isinstance(argument, Tensor):
        return argument.shape[1:], argument.dtype, argument.device, argument.requires_grad
    return type(argument) if isinstance(argument, nn.Module | slice) else argument


def call_compiled(function: Callable[..., Tensor], rows: int, *arguments: Any) -> Tensor:
    """Each variant is held against the plain function when it is first met."""
    compiled, key = partial(_call, function, rows), (function, torch.is_grad_enabled(), *map(_variant, arguments))
    if key not in _has_passed:
        _has_passed[key] = passes(
            f"compiling {function.__name__}", lambda: [_with_gradients(own, arguments) for own in (compiled, function)]
        )
    return (compiled if _has_passed[key] else function)(*arguments)
