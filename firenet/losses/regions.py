"""Terms at the scale of 4 and 16 m cells, which forgive a plume for being a cell off."""

from collections.abc import Iterable

import torch
from jaxtyping import Float
from torch import Tensor

from firenet import physics
from firenet.backends import LinearMap
from firenet.data import State
from firenet.fields import FIELDS
from firenet.losses.context import FEWEST_AVERAGED_STEPS, LossContext, Trajectory, huber

HOT_EDGE_K = 10.0
"""Over how many kelvin a cell goes from cold to hot, so that the overlap has a gradient."""
UPDRAUGHT_WEIGHT = 4.0
"""Of W against each other field in `variance`: a plume puffs upward."""

Moments = tuple[Float[Tensor, "node field"], Float[Tensor, "cell field"]]
"""Values on the nodes, and the mean of their squares in each 4 m cell."""


def overlap(predicted: Trajectory, true: Trajectory, context: LossContext) -> Float[Tensor, ""]:
    """One minus the Dice overlap of the hot cells: 0 where they coincide, near 1 where they are apart."""
    levels, temperature = [], context.model.fields.columns["temperature"]
    for pair in ((predicted.summary.fine, true.summary.fine), (predicted.summary.coarse, true.summary.coarse)):
        ours, theirs = (torch.sigmoid((x[..., temperature] - physics.HOT_RISE_K) / HOT_EDGE_K) for x in pair)
        levels.append((ours - theirs).square().sum(-1) / (1 + (ours.square() + theirs.square()).sum(-1)))
    return torch.stack(levels).mean()


def pooled_heat(predicted: Trajectory, true: Trajectory, context: LossContext) -> Float[Tensor, ""]:
    """Heat release at 4 m, on a linear scale, so that it holds the amount of heat and not only its place."""
    heat = context.model.fields.columns["hrrpuv"]
    ours, theirs = (run.summary.fine[..., heat] / FIELDS["hrrpuv"].scale for run in (predicted, true))
    return huber(ours - theirs).sum(-1).mean()


def _spread(steps: Iterable[Moments], pool: LinearMap) -> Float[Tensor, "cell field"]:
    """Each node's standard deviation over time, as an rms over each cell. No more than one step is held at once."""
    count, (total, squares) = 1, next(steps := iter(steps))
    for values, pooled_squares in steps:
        count, total, squares = count + 1, total + values, squares + pooled_squares
    return ((squares / count - pool((total / count).square())).clamp(min=0) + 1e-4).sqrt()


def variance(predicted: Trajectory, true: Trajectory, context: LossContext) -> Float[Tensor, ""] | None:
    """Compares how much the gas fluctuates in each 4 m cell, whatever its phase. A steady, blurred plume loses."""
    if len(true.states) < FEWEST_AVERAGED_STEPS:
        return None
    model, domain, pool = context.model, context.domain, context.domain.levels()[0].pool
    names = [field.name for field in model.fields.gas if field.kind == "change"]
    transported = domain.tensor([model.fields.columns[name] for name in names]).long()
    weights = domain.tensor([UPDRAUGHT_WEIGHT if name == "w" else 1.0 for name in names])
    centre = model.encode_gas(true.states[0], domain)  # near the mean, so that the squares do not cancel
    per_change = model.gas_scaling.value_size / model.gas_scaling.change_size

    def moments(state: State) -> Moments:
        values = ((model.encode_gas(state, domain) - centre) * per_change).index_select(1, transported)
        return values, pool(values.square())

    ours, theirs = map(context.recomputed(moments), predicted.states), map(moments, true.states)
    errors = huber(_spread(ours, pool) - _spread(theirs, pool), 0.1).mean(0)
    return errors @ weights / weights.sum()
