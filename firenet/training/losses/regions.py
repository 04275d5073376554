"""Terms at the scale of 4 and 16 m cells, which forgive a plume for being a cell off."""

from collections.abc import Iterable

import torch
from jaxtyping import Float
from torch import Tensor

from firenet import physics
from firenet.backends import LinearMap
from firenet.fields import FIELDS, GAS
from firenet.training.losses.pointwise import huber
from firenet.training.losses.summary import Summary

HOT_EDGE_K = 10.0
"""Over how many kelvin a cell goes from cold to hot, so that the overlap has a gradient."""

Moments = tuple[Float[Tensor, "node field"], Float[Tensor, "cell field"]]


def overlap(predicted: Summary, true: Summary) -> Float[Tensor, ""]:
    """One minus the Dice overlap of the hot cells: 0 where they coincide, near 1 where they are apart."""
    levels = []
    for pair in ((predicted.fine, true.fine), (predicted.coarse, true.coarse)):
        ours, theirs = (torch.sigmoid((x[..., GAS["temperature"]] - physics.HOT_RISE_K) / HOT_EDGE_K) for x in pair)
        levels.append((ours - theirs).square().sum(-1) / (1 + (ours.square() + theirs.square()).sum(-1)))
    return torch.stack(levels).mean()


def pooled_heat(predicted: Summary, true: Summary) -> Float[Tensor, ""]:
    """On a linear scale, so that it holds the amount of heat and not only its place."""
    ours, theirs = (summary.fine[..., GAS["hrrpuv"]] / FIELDS["hrrpuv"].scale for summary in (predicted, true))
    return huber(ours - theirs).sum(-1).mean()


def moments(values: Float[Tensor, "node field"], pool: LinearMap) -> Moments:
    return values, pool(values.square())


def _spread(steps: Iterable[Moments], pool: LinearMap) -> Float[Tensor, "cell field"]:
    """Each node's standard deviation over time, as an rms over each cell. No more than one step is held at once."""
    count, (total, squares) = 1, next(steps := iter(steps))
    for values, pooled_squares in steps:
        count, total, squares = count + 1, total + values, squares + pooled_squares
    return ((squares / count - pool((total / count).square())).clamp(min=0) + 1e-4).sqrt()


def variance(predicted: Iterable[Moments], true: Iterable[Moments], pool: LinearMap) -> Float[Tensor, ""]:
    """Compares how much the gas fluctuates in each 4 m cell, whatever its phase. A steady, blurred plume loses."""
    return huber(_spread(predicted, pool) - _spread(true, pool), 0.1).mean()
