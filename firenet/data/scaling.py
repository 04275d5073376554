"""Between physical values and the numbers that the network reads and writes.

Fields are heavy-tailed, so they are compressed: linear near ambient, a square root far from it. Unlike a logarithm,
this turns back into a mere square, so a slow drift in a rollout cannot overflow.
"""

from collections.abc import Sequence
from typing import Any

import torch
from jaxtyping import Float
from torch import Tensor, nn

from firenet.backends.operations import fused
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


class _Floor(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, values: Tensor, lowest: Tensor, reach: Tensor | float, share: float) -> Tensor:
        ctx.share = share
        ctx.save_for_backward(values < lowest, values < lowest - reach)
        return values.clamp(min=lowest)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor | None, None, None]:
        clamped, out_of_reach = ctx.saved_tensors
        passed = torch.where(clamped, ctx.share * gradient, gradient)
        by_floor = gradient * clamped if ctx.needs_input_grad[1] else None
        return passed.masked_fill_(out_of_reach & (gradient > 0), 0), by_floor, None, None


def floor(
    values: Float[Tensor, "..."], lowest: Float[Tensor, "..."], reach: Float[Tensor, "..."] | float, gradient: float
) -> Float[Tensor, "..."]:
    """Clamp from below, and still pass the share `gradient` of the gradient where the clamp acts.

    A push downward changes nothing there and so would never end. It stops `reach` below the floor.
    """
    return _Floor.apply(values, lowest, reach, gradient) if values.requires_grad else values.clamp(min=lowest)


class Scaling(nn.Module):
    """For one group of fields. The sizes are measured on the training scenes and saved with the weights."""

    scale: Float[Tensor, " field"]
    value_size: Float[Tensor, " field"]
    change_size: Float[Tensor, " field"]
    is_change: Float[Tensor, " field"]
    lowest: Float[Tensor, " field"]

    def __init__(self, fields: Sequence[Field]) -> None:
        super().__init__()
        self.register_buffer("scale", torch.tensor([field.scale for field in fields]))
        self.register_buffer("value_size", torch.ones(len(fields)))
        self.register_buffer("change_size", torch.ones(len(fields)))
        self.register_buffer("is_change", torch.tensor([float(field.kind == "change") for field in fields]))
        self.register_buffer("lowest", torch.tensor([-torch.inf if f.floor is None else f.floor for f in fields]))

    @fused
    def encode(
        self, values: Float[Tensor, "... field"], ambient: Float[Tensor, "#n field"]
    ) -> Float[Tensor, "... field"]:
        """Zero at `ambient`, the value in undisturbed air, and about one in the fire."""
        return compress((values - ambient).div_(self.scale)) / self.value_size

    def decode(
        self,
        output: Float[Tensor, "n field"],
        values: Float[Tensor, "n field"],
        encoded: Float[Tensor, "n field"],
        ambient: Float[Tensor, "#n field"],
        floor_gradient: float,
    ) -> Float[Tensor, "n field"]:
        """The next values. An output of zero keeps a transported field exactly, and puts the others at ambient."""
        start = encoded * (self.is_change * self.value_size)
        end = torch.addcmul(start, output, torch.lerp(self.value_size, self.change_size, self.is_change))
        base = torch.where(self.is_change > 0, values, ambient)
        moved = torch.addcmul(base, expand(end) - expand(start), self.scale)
        return floor(moved, self.lowest, self.scale, floor_gradient)

    def shifted(
        self, values: Float[Tensor, "n field"], changes: Float[Tensor, "n field"], ambient: Float[Tensor, "#n field"]
    ) -> Float[Tensor, "n field"]:
        """The values moved by `changes`, which are in units of each field's typical change in a step."""
        moved = compress((values - ambient) / self.scale) + changes * self.change_size
        return (ambient + expand(moved) * self.scale).clamp(min=self.lowest)
