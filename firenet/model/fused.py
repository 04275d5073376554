"""Pointwise steps that reuse their input's memory where no gradient needs it. On large scenes, memory is the cost."""

import torch
from jaxtyping import Float
from torch import Tensor
from torch.nn import functional


def gelu(scratch: Float[Tensor, "..."]) -> Float[Tensor, "..."]:
    """`scratch` must not be used again."""
    return functional.gelu(scratch) if scratch.requires_grad else torch.ops.aten.gelu_(scratch)


def add(kept: Float[Tensor, "..."], scratch: Float[Tensor, "..."]) -> Float[Tensor, "..."]:
    """The sum, in the precision of `kept`. `scratch` must not be used again."""
    # Autograd would copy a view's whole base to track a change to it.
    in_place = scratch.dtype == kept.dtype and not (scratch.requires_grad and scratch._is_view())
    return scratch.add_(kept) if in_place else kept + scratch
