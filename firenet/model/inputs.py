"""The network's inputs that do not come from the state: geometry, materials and forcing."""

from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Float
from scipy import sparse
from torch import Tensor

from firenet.backends import LinearMap, Scatter
from firenet.fields import STEP_S
from firenet.grid.faces import Role
from firenet.grid.symmetry import Symmetry
from firenet.grid.tables import Tables, cells_to_nodes
from firenet.model.scaling import compress
from firenet.scene.forcing import Source
from firenet.scene.scenario import Scenario
from firenet.scene.surfaces import Surface

STATIC_CHANNELS = ("cell_size", "gas_fraction", "height", "wall_area", "vegetation", "ambient")
SOURCE_CHANNELS = ("heat", "vapour", "ignitor")
FORCING_CHANNELS = (*SOURCE_CHANNELS, "wind_u", "wind_v", "step")
FACE_STATIC_CHANNELS = 18

TYPICAL_WIND = 5.0  # m/s
TYPICAL_HEAT = 300.0  # kW/m³
TYPICAL_IGNITOR = 0.2 * 676.0  # m²/m³ × K above ambient


def _static_channels(
    scenario: Scenario, cell_size: np.ndarray, gas_fraction: np.ndarray, height: np.ndarray, **others: np.ndarray
) -> Float[np.ndarray, "n channel"]:
    channels = others | {
        "cell_size": np.log2(cell_size),
        "gas_fraction": gas_fraction - 1,
        "height": np.log1p(height) / 2 - 1,
        "ambient": np.full_like(height, (scenario.ambient_c - 20) / 50),
    }
    return np.stack([channels.get(name, np.zeros_like(height)) for name in STATIC_CHANNELS], axis=1)


def node_statics(scenario: Scenario, tables: Tables) -> Float[np.ndarray, "node channel"]:
    vegetation = cells_to_nodes(scenario.grid, tables, scenario.vegetation.cells) @ scenario.vegetation.values
    return _static_channels(
        scenario,
        tables.cell_sizes,
        tables.gas_fractions,
        tables.heights,
        wall_area=tables.face_scatter.sum(axis=1) * tables.cell_sizes / 2,
        vegetation=np.log1p(vegetation / 0.2),
    )


def fill_statics(scenario: Scenario, tables: Tables) -> Float[np.ndarray, "fill channel"]:
    """Open air at each height beyond the domain's sides and top, and solid below its floor."""
    stencil = tables.stencil
    height = (stencil.fill_z - scenario.grid.low[2]).clip(min=0)
    return _static_channels(scenario, stencil.fill_cell_size, 1.0 - stencil.fill_is_ground, height)


def _material(surface: Surface) -> list[float]:
    ignition_c = surface.burning.ignition_c if surface.burning else None
    return [
        surface.fixed_temperature_c is not None,
        surface.emissivity,
        np.log1p(surface.thickness / 1e-3) / 5,
        np.log1p(surface.density) / 5,
        np.log1p(surface.conductivity / 0.2),
        surface.specific_heat / 2,
        np.log1p(surface.moisture / 0.1),
        surface.surface_volume_ratio / 1e4,
        np.log1p(surface.fuel_load),
        surface.heat_of_combustion / 2e4,
        (ignition_c or 0.0) / 400,
    ]


def face_statics(scenario: Scenario, symmetry: Symmetry) -> Float[np.ndarray, "face channel"]:
    """Normal, size, kind of surface and material. Being the house is not physics, so it is not among them."""
    faces = scenario.faces
    kinds = faces.role[:, None] == (Role.PMMA, Role.GROUND_FUEL, Role.BURNER)
    materials = np.array([_material(surface) for surface in scenario.surfaces])[faces.surface]
    return np.column_stack([symmetry.turn_vectors(faces.normals), np.log2(scenario.face_areas) / 2, kinds, materials])


class Forcing(NamedTuple):
    """What the scenario prescribes for one step. The time itself is not part of it."""

    sources: Float[Tensor, "source 1"]
    """Each source's share of its full strength."""
    wind: Float[Tensor, "height 2"]  # m/s, in the turned axes
    step_s: Float[Tensor, ""]


