"""The coarse quantities of a state that all the other loss terms compare."""

from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from firenet import physics
from firenet.fields import FACE, GAS_FIELDS
from firenet.grid.faces import Role
from firenet.model import Domain, State
from firenet.model.state import by_name

HRR = 0
"""The heat release's place among the totals."""


class Summary(NamedTuple):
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


def _stopped_at(values: Float[Tensor, "n field"], floors: Float[Tensor, " field"] | float) -> Float[Tensor, "n field"]:
    """Without gradient where a floor holds a value.

    A total that is too large would push every cold point further under its floor, to no effect and so without end.
    """
    return torch.where(values > floors, values, values.detach())


class Summariser:
    def __init__(self, domain: Domain, vapours: list[str]) -> None:
        scenario, faces = domain.scenario, domain.scenario.faces
        self._domain = domain
        self.house = np.flatnonzero(faces.recorded_house)
        self.house_areas = domain.tensor(scenario.face_areas[self.house])
        self._house = torch.tensor(self.house, device=domain.device)
        self._floors = domain.tensor([-np.inf if field.floor is None else field.floor for field in GAS_FIELDS])
        self._gas_cells = domain.levels[1].volumes[:, 0].nonzero()[:, 0]
        releases = np.array([[surface.vapour == name for name in vapours] for surface in scenario.surfaces], float)
        areas = scenario.face_areas * (faces.role != Role.BURNER)
        self._vapour_areas = domain.tensor(releases[faces.surface] * areas[:, None])

    def house_flux(self, state: State) -> Float[Tensor, " house_face"]:
        return state.faces[:, FACE["net_flux"]].index_select(0, self._house)

    def __call__(self, state: State) -> Summary:
        domain, fields = self._domain, len(GAS_FIELDS)
        gas = _stopped_at(state.gas, self._floors)
        densities = physics.conserved_densities(by_name(gas, GAS_FIELDS), domain.scenario.ambient_c)
        values = torch.cat([gas - domain.gas_rest, torch.stack(list(densities.values()), dim=1)], dim=1)
        fine = domain.levels[0].pool(values)
        coarse, volumes = domain.levels[1].pool(fine)[self._gas_cells], domain.levels[1].volumes[self._gas_cells]
        release = (_stopped_at(state.faces[:, FACE["burning_rate"], None], 0.0) * self._vapour_areas).sum(0)
        return Summary(
            fine[:, :fields], coarse[:, :fields], coarse[:, fields:] * volumes, self.house_flux(state), release
        )
