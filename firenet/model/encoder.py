"""From a state and its forcing to the channels that the network and the heads read."""

import torch
from jaxtyping import Bool, Float
from torch import Tensor
from torch.nn import functional

from firenet import physics
from firenet.backends.operations import row_wise
from firenet.data import Domain, Forcing, State
from firenet.data.forcing import FORCING_CHANNELS
from firenet.data.inputs import FACE_STATIC_CHANNELS, STATIC_CHANNELS
from firenet.data.scaling import Scaling, compress
from firenet.data.state import columns, stacked
from firenet.fields import CORE, STEP_S, FieldSet

WALL_CHANNELS = ("wall_temperature", "ground_release", "pmma_release", "ground_fuel_left", "pmma_fuel_left")
TYPICAL_RELEASE = 0.03  # kg/m³/s
TYPICAL_FUEL = 2.0  # kg/m³


def node_channels(fields: FieldSet = CORE) -> tuple[str, ...]:
    """The names of the network's inputs."""
    return *(field.name for field in fields.gas), *WALL_CHANNELS, *STATIC_CHANNELS, *FORCING_CHANNELS


def face_channels(fields: FieldSet = CORE) -> tuple[str, ...]:
    """The names of the inputs that the face head reads of each face itself."""
    return *(field.name for field in fields.faces), *FACE_STATIC_CHANNELS, "step"


def as_in_a_rollout(state: State, domain: Domain) -> State:
    """In FDS's frames the derived fluxes on a fuel bed follow another law, and a burner's release is not forcing."""
    faces = state.face_fields
    rate = faces["burning_rate"] * (domain.is_ground_fuel + domain.is_pmma)
    faces |= physics.derived_fluxes(faces, domain.face_properties.emissivity) | {"burning_rate": rate}
    return State(state.gas, stacked(faces, state.fields.faces), state.fields)


def face_inputs(
    wall_scaling: Scaling, memory_scaling: Scaling, state: State, forcing: Forcing, domain: Domain
) -> Float[Tensor, "face channel"]:
    ambient = domain.ambient(state.fields)
    wall, memory = wall_scaling.encode(state.wall, ambient.wall), memory_scaling.encode(state.memory, ambient.memory)
    step = (forcing.step_s / STEP_S - 1).index_select(0, domain.member_of_face)
    return torch.cat([wall, memory, domain.face_statics, step[:, None]], dim=1)


def node_inputs(
    gas_scaling: Scaling, state: State, on_faces: Float[Tensor, "face channel"], forcing: Forcing, domain: Domain
) -> Float[Tensor, "node channel"]:
    amounts = [
        amount * kind
        for amount in (state["burning_rate"] / TYPICAL_RELEASE, state["fuel"] / TYPICAL_FUEL)
        for kind in (domain.is_ground_fuel, domain.is_pmma)
    ]
    wall_temperature = on_faces[:, state.fields.columns["wall_temperature"]]
    walls = domain.face_scatter(torch.stack([wall_temperature, *amounts], dim=1))  # per volume
    gas = state.gas, domain.ambient(state.fields).gas, domain.is_gas, columns(state.fields, "u", "w")
    return _joined(gas_scaling, *gas, walls, domain.wall_area, domain.node_statics, domain.forcing.on_nodes(forcing))


@row_wise
def _joined(
    scaling: Scaling,
    gas: Float[Tensor, "node gas_field"],
    ambient: Float[Tensor, "node gas_field"],
    is_gas: Bool[Tensor, "node 1"],
    velocity: slice,
    walls: Float[Tensor, "node wall_channel"],
    wall_area: Float[Tensor, "node 1"],
    *others: Float[Tensor, "node _"],
) -> Float[Tensor, "node channel"]:
    encoded = scaling.encode(gas, ambient)
    encoded[:, velocity] *= is_gas  # FDS's first frame has wind inside solids
    temperature, amounts = walls.tensor_split([1], dim=1)
    return torch.cat([encoded, temperature / wall_area.clamp(min=1e-6), compress(amounts), *others], dim=1)


def free_stream(
    gas_scaling: Scaling, fields: FieldSet, forcing: Forcing, domain: Domain
) -> Float[Tensor, "padding channel"]:
    """The network's inputs outside the domain: ambient air in the wind, and nothing moving under the ground."""
    ambient = domain.ambient(fields).padding
    air = ambient.clone()
    air[:, columns(fields, "u", "v")] = domain.forcing.padding_wind(forcing) * ~domain.nodes.padding_is_ground
    gas = functional.pad(gas_scaling.encode(air, ambient), (0, len(WALL_CHANNELS)))
    return torch.cat([gas, domain.padding_statics, domain.forcing.on_padding(forcing)], dim=1)
