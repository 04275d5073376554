"""A fast path is taken only once it has given the plain result on the machine at hand."""

import logging
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

LARGEST_DIFFERENCE = 0.05
"""This catches wrong code, and lets the roundings of bf16 pass. `make gpu-check` has the fine limits."""


def passes(path: str, fast_and_plain: Callable[[], Sequence[Sequence[Tensor]]]) -> bool:
    """Whether the two lists of results can be had, and agree. If not, it warns and says why."""
    try:
        for fast, plain in zip(*fast_and_plain(), strict=True):
            fast, plain = (values.detach().float().nan_to_num(0, 0, 0) for values in (fast, plain))
            if fast.shape != plain.shape or (fast - plain).norm() > LARGEST_DIFFERENCE * plain.norm():
                raise ArithmeticError("its result is not the plain one")
    except torch.OutOfMemoryError:
        raise
    except Exception as error:  # compilers and drivers raise every kind
        why = str(error).partition("\n")[0] or type(error).__name__
        logging.getLogger("firenet").warning("warning: %s is off, so steps are slower: %s", path, why)
        return False
    return True