class ForcingTable:
    """Reads the scenario's forcing at given times, and spreads it over the nodes."""

    def __init__(
        self, scenario: Scenario, tables: Tables, symmetry: Symmetry, device: torch.device, scatter: Scatter
    ) -> None:
        self._scenario, self._symmetry, self._device = scenario, symmetry, device
        self._z, height = np.unique(np.concatenate([tables.z, tables.stencil.fill_z]), return_inverse=True)
        self._node_height, self._fill_height = torch.tensor(height, device=device).tensor_split([len(tables.z)])
        # One column more than there are sources, so that a scenario without fire needs no case of its own.
        columns = [self._column(source, tables) for source in scenario.sources]
        columns.append(sparse.coo_array((len(tables.z) * len(SOURCE_CHANNELS), 1)))
        matrix = sparse.hstack(columns, format="csr")
        rows = np.flatnonzero(np.diff(matrix.indptr))
        self._spread = LinearMap(matrix[rows], device, scatter)
        self._source_slots = tuple(torch.tensor(part, device=device) for part in np.divmod(rows, len(SOURCE_CHANNELS)))
        heated = rows[rows % len(SOURCE_CHANNELS) == SOURCE_CHANNELS.index("heat")]
        self._spread_heat = LinearMap(matrix[heated] * TYPICAL_HEAT, device, scatter)
        self.heated_nodes = torch.tensor(heated // len(SOURCE_CHANNELS), device=device)

    def _column(self, source: Source, tables: Tables) -> sparse.coo_array:
        strength = cells_to_nodes(self._scenario.grid, tables, source.strength.cells) @ source.strength.values
        if source.law.temperature_c is None:
            strength /= TYPICAL_HEAT
        else:
            strength *= (source.law.temperature_c - self._scenario.ambient_c) / TYPICAL_IGNITOR
        node = np.flatnonzero(strength)
        row = node * len(SOURCE_CHANNELS) + SOURCE_CHANNELS.index(source.law.kind)
        return sparse.coo_array((strength[node], (row, 0 * row)), shape=(len(strength) * len(SOURCE_CHANNELS), 1))

    def between(self, times_s: Float[np.ndarray, " frame"]) -> list[Forcing]:
        """The forcing of each step from one time to the next, read at the time that the step predicts."""
        ends = times_s[1:]
        sources = np.stack([*(source.law.ramp(ends) for source in self._scenario.sources), 0 * ends], axis=1)
        wind = self._symmetry.turn_vectors(self._scenario.wind.velocity(ends[:, None], self._z))
        parts = sources[..., None], wind, np.diff(times_s)
        tensors = (torch.tensor(part, dtype=torch.float32, device=self._device) for part in parts)
        return [Forcing(*step) for step in zip(*tensors, strict=True)]

    def _by_height(self, forcing: Forcing) -> Float[Tensor, "height channel"]:
        step = (forcing.step_s / STEP_S - 1).expand(len(forcing.wind), 1)
        no_sources = forcing.wind.new_zeros(len(forcing.wind), len(SOURCE_CHANNELS))
        return torch.cat([no_sources, forcing.wind / TYPICAL_WIND, step], dim=1)

    def on_nodes(self, forcing: Forcing) -> Float[Tensor, "node channel"]:
        channels = self._by_height(forcing).index_select(0, self._node_height)
        return channels.index_put_(self._source_slots, compress(self._spread(forcing.sources)[:, 0]))

    def prescribed_heat(self, forcing: Forcing) -> Float[Tensor, " heated_node"]:
        """At `heated_nodes`, in kW/m³."""
        return self._spread_heat(forcing.sources)[:, 0]

    def on_fills(self, forcing: Forcing) -> Float[Tensor, "fill channel"]:
        return self._by_height(forcing)[self._fill_height]

    def fill_wind(self, forcing: Forcing) -> Float[Tensor, "fill 2"]:
        return forcing.wind[self._fill_height]
