"""Terms on each node and each face, weighted toward the fire."""

import torch
from jaxtyping import Bool, Float
from torch import Tensor

from firenet import physics
from firenet.backends.operations import fused
from firenet.data import State
from firenet.data.state import columns
from firenet.losses.context import LossContext, huber

HOT_FLUX = 5.0
"""kW/m² of incident flux at which a face counts as in the fire. The house's walls are held at ambient."""
COLD_RISE_K = 5.0
"""Without any fire, a point counts as hot from here on. A lone warm spot would otherwise grow until it is truly hot."""
LARGEST_HOT_WEIGHT = 50.0
"""So that a handful of hot points cannot carry half of the loss."""
RMS_KELVIN = 20.0
"""The error in temperature that counts as 1 m/s: about the proportion in which two FDS runs of one scenario differ."""

Errors = tuple[Float[Tensor, "n field"], Float[Tensor, "n field_or_1"]]
"""Differences between two states in the network's scaling, and the weight of each."""


@fused
def hot_weights(hot: Bool[Tensor, "n 1"], counted: Float[Tensor, "n field"]) -> Float[Tensor, "n field"]:
    """Weights that sum to one, of which the hot points carry half, or their own share if that is more."""
    hot_total = (counted * hot).sum()
    boost = ((counted.sum() - hot_total) / hot_total.clamp(min=1e-9)).clamp(1, LARGEST_HOT_WEIGHT)
    weights = counted * torch.where(hot, boost, 1.0)
    return weights / weights.sum().clamp(min=1e-9)


def _either_above(predicted: State, true: State, name: str, limit: float) -> Bool[Tensor, "n 1"]:
    return ((predicted[name] > limit) | (true[name] > limit))[:, None]


def _hot_c(context: LossContext) -> float:
    return context.domain.scenario.ambient_c + (COLD_RISE_K if context.kind == "cold" else physics.HOT_RISE_K)


def gas_errors(predicted: State, true: State, context: LossContext) -> Errors:
    model, domain = context.model, context.domain
    hot = _either_above(predicted, true, "temperature", _hot_c(context))
    return model.encode_gas(predicted, domain) - model.encode_gas(true, domain), hot_weights(hot, domain.is_gas.float())


def wall_errors(predicted: State, true: State, context: LossContext) -> Errors:
    model, domain = context.model, context.domain
    hot = _either_above(predicted, true, "wall_temperature", _hot_c(context))
    hot |= _either_above(predicted, true, "incident_flux", HOT_FLUX)
    counted = context.targets.learned_walls(
        context.options.ground_flux_weight, model.settings.pmma_burning == "learned"
    )
    return model.encode_wall(predicted, domain) - model.encode_wall(true, domain), hot_weights(hot, counted)


@fused
def _weighted_huber(
    errors: Float[Tensor, "n field"], weights: Float[Tensor, "n _"], factor: Float[Tensor, " field"], width: float
) -> Float[Tensor, ""]:
    return (huber(errors * factor, width) * weights).sum()


def gas(predicted: State, true: State, context: LossContext, velocities: bool = True) -> Float[Tensor, ""]:
    """Huber error on every node, in units of each field's typical change in a step."""
    (errors, weights), scaling = gas_errors(predicted, true, context), context.model.gas_scaling
    factor = scaling.value_size / scaling.change_size
    if not velocities:
        factor[columns(true.fields, "u", "w")] = 0
    return _weighted_huber(errors, weights, factor, context.options.huber_width) / len(factor)


def faces(predicted: State, true: State, context: LossContext) -> Float[Tensor, ""]:
    """The same on every face."""
    (errors, weights), scaling = wall_errors(predicted, true, context), context.model.wall_scaling
    return _weighted_huber(errors, weights, scaling.value_size / scaling.change_size, context.options.huber_width)


def cold(predicted: State, ambient: State, context: LossContext) -> Float[Tensor, ""]:
    """Any departure from ambient, but for the velocities, which buildings disturb."""
    return gas(predicted, ambient, context, velocities=False) + faces(predicted, ambient, context)


def rms(predicted: State, true: State, context: LossContext) -> Float[Tensor, ""]:
    """Of T, U, V and W, with every node alike. The root gives a quiet window as much gradient as a violent one."""
    is_gas, flow = context.domain.is_gas, columns(true.fields, "temperature", "w")
    mean_square = ((predicted.gas[:, flow] - true.gas[:, flow]) * is_gas).square().sum(0) / is_gas.sum()
    return (torch.cat([mean_square[:1] / RMS_KELVIN**2, mean_square[-3:]]) + 1e-6).sqrt().mean()
