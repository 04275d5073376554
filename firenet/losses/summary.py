"""The coarse quantities of a state that the terms on regions, totals and the house compare."""

from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from firenet import physics
from firenet.backends.operations import fused
from firenet.data import Domain, State
from firenet.fields import FieldSet
from firenet.grid.faces import Role

HRR = 0
"""The heat release's place among the totals."""
LIMIT_EDGE = 4.0
"""Over how many kW/m² a face goes from below the flux limit to above it, so that the count has a gradient."""
SMALLEST_PEAK_TOTALS = (1000.0, 1000.0, 0.1)
"""kW, kJ and kg: what stands in for the peaks in a scene with little or no fire."""
SMALLEST_PEAK_RELEASE = 0.05  # kg/s
QUANTILES = 32


class Summary(NamedTuple):
    """Of one state, or of several along a first axis."""

    fine: Float[Tensor, "*step fine_cell gas_field"]
    coarse: Float[Tensor, "*step coarse_cell gas_field"]
    """Each field's mean distance from ambient, in the 4 m cells and in the 16 m cells that hold gas."""
    totals: Float[Tensor, "*step coarse_cell 3"]
    """HRR (kW), E_s (kJ) and M_Z (kg)."""
    house_flux: Float[Tensor, "*step house_face"]
    """Net, in kW/m²."""
    release: Float[Tensor, "*step vapour"]
    """kg/s, without what the scenario prescribes."""

    @classmethod
    def stack(cls, steps: list["Summary"]) -> "Summary":
        return cls(*map(torch.stack, zip(*steps, strict=True)))

    @property
    def heat_release(self) -> Float[Tensor, "*step"]:
        return self.totals[..., HRR].sum(-1)


class Peaks(NamedTuple):
    """The scene's largest values, of which 1% keeps a relative error finite where the truth is nil."""

    cell_totals: Float[Tensor, " 3"]
    domain_totals: Float[Tensor, " 3"]
    coarse: Float[Tensor, " gas_field"]
    house_flux: Float[Tensor, ""]
    release: Float[Tensor, " vapour"]
    mean_house_flux: Float[Tensor, ""]
    """Its size on average over the probed frames, which are denser at the run's start."""

    @classmethod
    def of(cls, frames: Summary, fields: FieldSet) -> "Peaks":
        smallest = frames.totals.new_tensor(SMALLEST_PEAK_TOTALS)
        # A mean velocity passes through zero, so its relative error needs a higher floor than a fire's fields do.
        scales = frames.coarse.new_tensor([field.scale * (25 if field.unit == "m/s" else 1) for field in fields.gas])
        house_flux = frames.house_flux.mean(1).nan_to_num()
        return cls(
            frames.totals.amax((0, 1)).maximum(smallest),
            frames.totals.sum(1).amax(0).maximum(smallest),
            frames.coarse.abs().amax((0, 1)).maximum(scales),
            house_flux.max().clamp(min=physics.FLUX_LIMIT),
            frames.release.amax(0).clamp(min=SMALLEST_PEAK_RELEASE),
            house_flux.abs().mean(),
        )


def above_limit(flux: Float[Tensor, "..."]) -> Float[Tensor, "..."]:
    return torch.sigmoid((flux - physics.FLUX_LIMIT) / LIMIT_EDGE)


def _flux_quantiles(flux: Float[Tensor, "step face"], areas: Float[Tensor, " face"]) -> Float[Tensor, " quantile"]:
    """The flux that each share of the house's area stays under, as a mean over the steps."""
    ordered, order = flux.sort(dim=-1)
    shares = (torch.arange(QUANTILES, device=flux.device) + 0.5) / QUANTILES * areas.sum()
    return ordered.gather(-1, torch.searchsorted(areas[order].cumsum(-1), shares.repeat(len(flux), 1))).mean(0)


