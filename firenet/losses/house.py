"""Terms on the heat that reaches the house. None applies to a scene without one."""

import torch
from jaxtyping import Float
from torch import Tensor

from firenet import physics
from firenet.losses.context import FEWEST_AVERAGED_STEPS, LossContext, Trajectory, penalty
from firenet.losses.summary import above_limit, flux_distribution_residual

Loss = Float[Tensor, ""] | None


def exceedance(predicted: Trajectory, true: Trajectory, context: LossContext) -> Loss:
    """Whether each face is above the flux limit at each step, and its share of the window above it."""
    if not len(areas := context.targets.summarise.house_areas):
        return None
    error = above_limit(predicted.summary.house_flux) - above_limit(true.summary.house_flux)
    return ((error.square().mean(0) + error.mean(0).square()) * areas).sum() / areas.sum()


def power(predicted: Trajectory, true: Trajectory, context: LossContext) -> Loss:
    """The window's mean net heat. Pointwise terms on compressed fluxes lean toward the median, and miss the dose."""
    if not len(areas := context.targets.summarise.house_areas) or len(true.states) < FEWEST_AVERAGED_STEPS:
        return None
    ours, theirs = ((run.summary.house_flux.mean(0) * areas).sum() / areas.sum() for run in (predicted, true))
    # Relative to the run's mean and not the window's own, each window counts as it does in the dose.
    mean, peak = context.targets.peaks.mean_house_flux, context.targets.peaks.house_flux
    return penalty(physics.residual(mean + ours - theirs, mean, peak), 0.0)


def _exposure_residuals(predicted: Trajectory, true: Trajectory, context: LossContext) -> Float[Tensor, " 2"] | None:
    areas, peak_flux = context.targets.summarise.house_areas, context.targets.peaks.house_flux
    if predicted.exposure is None or true.exposure is None or not len(areas):
        return None
    peaks = torch.stack([peak_flux, torch.ones_like(peak_flux)]) * areas.sum() * context.seconds
    return physics.residual(predicted.exposure, true.exposure, peaks)


def dose(predicted: Trajectory, true: Trajectory, context: LossContext) -> Loss:
    """Over the whole rollout."""
    residuals = _exposure_residuals(predicted, true, context)
    return None if residuals is None else penalty(residuals[0], context.dead_zones.dose)


def time_above(predicted: Trajectory, true: Trajectory, context: LossContext) -> Loss:
    """Area × time above the flux limit, over the whole rollout."""
    residuals = _exposure_residuals(predicted, true, context)
    return None if residuals is None else penalty(residuals[1], context.dead_zones.time_above)


def flux_distribution(predicted: Trajectory, true: Trajectory, context: LossContext) -> Loss:
    """How the flux is distributed over the house's area, whichever faces take it."""
    if not len(areas := context.targets.summarise.house_areas):
        return None
    residual = flux_distribution_residual(predicted.summary, true.summary, areas, context.targets.peaks)
    return penalty(residual, context.dead_zones.flux_distribution)
