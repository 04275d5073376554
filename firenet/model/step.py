"""One step: the state at t, with the forcing at t + Δt, gives the state at t + Δt."""

import inspect
from collections.abc import Callable, Sequence

import torch
from jaxtyping import Bool, Float
from torch import Tensor, nn

from firenet import physics
from firenet.backends.operations import row_wise
from firenet.data import Domain, Forcing, State
from firenet.data.calibration import Calibration
from firenet.data.ranges import TrainedRanges
from firenet.data.scaling import Scaling, floor
from firenet.data.state import by_name, stacked
from firenet.errors import FireNetError
from firenet.fields import CORE, FIELDS, FieldSet
from firenet.model import encoder
from firenet.model.heads import FaceHead, GasHead
from firenet.model.settings import ModelSettings
from firenet.registry import Registry

NETWORKS: Registry[Callable[..., nn.Module]] = Registry(
    "network", "firenet.networks", {"unet": "firenet.model.unet:UNet"}
)


def register_network(name: str, network: Callable[..., nn.Module]) -> None:
    """Make `model.network=name` work in this process.

    It is built as `network(input_channels, settings, **settings.options)`, and called with the inputs on the nodes,
    the inputs outside the domain and the `Domain`. It returns `[node, settings.widths[0]]` features. One that has a
    `widths` attribute returns a list of that many tensors instead: on the nodes, then at the first levels.
    """
    NETWORKS.register(name, network)


def _build_network(input_channels: int, settings: ModelSettings) -> nn.Module:
    network = NETWORKS[settings.network]
    try:
        inspect.signature(network).bind(input_channels, settings, **settings.options)
    except TypeError as error:
        raise FireNetError(
            f"The network {settings.network!r} cannot be built from its input channels, its settings and "
            f"model.options={settings.options} ({error}). Mend the options, or its constructor."
        ) from error
    return network(input_channels, settings, **settings.options)


