"""Soft penalties on totals, with dead zones: conservation, and the terms of long rollouts."""

from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor

from firenet import physics
from firenet.fields import GAS_FIELDS
from firenet.training.losses.house import distribution_residual
from firenet.training.losses.pointwise import huber
from firenet.training.losses.settings import DeadZones
from firenet.training.losses.summary import HRR, Summary

HUBER_WIDTH = 0.1
NO_DEAD_ZONES = DeadZones(heat=0, fields=0, dose=0, time_above=0, flux_distribution=0)
SMALLEST_PEAK_TOTALS = (1000.0, 1000.0, 0.1)
"""kW, kJ and kg: what stands in for the peaks in a scene with little or no fire."""
SMALLEST_PEAK_RELEASE = 0.05  # kg/s


class Peaks(NamedTuple):
    """The scene's largest values, of which 1% keeps a relative error finite where the truth is nil."""

    cell_totals: Float[Tensor, " 3"]
    domain_totals: Float[Tensor, " 3"]
    coarse: Float[Tensor, " gas_field"]
    house_flux: Float[Tensor, ""]
    release: Float[Tensor, " vapour"]

    @classmethod
    def of(cls, frames: Summary) -> "Peaks":
        smallest = frames.totals.new_tensor(SMALLEST_PEAK_TOTALS)
        # A mean velocity passes through zero, so its relative error needs a firmer floor than a fire's fields do.
        knees = frames.coarse.new_tensor([field.scale * (25 if field.unit == "m/s" else 1) for field in GAS_FIELDS])
        return cls(
            frames.totals.amax((0, 1)).maximum(smallest),
            frames.totals.sum(1).amax(0).maximum(smallest),
            frames.coarse.abs().amax((0, 1)).maximum(knees),
            frames.house_flux.mean(1).nan_to_num().max().clamp(min=physics.FLUX_LIMIT),
            frames.release.amax(0).clamp(min=SMALLEST_PEAK_RELEASE),
        )


class Exposure(NamedTuple):
    """Of the house, over a whole rollout."""

    dose: Float[Tensor, ""]  # kJ
    time_above: Float[Tensor, ""]  # m²·s


def penalty(residual: Float[Tensor, "..."], dead_zone: float) -> Float[Tensor, ""]:
    """Nothing within the dead zone, and the same for too much as for too little beyond it."""
    return huber((residual.abs() - dead_zone).clamp(min=0), HUBER_WIDTH).mean()


def conservation(predicted: Summary, true: Summary, peaks: Peaks, zones: DeadZones) -> Float[Tensor, ""]:
    parts = [
        penalty(physics.residual(predicted.totals, true.totals, peaks.cell_totals), zones.fields),
        penalty(physics.residual(predicted.totals.sum(-2), true.totals.sum(-2), peaks.domain_totals), zones.heat),
    ]
    if len(peaks.release):
        parts.append(penalty(physics.residual(predicted.release, true.release, peaks.release), zones.heat))
    return torch.stack(parts).mean()


def house_power(predicted: Summary, true: Summary, areas: Float[Tensor, " face"], peaks: Peaks) -> Float[Tensor, ""]:
    """Pointwise losses on compressed fluxes lean toward the median, which is not what adds up to a dose."""
    ours, theirs = ((summary.house_flux.mean(0) * areas).sum() / areas.sum() for summary in (predicted, true))
    return penalty(physics.residual(ours, theirs, peaks.house_flux), 0.0)


def gas_residuals(predicted: Summary, true: Summary, peaks: Peaks) -> dict[str, Float[Tensor, "..."]]:
    """Of the means over the window, by the name of their dead zone."""
    return {
        "heat": physics.residual(predicted.heat_release.mean(), true.heat_release.mean(), peaks.domain_totals[HRR]),
        "fields": physics.residual(predicted.coarse.mean(0), true.coarse.mean(0), peaks.coarse),
    }


def long_gas_terms(predicted: Summary, true: Summary, peaks: Peaks, zones: DeadZones) -> dict[str, Float[Tensor, ""]]:
    residuals = gas_residuals(predicted, true, peaks)
    return {
        "total_heat": penalty(residuals["heat"], zones.heat),
        "coarse_fields": penalty(residuals["fields"], zones.fields),
    }


def long_house_terms(
    fluxes: tuple[Float[Tensor, "step face"], Float[Tensor, "step face"]],
    exposures: tuple[Exposure, Exposure],
    areas: Float[Tensor, " face"],
    seconds: float,
    peaks: Peaks,
    zones: DeadZones,
) -> dict[str, Float[Tensor, ""]]:
    """Each pair is the prediction's and the truth's: the flux in the gradient window, the exposure over `seconds`."""
    (ours, theirs), area_time = exposures, areas.sum() * seconds
    return {
        "dose": penalty(physics.residual(ours.dose, theirs.dose, peaks.house_flux * area_time), zones.dose),
        "time_above": penalty(physics.residual(ours.time_above, theirs.time_above, area_time), zones.time_above),
        "flux_distribution": penalty(distribution_residual(*fluxes, areas, peaks.house_flux), zones.flux_distribution),
    }
