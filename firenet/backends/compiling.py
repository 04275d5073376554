"""Whether code can be compiled for the GPU, and the pointwise regions that are."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

import torch
from torch import Tensor

FEWEST_COMPILED_ROWS = 2**12
MOST_VARIANTS = 64
"""Of one region: it is compiled for each width, precision and set of gradients, but for no number of rows."""

_is_compiling = ContextVar("is_compiling", default=False)


@cache
def has_triton(device: torch.device) -> bool:
    """Triton needs a recent GPU, a C compiler and Python's headers. Only running a kernel shows that all are there."""
    if device.type != "cuda":
        return False
    values, edges = torch.arange(1.0, 3.0, device=device)[:, None], torch.tensor([0, 1], device=device).int()
    try:
        from firenet.backends import kernels

        torch.testing.assert_close(kernels.weighted_sum(values, edges, 2 * edges, values[:, 0]).item(), 5.0)
    except Exception as error:
        why = str(error).partition("\n")[0] or type(error).__name__
        logging.getLogger("firenet").warning(
            "warning: Triton does not run here (%s), so steps are slower. It needs gcc and Python's headers.", why
        )
        return False
    return True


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


def call_compiled(function: Callable[..., Any], rows: int, *arguments: Any) -> Any:
    """The number of rows stays a variable, so that one compilation serves every grid."""
    given = list(arguments)
    for number, argument in enumerate(arguments):
        if isinstance(argument, Tensor) and argument.shape[:1] == (rows,):
            # The mark goes on a new tensor, so that the caller's own stays as it was.
            given[number] = argument.view_as(argument) if argument.requires_grad else argument.detach()
            torch._dynamo.maybe_mark_dynamic(given[number], 0)
    return _compiled(function)(*given)