class FireNet(nn.Module):
    """The whole model: scaling, a network on the gas, two heads, and the built-in physics of the walls."""

    def __init__(
        self, settings: ModelSettings | None = None, fields: FieldSet = CORE, network: nn.Module | None = None
    ) -> None:
        """A `network` that is given takes the place of the one that the settings name. See `register_network`."""
        super().__init__()
        self.settings, self.fields = settings or ModelSettings(), fields
        self.trained_ranges = TrainedRanges()
        self.calibration: Calibration | None = None
        self.gas_scaling, self.wall_scaling = Scaling(fields.gas), Scaling(fields.wall)
        self.memory_scaling = Scaling(fields.faces[len(fields.wall) :])
        on_nodes, on_faces = len(encoder.node_channels(fields)), len(encoder.face_channels(fields))
        self.network = _build_network(on_nodes, self.settings) if network is None else network
        self.widths: tuple[int, ...] = tuple(getattr(self.network, "widths", self.settings.widths[:1]))
        self.gas_head = GasHead(self.widths[0], on_nodes, fields, self.settings)
        self.face_head = FaceHead(self.widths, on_faces, fields, self.settings)

    def forward(self, state: State, forcing: Forcing, domain: Domain) -> State:
        self._require_own_fields(state)
        state = encoder.as_in_a_rollout(state, domain)
        on_faces = encoder.face_inputs(self.wall_scaling, self.memory_scaling, state, forcing, domain)
        on_nodes = encoder.node_inputs(self.gas_scaling, state, on_faces, forcing, domain)
        outside = encoder.free_stream(self.gas_scaling, self.fields, forcing, domain)

        features = self._checked(self.network(on_nodes, outside, domain), len(on_nodes))
        gas = self.predict_gas(features[0], on_nodes, state, forcing, domain)
        wall = self.predict_wall(features, gas, on_faces, state, domain)
        return State(gas, self.wall_physics(wall, state, forcing, domain), self.fields)

    def predict_gas(
        self,
        features: Float[Tensor, "node width"],
        inputs: Float[Tensor, "node channel"],
        state: State,
        forcing: Forcing,
        domain: Domain,
    ) -> Float[Tensor, "node gas_field"]:
        before = state.gas, domain.ambient(self.fields).gas, domain.is_gas
        gas = _next_gas(self.gas_head, self.gas_scaling, features, inputs, *before, domain.dtype, self._floor_gradient)
        # FDS counts a prescribed fireline in HRRPUV, so there the floor is the fireline's own heat.
        heat, heated = gas[:, self.fields.columns["hrrpuv"]], domain.forcing.heated_nodes
        prescribed = domain.forcing.prescribed_heat(forcing)
        heat[heated] = floor(heat[heated], prescribed, FIELDS["hrrpuv"].scale, self._floor_gradient)
        return gas

    def predict_wall(
        self,
        features: Sequence[Float[Tensor, "n width"]],
        next_gas: Float[Tensor, "node gas_field"],
        inputs: Float[Tensor, "face channel"],
        state: State,
        domain: Domain,
    ) -> Float[Tensor, "face wall_field"]:
        ambient = domain.ambient(self.fields)
        near_gas = self.gas_scaling.encode(next_gas.index_select(0, domain.near_nodes), ambient.near_walls)
        output, encoded = self.face_head(features, near_gas, inputs, domain), inputs[:, : len(self.fields.wall)]
        return self.wall_scaling.decode(output, state.wall, encoded, ambient.wall, self._floor_gradient)

    def wall_physics(
        self, wall: Float[Tensor, "face wall_field"], state: State, forcing: Forcing, domain: Domain
    ) -> Float[Tensor, "face face_field"]:
        """Everything on the faces that follows from the face head's outputs."""
        before, faces, properties = state.face_fields, by_name(wall, self.fields.wall), domain.face_properties
        step_s, learned_rate = forcing.step_s.index_select(0, domain.member_of_face), faces.pop("burning_rate")
        temperatures = before["wall_temperature"], faces["wall_temperature"]
        faces["wall_temperature"] = torch.where(domain.temperature_is_held, *temperatures)
        faces |= physics.derived_fluxes(faces, properties.emissivity)
        faces |= physics.advance_ignition(before, faces, properties, step_s)
        if self.settings.pmma_burning == "learned":
            rate = learned_rate * (domain.is_ground_fuel + faces["ignited"])
        else:
            energy, flux = faces["energy_since_ignition"][domain.pmma], faces["scaling_flux"][domain.pmma]
            pmma_rate = physics.built_in_burning_rate(energy, flux, domain.pmma_curves)
            rate = (learned_rate * domain.is_ground_fuel).index_copy(0, domain.pmma, pmma_rate)
        faces["burning_rate"] = torch.minimum(rate, before["fuel"] / step_s)
        return stacked(faces | physics.advance_totals(before, faces, step_s), self.fields.faces)

    def encode_gas(self, state: State, domain: Domain) -> Float[Tensor, "node gas_field"]:
        """The gas in the network's own scaling, for losses."""
        return self.gas_scaling.encode(state.gas, domain.ambient(self.fields).gas)

    def encode_wall(self, state: State, domain: Domain) -> Float[Tensor, "face wall_field"]:
        return self.wall_scaling.encode(state.wall, domain.ambient(self.fields).wall)

    @property
    def _floor_gradient(self) -> float:
        """Outside training, gradients are the true ones."""
        return self.settings.floor_gradient if self.training else 0.0

    def _require_own_fields(self, state: State) -> None:
        if list(state.fields.by_name) != list(self.fields.by_name):
            differing = ", ".join(sorted(state.fields.by_name.keys() ^ self.fields.by_name.keys())) or "their order"
            raise FireNetError(f"The state's fields are not the model's ({differing}). Make it with model.fields.")

    def _checked(self, output: Tensor | Sequence[Tensor], nodes: int) -> Sequence[Float[Tensor, "n width"]]:
        features = [output] if isinstance(output, Tensor) else output
        if [own.shape[1:] for own in features] != [(width,) for width in self.widths] or len(features[0]) != nodes:
            raise FireNetError(
                f"{type(self.network).__name__} gave features of the shapes {[tuple(own.shape) for own in features]}. "
                f"The heads need the widths {list(self.widths)}, the first on the {nodes} nodes."
            )
        return features


@row_wise
def _next_gas(
    head: nn.Module,
    scaling: Scaling,
    features: Float[Tensor, "node width"],
    inputs: Float[Tensor, "node channel"],
    gas: Float[Tensor, "node gas_field"],
    ambient: Float[Tensor, "node gas_field"],
    is_gas: Bool[Tensor, "node 1"],
    dtype: torch.dtype,
    floor_gradient: float,
) -> Float[Tensor, "node gas_field"]:
    """Nodes without gas stay as they are."""
    output, encoded = head(features, inputs, dtype), inputs[:, : gas.shape[1]]
    return torch.where(is_gas, scaling.decode(output, gas, encoded, ambient, floor_gradient), gas)
