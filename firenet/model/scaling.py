"""Between physical values and the numbers that the network reads and writes.

Fields are heavy-tailed, so they are compressed: linear near ambient, a square root far from it. Unlike a logarithm,
this turns back into a mere square, so a slow drift in a rollout cannot overflow.
"""

from collections.abc import Sequence
from typing import Any

import torch
from jaxtyping import Float
from torch import Tensor, nn

from firenet.fields import Field


class _Compress(torch.autograd.Function):
    """Its slope follows from its result, which spares autograd four saved tensors and their passes."""

    @staticmethod
    def forward(ctx: Any, values: Tensor) -> Tensor:
        scratch = values.abs().mul_(0.5).add_(0.25).sqrt_().add_(0.5)
        compressed = torch.div(values, scratch, out=scratch)
        ctx.save_for_backward(compressed)
        return compressed

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        return gradient / ctx.saved_tensors[0].abs().add_(1)


def compress(values: Float[Tensor, "..."]) -> Float[Tensor, "..."]:
    """The inverse of `expand`."""
    return _Compress.apply(values)


def expand(compressed: Float[Tensor, "..."]) -> Float[Tensor, "..."]:
    return torch.addcmul(compressed, compressed, compressed.abs(), value=0.5)


def floor(values: Float[Tensor, "..."], lowest: Float[Tensor, "..."], gradient: float) -> Float[Tensor, "..."]:
    """Clamp from below, and still pass the share `gradient` of the gradient where the clamp acts."""
    clamped = values.clamp(min=lowest)
    if not values.requires_grad:
        return clamped
    shortfall = values - clamped
    return torch.add(clamped, shortfall - shortfall.detach(), alpha=gradient)


class Scaling(nn.Module):
    """For one group of fields. The sizes are measured on the training scenes and saved with the weights."""

    knee: Float[Tensor, " field"]
    value_size: Float[Tensor, " field"]
    change_size: Float[Tensor, " field"]
    is_change: Float[Tensor, " field"]
    lowest: Float[Tensor, " field"]

    def __init__(self, fields: Sequence[Field]) -> None:
        super().__init__()
        self.register_buffer("knee", torch.tensor([field.knee for field in fields]))
        self.register_buffer("value_size", torch.ones(len(fields)))
        self.register_buffer("change_size", torch.ones(len(fields)))
        self.register_buffer("is_change", torch.tensor([float(field.kind == "change") for field in fields]))
        self.register_buffer("lowest", torch.tensor([-torch.inf if f.floor is None else f.floor for f in fields]))

    def encode(self, values: Float[Tensor, "... field"], rest: Float[Tensor, "#n field"]) -> Float[Tensor, "... field"]:
        """Zero at `rest`, the value in undisturbed air, and about one in the fire."""
        return compress((values - rest).div_(self.knee)) / self.value_size

    def decode(
        self,
        output: Float[Tensor, "n field"],
        values: Float[Tensor, "n field"],
        encoded: Float[Tensor, "n field"],
        rest: Float[Tensor, "#n field"],
        floor_gradient: float,
    ) -> Float[Tensor, "n field"]:
        """The next values. An output of zero leaves a transported field exactly as it is, and the others at rest."""
        start = encoded * (self.is_change * self.value_size)
        end = torch.addcmul(start, output, torch.lerp(self.value_size, self.change_size, self.is_change))
        base = torch.where(self.is_change > 0, values, rest)
        return floor(torch.addcmul(base, expand(end) - expand(start), self.knee), self.lowest, floor_gradient)

    def shifted(
        self, values: Float[Tensor, "n field"], changes: Float[Tensor, "n field"], rest: Float[Tensor, "#n field"]
    ) -> Float[Tensor, "n field"]:
        """The values moved by `changes`, which are in units of each field's typical change in a step."""
        moved = compress((values - rest) / self.knee) + changes * self.change_size
        return (rest + expand(moved) * self.knee).clamp(min=self.lowest)
