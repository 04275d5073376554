"""Scenarios made ready for a model on one device. Geometry lives here, never in the weights."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import torch
from jaxtyping import Float, Int
from scipy import sparse
from torch import Tensor

from firenet.backends import BACKENDS, Backend, HaloConvolution, LinearMap
from firenet.backends.compiling import compiling, has_triton
from firenet.backends.dense import DenseBackend
from firenet.backends.switches import arithmetic
from firenet.data import inputs
from firenet.data.forcing import ForcingTable
from firenet.data.member import Member
from firenet.data.runtime import Runtime
from firenet.data.state import Frame, State, by_name
from firenet.errors import FireNetError
from firenet.fields import CORE, FieldSet
from firenet.grid.faces import Role
from firenet.grid.halo import Stencil, joined, joined_stencil
from firenet.grid.levels import LEVEL_SIZES
from firenet.grid.tables import LevelTables
from firenet.physics import BurningCurves, FaceProperties
from firenet.scene.scenario import Scenario
from firenet.scene.surfaces import Surface, burning_curves

Values = Mapping[str, Float[np.ndarray, " n"]]

FEWEST_COMPILED_NODES = 2**18
"""In one scenario. A smaller one is done before compiling would be."""


class Level(NamedTuple):
    """A regular lattice over the domain, and its link to the next finer level or to the nodes."""

    cells: HaloConvolution
    volumes: Float[Tensor, "cell 1"]
    """Of gas, in m³."""
    pool: LinearMap
    unpool: LinearMap
    face_gather: LinearMap | None
    """To each face from its gas cell. Only the first level has it."""


class Ambient(NamedTuple):
    """Undisturbed air in the mean wind, and walls that stand in it. A network reads its distance from these."""

    gas: Float[Tensor, "node gas_field"]
    near_walls: Float[Tensor, "near_node gas_field"]
    padding: Float[Tensor, "padding gas_field"]
    wall: Float[Tensor, "face wall_field"]
    memory: Float[Tensor, "face memory_field"]


class Domain:
    """One scenario on a device, or a batch of them, with every fixed map and input that a step needs.

    The members of a batch lie one after another along the nodes and the faces, and no map joins two of them. A
    network therefore runs on a batch as it does on one scenario.
    """

    def __init__(
        self, scenarios: Scenario | Member | Sequence[Scenario | Member], runtime: Runtime | None = None
    ) -> None:
        self.runtime = (runtime or Runtime()).on_this_device()
        self.device, self.precision = self.runtime.torch_device(), self.runtime.chosen_precision()
        self.dtype = torch.bfloat16 if self.precision == "bf16" else torch.float32
        self.members: list[Member] = []
        for given in scenarios if isinstance(scenarios, Sequence) else [scenarios]:
            self.members.append(given if isinstance(given, Member) else Member.of(given, self.members))
        if not self.members:
            raise FireNetError("A domain needs at least one scenario. Give one, or a list of them.")
        self.forcing = ForcingTable(self.members, self.device, self.runtime.scatter)
        self._ambient: dict[FieldSet, Ambient] = {}
        self._turns: dict[FieldSet, list[list[tuple[Tensor, Tensor]]]] = {}
        self._prepare_gas()
        self._prepare_faces()
        self.is_compiled = max(self.node_counts) >= FEWEST_COMPILED_NODES and has_triton(self.device)

    @property
    def scenario(self) -> Scenario:
        """Of a domain that is not a batch."""
        if len(self.members) > 1:
            raise FireNetError(f"This needs a single scenario, and the domain is a batch of {len(self.members)}.")
        return self.members[0].scenario

    @contextmanager
    def active(self) -> Iterator[None]:
        """Makes the domain's GPU the current one, and sets its precision. `unroll` steps inside this."""
        gpu = self.device if self.device.type == "cuda" else -1
        with torch.cuda.device(gpu), arithmetic(self.precision), compiling(self.is_compiled):
            yield

    def tensor(self, values: np.ndarray | Sequence[float]) -> Float[Tensor, "..."]:
        return torch.tensor(values, dtype=torch.float32).to(self.device, non_blocking=True)

    def linear_map(self, matrix: sparse.csr_array) -> LinearMap:
        return LinearMap(matrix, self.device, self.runtime.scatter)

    def convolution(self, stencil: Stencil, backend: type[Backend]) -> HaloConvolution:
        return HaloConvolution(backend(stencil, self.device), self.runtime.scatter, self.dtype)

    def _joined(self, of_member: Callable[[Member], Any]) -> Any:
        return joined([of_member(member) for member in self.members])

    def _index(self, values: np.ndarray) -> Tensor:
        return torch.tensor(values, device=self.device)

    def _prepare_gas(self) -> None:
        stencil = joined_stencil([member.tables.stencil for member in self.members])
        self.nodes = self.convolution(stencil, BACKENDS[self.runtime.backend])
        self.node_counts = [len(member.tables.z) for member in self.members]
        self.volumes = self.tensor(self._joined(lambda m: m.tables.volumes[:, None]))  # φV, m³
        self.is_gas = self.volumes > 0
        self.node_statics = self.tensor(self._joined(lambda m: inputs.node_statics(m.scenario, m.tables)))
        self.padding_statics = self.tensor(self._joined(lambda m: inputs.padding_statics(m.scenario, m.tables)))
        self._merge = self.linear_map(self._joined(lambda m: m.tables.merge))
        self._node_of_corner = [self._index(member.tables.node_of_corner) for member in self.members]
        self._levels: dict[tuple[float, ...], list[Level]] = {
            LEVEL_SIZES: self._on_device([member.tables.levels for member in self.members])
        }

    def _on_device(self, by_member: Sequence[Sequence[LevelTables]]) -> list[Level]:
        return [
            Level(
                self.convolution(joined_stencil([own.stencil for own in level]), DenseBackend),
                self.tensor(joined([own.volumes[:, None] for own in level])),
                self.linear_map(joined([own.pool for own in level])),
                self.linear_map(joined([own.unpool for own in level])),
                None if number else self.linear_map(joined([own.face_gather for own in level])),
            )
            for number, level in enumerate(zip(*by_member, strict=True))
        ]

    def levels(self, sizes_m: Sequence[float] = LEVEL_SIZES) -> list[Level]:
        """Lattices of rising cell sizes, each pooled from the one before. They are built on first use."""
        sizes = tuple(sizes_m)
        for known, levels in self._levels.items():
            if known[: len(sizes)] == sizes:
                return levels[: len(sizes)]
        self._levels[sizes] = self._on_device([member.levels(sizes) for member in self.members])
        return self._levels[sizes]

    def _prepare_faces(self) -> None:
        gather, scatter = self._joined(lambda m: m.tables.face_gather), self._joined(lambda m: m.tables.face_scatter)
        self.face_counts = [len(member.scenario.faces) for member in self.members]
        self.member_of_face = self._index(np.repeat(np.arange(len(self.members)), self.face_counts))
        self.face_gather, self.face_scatter = self.linear_map(gather), self.linear_map(scatter)
        near = np.unique(gather.indices)  # the few nodes that the faces read
        self.near_nodes, self.near_gather = self._index(near), self.linear_map(gather[:, near])
        self.wall_area = self.tensor(scatter.sum(axis=1)[:, None])  # m²/m³
        self.face_areas = self.tensor(self._joined(lambda m: m.scenario.face_areas))  # m²
        self.face_statics = self.tensor(self._joined(lambda m: inputs.face_statics(m.scenario, m.symmetry)))
        properties = zip(*(member.scenario.face_properties for member in self.members), strict=True)
        self.face_properties = FaceProperties(*(self.tensor(joined(parts)) for parts in properties))
        self.is_house = self._index(self._joined(lambda m: m.scenario.faces.is_house))
        self.temperature_is_held = self._index(self._joined(lambda m: m.scenario.temperature_is_held))
        role = self._joined(lambda m: m.scenario.faces.role)
        self.is_pmma, self.is_ground_fuel = self.tensor(role == Role.PMMA), self.tensor(role == Role.GROUND_FUEL)
        surfaces: list[Surface] = []
        surface_of_face = []
        for scenario in (member.scenario for member in self.members):
            surface_of_face.append(scenario.faces.surface + len(surfaces))
            surfaces += scenario.surfaces
        pmma = np.flatnonzero(role == Role.PMMA)
        self.pmma: Int[Tensor, " pmma_face"] = self._index(pmma)
        self.pmma_curves = BurningCurves(*map(self.tensor, burning_curves(surfaces, joined(surface_of_face)[pmma])))

    def ambient(self, fields: FieldSet = CORE) -> Ambient:
        if fields not in self._ambient:
            gas = self.tensor(self._joined(lambda m: m.undisturbed_gas(fields, m.tables.z, m.tables.volumes > 0)))
            padding = self._joined(
                lambda m: m.undisturbed_gas(fields, m.tables.stencil.padding_z, ~m.tables.stencil.padding_is_ground)
            )
            faces = np.hsplit(self._joined(lambda m: m.undisturbed_faces(fields)), [len(fields.wall)])
            self._ambient[fields] = Ambient(gas, gas[self.near_nodes], *map(self.tensor, (padding, *faces)))
        return self._ambient[fields]

    def house_dose_mj(self, state: State) -> Float[Tensor, " member"]:
        """The net heat that each member's house has received so far. It is differentiable."""
        dose_kj = state["dose"] * self.face_areas * self.is_house
        return torch.stack([own.sum() for own in dose_kj.split(self.face_counts)]) / 1e3

    def _turned(self, gas: Float[Tensor, "node gas_field"], fields: FieldSet, back: bool) -> list[Tensor]:
        """Each member's gas. Columns are only moved and negated, so nothing is rounded and no NaN spreads."""
        if fields not in self._turns:
            self._turns[fields] = [
                [(self._index(np.abs(matrix).argmax(axis=1)), self.tensor(matrix.sum(axis=1))) for matrix in (t, t.T)]
                for t in (member.turn(fields) for member in self.members)
            ]
        turns = (both[back] for both in self._turns[fields])
        return [
            own.index_select(1, c) * sign for own, (c, sign) in zip(gas.split(self.node_counts), turns, strict=True)
        ]

    def state(
        self,
        gas: Float[Tensor, "*member corner gas_field"],
        faces: Float[Tensor, "*member face face_field"],
        fields: FieldSet = CORE,
    ) -> State:
        """From values over the scenes' own corners and in their own axes, such as one frame of a window."""
        gas, faces = (values.to(self.device, non_blocking=True).flatten(0, -2) for values in (gas, faces))
        expected = (sum(map(len, self._node_of_corner)), len(fields.gas)), (sum(self.face_counts), len(fields.faces))
        if (gas.shape, faces.shape) != expected:
            raise FireNetError(
                f"The gas and faces have the shapes {tuple(gas.shape)} and {tuple(faces.shape)}, and the domain needs "
                f"{expected[0]} and {expected[1]}. Give one frame of each of its scenarios, with its fields."
            )
        parts = self._turned(self._merge(gas), fields, back=False)
        return State(torch.cat(parts) if len(parts) > 1 else parts[0], faces, fields)

    def state_of(self, frames: Values | Sequence[Values], fields: FieldSet = CORE) -> State:
        """From a frame by name, or one for each member. A single frame serves all the members of a batch."""
        frames = [frames] * len(self.members) if isinstance(frames, Mapping) else frames
        if missing := [name for name in fields.by_name if any(name not in frame for frame in frames)]:
            raise FireNetError(f"The frame lacks {', '.join(missing)}, which the model reads. Use a scene that has it.")
        gas, faces = (
            self.tensor(joined([np.stack([frame[field.name] for field in group], axis=1) for frame in frames]))
            for group in (fields.gas, fields.faces)
        )
        return self.state(gas, faces, fields)

    def ambient_state(self, fields: FieldSet = CORE) -> State:
        """Where a run starts: undisturbed air in the first wind."""
        scenarios = (member.scenario for member in self.members)
        return self.state_of([own.ambient_gas(fields) | own.ambient_faces(fields) for own in scenarios], fields)

    def frames_of(self, state: State) -> list[Frame]:
        """Each member's frame, on the host."""
        fields, frames = state.fields, []
        turned, walls = (
            self._turned(state.gas.detach(), fields, back=True),
            state.faces.detach().split(self.face_counts),
        )
        for nodes, node_of_corner, own_faces in zip(turned, self._node_of_corner, walls, strict=True):
            # Field by field in memory, as a scene stores them.
            gas, faces = (v.T.contiguous().cpu().T for v in (nodes.index_select(0, node_of_corner), own_faces))
            frames.append({n: v.numpy() for n, v in (by_name(gas, fields.gas) | by_name(faces, fields.faces)).items()})
        return frames