def flux_distribution_residual(
    predicted: Summary, true: Summary, areas: Float[Tensor, " face"], peaks: Peaks
) -> Float[Tensor, ""]:
    """The earth mover's distance between the two distributions of flux, relative to the true mean flux."""
    ours, theirs = _flux_quantiles(predicted.house_flux, areas), _flux_quantiles(true.house_flux, areas)
    size = theirs.abs().mean()
    return physics.residual(size + (ours - theirs).abs().mean(), size, peaks.house_flux)


def heat_residual(predicted: Summary, true: Summary, peaks: Peaks) -> Float[Tensor, ""]:
    """Of the domain's mean heat release over the steps."""
    return physics.residual(predicted.heat_release.mean(), true.heat_release.mean(), peaks.domain_totals[HRR])


def coarse_residual(predicted: Summary, true: Summary, peaks: Peaks) -> Float[Tensor, "coarse_cell gas_field"]:
    """Of each field's mean over the steps."""
    return physics.residual(predicted.coarse.mean(0), true.coarse.mean(0), peaks.coarse)


def _stopped_at(values: Float[Tensor, "n field"], floors: Float[Tensor, " field"] | float) -> Float[Tensor, "n field"]:
    """Without gradient where a floor holds a value.

    A total that is too large would push every cold point further under its floor, to no effect and so without end.
    """
    return torch.where(values > floors, values, values.detach())


@fused
def _amounts(
    gas: Float[Tensor, "node gas_field"],
    ambient: Float[Tensor, "node gas_field"],
    floors: Float[Tensor, " gas_field"],
    ambient_c: Float[Tensor, ""],
    names: tuple[str, ...],
) -> Float[Tensor, "node gas_field+3"]:
    """Each field's distance from ambient, and the conserved densities."""
    gas = _stopped_at(gas, floors)
    densities = physics.conserved_densities(dict(zip(names, gas.unbind(1), strict=True)), ambient_c)
    return torch.cat([gas - ambient, torch.stack(list(densities.values()), 1)], dim=1)


class Summariser:
    """Makes the summaries of one scene's states."""

    def __init__(self, domain: Domain, fields: FieldSet, vapours: list[str]) -> None:
        scenario, faces = domain.scenario, domain.scenario.faces
        self._domain, (self._fine, self._coarse) = domain, domain.levels()[:2]
        self.house = np.flatnonzero(faces.recorded_house)
        self.house_areas = domain.tensor(scenario.face_areas[self.house])
        self._house = torch.tensor(self.house, device=domain.device)
        self._floors = domain.tensor([-np.inf if field.floor is None else field.floor for field in fields.gas])
        self._ambient_c = domain.tensor([scenario.ambient_c])[0]  # a number would be compiled in, anew for each scene
        self._gas_cells = self._coarse.volumes[:, 0].nonzero()[:, 0]
        releases = np.array([[surface.vapour == name for name in vapours] for surface in scenario.surfaces], float)
        areas = scenario.face_areas * (faces.role != Role.BURNER)
        self._vapour_areas = domain.tensor(releases[faces.surface] * areas[:, None])

    def house_flux(self, state: State) -> Float[Tensor, " house_face"]:
        return state["net_flux"].index_select(0, self._house)

    def exposure_rates(self, flux: Float[Tensor, "*step house_face"]) -> Float[Tensor, "*step 2"]:
        """The house's net heat, in kW, and its area above the flux limit, in m²."""
        return torch.stack([flux, above_limit(flux)], dim=-2) @ self.house_areas

    def __call__(self, state: State) -> Summary:
        names, ambient = tuple(field.name for field in state.fields.gas), self._domain.ambient(state.fields).gas
        fine, count = self._fine.pool(_amounts(state.gas, ambient, self._floors, self._ambient_c, names)), len(names)
        coarse, volumes = self._coarse.pool(fine)[self._gas_cells], self._coarse.volumes[self._gas_cells]
        release = (_stopped_at(state["burning_rate"][:, None], 0.0) * self._vapour_areas).sum(0)
        return Summary(fine[:, :count], coarse[:, :count], coarse[:, count:] * volumes, self.house_flux(state), release)
