"""Terms on the heat that reaches the house."""

import torch
from jaxtyping import Float
from torch import Tensor

from firenet import physics

LIMIT_EDGE = 4.0
"""Over how many kW/m² a face goes from below the limit to above it, so that the count has a gradient."""
QUANTILES = 32


def above_limit(flux: Float[Tensor, "..."]) -> Float[Tensor, "..."]:
    return torch.sigmoid((flux - physics.FLUX_LIMIT) / LIMIT_EDGE)


def exceedance(
    predicted: Float[Tensor, "step face"], true: Float[Tensor, "step face"], areas: Float[Tensor, " face"]
) -> Float[Tensor, ""]:
    """Whether each face is above the limit at each step, and its share of the window above it."""
    error = above_limit(predicted) - above_limit(true)
    return ((error.square().mean(0) + error.mean(0).square()) * areas).sum() / areas.sum()


def flux_quantiles(flux: Float[Tensor, "step face"], areas: Float[Tensor, " face"]) -> Float[Tensor, "step quantile"]:
    """The flux that each share of the house's area stays under."""
    ordered, order = flux.sort(dim=-1)
    shares = (torch.arange(QUANTILES, device=flux.device) + 0.5) / QUANTILES * areas.sum()
    return ordered.gather(-1, torch.searchsorted(areas[order].cumsum(-1), shares.repeat(len(flux), 1)))


def distribution_residual(
    predicted: Float[Tensor, "step face"], true: Float[Tensor, "step face"], areas: Float[Tensor, " face"], peak: Tensor
) -> Float[Tensor, ""]:
    """The earth mover's distance between the two distributions of flux, relative to the true mean flux."""
    ours, theirs = flux_quantiles(predicted, areas).mean(0), flux_quantiles(true, areas).mean(0)
    size = theirs.abs().mean()
    return physics.residual(size + (ours - theirs).abs().mean(), size, peak)
