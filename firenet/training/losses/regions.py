"""Terms at the scale of 4 and 16 m cells, which forgive a plume for being a cell off."""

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
FEWEST_VARIANCE_STEPS = 4


def overlap(predicted: Summary, true: Summary) -> Float[Tensor, ""]:
    """One minus the Dice overlap of the hot cells: 0 where they coincide, near 1 where they are apart."""
    levels = []
    for pair in ((predicted.fine, true.fine), (predicted.coarse, true.coarse)):
        ours, theirs = (torch.sigmoid((x[..., GAS["temperature"]] - physics.HOT_RISE_K) / HOT_EDGE_K) for x in pair)
        levels.append((ours - theirs).square().sum(-1) / (1 + (ours.square() + theirs.square()).sum(-1)))
    return torch.stack(levels).mean()


def pooled_heat(predicted: Summary, true: Summary) -> Float[Tensor, ""]:
    """On a linear scale, so that it holds the amount of heat and not only its place."""
    ours, theirs = (summary.fine[..., GAS["hrrpuv"]] / FIELDS["hrrpuv"].knee for summary in (predicted, true))
    return huber(ours - theirs).sum(-1).mean()


def variance(
    predicted: Float[Tensor, "step node field"], true: Float[Tensor, "step node field"], pool: LinearMap
) -> Float[Tensor, ""]:
    """Compares how much the gas fluctuates in each 4 m cell, whatever its phase. A steady, blurred plume loses."""
    spreads = [(pool((run - run.mean(0)).square().mean(0)) + 1e-4).sqrt() for run in (predicted, true)]
    return huber(spreads[0] - spreads[1], 0.1).mean()
