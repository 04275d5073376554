"""A scenario made ready for the model on one device. Geometry lives here, never in the weights."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Bool, Float
from scipy import sparse
from torch import Tensor

from firenet.backends import Backend, HaloConvolution, LinearMap, load_backend
from firenet.backends.dense import DenseBackend
from firenet.fields import FACE_FIELDS, GAS_FIELDS
from firenet.grid.faces import Role
from firenet.grid.halo import Stencil
from firenet.grid.symmetry import Symmetry
from firenet.grid.tables import Tables, build_tables
from firenet.model import inputs
from firenet.model.runtime import Runtime, arithmetic
from firenet.model.state import VELOCITY, WIND, Frame, State, by_name, values_at_rest
from firenet.physics import BurningCurves, FaceProperties
from firenet.scene.scenario import Scenario
from firenet.scene.surfaces import burning_curves


class Level(NamedTuple):
    """`grid.tables.Level` on the device."""

    convolve: HaloConvolution
    volumes: Float[Tensor, "cell 1"]
    pool: LinearMap
    unpool: LinearMap


def mean_wind(scenario: Scenario, z: Float[np.ndarray, " height"]) -> Float[np.ndarray, "height 2"]:
    """Over the run, in m/s."""
    return scenario.wind.velocity(np.linspace(scenario.start_s, scenario.end_s, 101)[:, None], z).mean(axis=0)


def wind_symmetry(scenario: Scenario) -> Symmetry:
    """Chosen from the wind halfway up the domain."""
    return Symmetry.for_wind(*mean_wind(scenario, (scenario.grid.low[2:] + scenario.grid.high[2:]) / 2)[0])


class Domain:
    def __init__(self, scenario: Scenario, runtime: Runtime | None = None, tables: Tables | None = None) -> None:
        """Pass `tables` to reuse those of the same geometry and wind."""
        self.scenario, self.runtime = scenario, (runtime or Runtime()).on_this_device()
        self.device, self.precision = self.runtime.torch_device(), self.runtime.chosen_precision()
        self.dtype = torch.bfloat16 if self.precision == "bf16" else torch.float32
        self.symmetry = wind_symmetry(scenario)
        self.tables = tables or build_tables(scenario.grid, scenario.faces, self.symmetry)
        self.forcing = inputs.ForcingTable(scenario, self.tables, self.symmetry, self.device, self.runtime.scatter)
        self._prepare_gas(self.tables)
        self._prepare_faces(self.tables)

    @contextmanager
    def active(self) -> Iterator[None]:
        """Steps run inside this: it makes the domain's GPU the current one, and sets its precision."""
        with torch.cuda.device(self.device if self.device.type == "cuda" else -1), arithmetic(self.precision):
            yield

    def tensor(self, values: np.ndarray | list[float]) -> Float[Tensor, "..."]:
        return torch.tensor(values, dtype=torch.float32, device=self.device)

    def linear_map(self, matrix: sparse.csr_array) -> LinearMap:
        return LinearMap(matrix, self.device, self.runtime.scatter)

    def convolution(self, stencil: Stencil, backend: type[Backend]) -> HaloConvolution:
        return HaloConvolution(backend(stencil, self.device), self.runtime.scatter, self.dtype)

    def _prepare_gas(self, tables: Tables) -> None:
        self.convolve = self.convolution(tables.stencil, load_backend(self.runtime.backend))
        self.levels = [
            Level(
                self.convolution(level.stencil, DenseBackend),
                self.tensor(level.volumes[:, None]),
                self.linear_map(level.pool),
                self.linear_map(level.unpool),
            )
            for level in tables.levels
        ]
        self.convolutions: list[HaloConvolution] = [self.convolve, *(level.convolve for level in self.levels)]
        self.is_gas = torch.tensor(tables.volumes[:, None] > 0, device=self.device)
        self.node_statics = self.tensor(inputs.node_statics(self.scenario, tables))
        self.fill_statics = self.tensor(inputs.fill_statics(self.scenario, tables))
        self.gas_rest = self._undisturbed(tables.z, tables.volumes > 0)
        self.fill_rest = self._undisturbed(tables.stencil.fill_z, ~tables.stencil.fill_is_ground)
        self._merge = self.linear_map(tables.merge)
        self._node_of_corner = torch.tensor(tables.node_of_corner, device=self.device)
        turn = np.eye(len(GAS_FIELDS))
        turn[VELOCITY, VELOCITY] = self.symmetry.matrix
        self._turn, self._turn_back = (
            (torch.tensor(np.abs(matrix).argmax(axis=1), device=self.device), self.tensor(matrix.sum(axis=1)))
            for matrix in (turn, turn.T)
        )

    def _undisturbed(self, z: Float[np.ndarray, " n"], is_gas: Bool[np.ndarray, " n"]) -> Float[Tensor, "n gas_field"]:
        """Ambient air in the mean wind. The network sees the gas as its distance from this."""
        heights, height_of_point = np.unique(z, return_inverse=True)
        rest = self.tensor(values_at_rest(GAS_FIELDS, self.scenario.ambient_c)).repeat(len(z), 1)
        wind = self.symmetry.turn_vectors(mean_wind(self.scenario, heights))[height_of_point]
        rest[:, WIND] = self.tensor(wind * is_gas[:, None])
        return rest

    def _prepare_faces(self, tables: Tables) -> None:
        scenario, faces = self.scenario, self.scenario.faces
        self.face_gather = self.linear_map(tables.face_gather)
        near = np.unique(tables.face_gather.indices)  # the few nodes that the faces read
        self.near_nodes = torch.tensor(near, device=self.device)
        self.near_rest = self.gas_rest.index_select(0, self.near_nodes)
        self.near_gather = self.linear_map(tables.face_gather[:, near])
        self.face_level_gather = self.linear_map(tables.face_level_gather)
        self.face_scatter = self.linear_map(tables.face_scatter)
        self.wall_area = self.tensor(tables.face_scatter.sum(axis=1)[:, None])  # m²/m³
        self.face_statics = self.tensor(inputs.face_statics(scenario, self.symmetry))
        self.face_rest = self.tensor(values_at_rest(FACE_FIELDS, scenario.ambient_c))
        self.face_properties = FaceProperties(*map(self.tensor, scenario.face_properties))
        self.is_pmma, self.is_ground_fuel = (self.tensor(faces.role == role) for role in (Role.PMMA, Role.GROUND_FUEL))
        self.temperature_is_held = torch.tensor(scenario.temperature_is_held, device=self.device)
        pmma = np.flatnonzero(faces.role == Role.PMMA)
        self.pmma = torch.tensor(pmma, device=self.device)
        self.pmma_curves = BurningCurves(*map(self.tensor, burning_curves(scenario.surfaces, faces.surface[pmma])))

    def merged(self, gas: Float[Tensor, "corner gas_field"], faces: Float[Tensor, "face face_field"]) -> State:
        """The state for values on the device, over the scene's own corners and in its own axes."""
        columns, signs = self._turn
        return State(self._merge(gas).index_select(1, columns) * signs, faces)

    def state_of(self, frame: Mapping[str, Float[np.ndarray, " n"]]) -> State:
        gas, faces = ([frame[field.name] for field in fields] for fields in (GAS_FIELDS, FACE_FIELDS))
        return self.merged(self.tensor(np.stack(gas, axis=1)), self.tensor(np.stack(faces, axis=1)))

    def ambient_state(self) -> State:
        return self.state_of(self.scenario.ambient_gas() | self.scenario.ambient_faces())

    def frame_of(self, state: State) -> Frame:
        columns, signs = self._turn_back
        gas = (state.gas.index_select(1, columns) * signs).index_select(0, self._node_of_corner)
        # Field by field in memory, as a scene stores them.
        gas, faces = (values.T.contiguous().cpu().T for values in (gas, state.faces))
        return {name: v.numpy() for name, v in (by_name(gas, GAS_FIELDS) | by_name(faces, FACE_FIELDS)).items()}
