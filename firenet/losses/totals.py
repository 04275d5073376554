"""Soft penalties on the gas's totals, with dead zones.

An error relative to no fire at all would dwarf every other scene's, so a scene without one has no term on its heat.
"""

import torch
from jaxtyping import Float
from torch import Tensor

from firenet import physics
from firenet.losses.context import FEWEST_AVERAGED_STEPS, LossContext, Trajectory, penalty
from firenet.losses.summary import coarse_residual, heat_residual


def conservation(predicted: Trajectory, true: Trajectory, context: LossContext) -> Float[Tensor, ""] | None:
    """HRR, E_s and M_Z in 16 m cells and in the domain, and each vapour's release."""
    if not context.domain.scenario.sources:
        return None
    ours, theirs, peaks, zones = predicted.summary, true.summary, context.targets.peaks, context.dead_zones
    parts = [
        penalty(physics.residual(ours.totals, theirs.totals, peaks.cell_totals), zones.fields),
        penalty(physics.residual(ours.totals.sum(-2), theirs.totals.sum(-2), peaks.domain_totals), zones.heat),
    ]
    if len(peaks.release):
        parts.append(penalty(physics.residual(ours.release, theirs.release, peaks.release), zones.heat))
    return torch.stack(parts).mean()


def total_heat(predicted: Trajectory, true: Trajectory, context: LossContext) -> Float[Tensor, ""] | None:
    """The domain's heat release."""
    if not context.domain.scenario.sources:
        return None
    return penalty(heat_residual(predicted.summary, true.summary, context.targets.peaks), context.dead_zones.heat)


def mean_heat(predicted: Trajectory, true: Trajectory, context: LossContext) -> Float[Tensor, ""] | None:
    """The same in a short window, once it is long enough to average out the plume's puffs."""
    return total_heat(predicted, true, context) if len(true.states) >= FEWEST_AVERAGED_STEPS else None


def coarse_fields(predicted: Trajectory, true: Trajectory, context: LossContext) -> Float[Tensor, ""]:
    """Every gas field's mean in 16 m cells."""
    return penalty(coarse_residual(predicted.summary, true.summary, context.targets.peaks), context.dead_zones.fields)
