"""One step: the state at t, with the forcing at t + Δt, gives the state at t + Δt."""

from functools import partial

import torch
from jaxtyping import Bool, Float
from torch import Tensor, nn
from torch.nn import functional

from firenet import physics
from firenet.backends.fused import by_rows
from firenet.fields import FACE, FACE_FIELDS, FIELDS, GAS, GAS_FIELDS, STEP_S, WALL_FIELDS
from firenet.model.coverage import Coverage
from firenet.model.domain import Domain
from firenet.model.heads import FaceHead, GasHead
from firenet.model.inputs import FACE_STATIC_CHANNELS, FORCING_CHANNELS, STATIC_CHANNELS, Forcing
from firenet.model.scaling import Scaling, compress, floor
from firenet.model.settings import ModelSettings
from firenet.model.state import VELOCITY, WIND, State, by_name, stacked
from firenet.model.unet import UNet

WALL_CHANNELS = ("wall_temperature", "ground_release", "pmma_release", "ground_fuel_left", "pmma_fuel_left")
INPUT_CHANNELS = len(GAS_FIELDS) + len(WALL_CHANNELS) + len(STATIC_CHANNELS) + len(FORCING_CHANNELS)
TYPICAL_RELEASE = 0.03  # kg/m³/s
TYPICAL_FUEL = 2.0  # kg/m³

_WALL = slice(0, len(WALL_FIELDS))


class FireNet(nn.Module):
    def __init__(self, settings: ModelSettings | None = None) -> None:
        super().__init__()
        self.settings = settings = settings or ModelSettings()
        self.coverage: Coverage = {}
        self.gas_scaling, self.wall_scaling = Scaling(GAS_FIELDS), Scaling(WALL_FIELDS)
        self.memory_scaling = Scaling(FACE_FIELDS[_WALL.stop :])
        self.unet = UNet(INPUT_CHANNELS, settings.widths, settings.depths)
        self.gas_head = GasHead(settings.widths[0], INPUT_CHANNELS)
        self.face_head = FaceHead(settings.widths, len(FACE_FIELDS) + FACE_STATIC_CHANNELS + 1, settings.face_width)

    def forward(self, state: State, forcing: Forcing, domain: Domain) -> State:
        if self.settings.clean_inputs:
            state = state._replace(faces=self._as_in_a_rollout(state.face_fields, domain))
        wall = self.encode_wall(state, domain)
        surroundings = self._walls_on_nodes(state, wall, domain), domain.node_statics, domain.forcing.on_nodes(forcing)
        inputs = by_rows(self._inputs, state.gas, domain.gas_rest, domain.is_gas, domain.wall_area, *surroundings)
        features = self.unet(inputs, self._free_stream(forcing, domain), domain)

        leak = self.settings.floor_gradient
        head = partial(self._next_gas, domain.dtype)
        next_gas = by_rows(head, features[0], inputs, state.gas, domain.gas_rest, domain.is_gas)
        # FDS counts a prescribed fireline in HRRPUV, so there the floor is the fireline's own heat.
        heat, heated = next_gas[:, GAS["hrrpuv"]], domain.forcing.heated_nodes
        heat[heated] = floor(heat[heated], domain.forcing.prescribed_heat(forcing), FIELDS["hrrpuv"].scale, leak)

        memory = self.memory_scaling.encode(state.faces[:, _WALL.stop :], domain.face_rest[_WALL.stop :])
        step = (forcing.step_s / STEP_S - 1).expand(len(wall), 1)
        own = torch.cat([wall, memory, domain.face_statics, step], dim=1)
        near_gas = self.gas_scaling.encode(next_gas.index_select(0, domain.near_nodes), domain.near_rest)
        output = self.face_head(features, near_gas, own, domain)
        next_wall = self.wall_scaling.decode(output, state.faces[:, _WALL], wall, domain.face_rest[_WALL], leak)
        return State(next_gas, self._wall_physics(state, by_name(next_wall, WALL_FIELDS), forcing.step_s, domain))

    def encode_gas(self, state: State, domain: Domain) -> Float[Tensor, "*frame node gas_field"]:
        return self.gas_scaling.encode(state.gas, domain.gas_rest)

    def encode_wall(self, state: State, domain: Domain) -> Float[Tensor, "*frame face wall_field"]:
        return self.wall_scaling.encode(state.faces[..., _WALL], domain.face_rest[_WALL])

    @staticmethod
    def _as_in_a_rollout(faces: dict[str, Float[Tensor, " face"]], domain: Domain) -> Float[Tensor, "face face_field"]:
        """On a fuel bed FDS's derived fluxes follow another law, and a burner's release is forcing here."""
        rate = faces["burning_rate"] * (domain.is_ground_fuel + domain.is_pmma)
        derived = physics.derived_fluxes(faces, domain.face_properties.emissivity)
        return stacked(faces | derived | {"burning_rate": rate}, FACE_FIELDS)

    def _inputs(
        self,
        gas: Float[Tensor, "node gas_field"],
        rest: Float[Tensor, "node gas_field"],
        is_gas: Bool[Tensor, "node 1"],
        wall_area: Float[Tensor, "node 1"],
        walls: Float[Tensor, "node wall_channel"],
        *others: Float[Tensor, "node _"],
    ) -> Float[Tensor, "node channel"]:
        encoded = self.gas_scaling.encode(gas, rest)
        if self.settings.clean_inputs:
            encoded[:, VELOCITY] *= is_gas
        temperature, amounts = walls.tensor_split([1], dim=1)
        return torch.cat([encoded, temperature / wall_area.clamp(min=1e-6), compress(amounts), *others], dim=1)

    def _next_gas(
        self,
        dtype: torch.dtype,
        features: Float[Tensor, "node width"],
        inputs: Float[Tensor, "node channel"],
        gas: Float[Tensor, "node gas_field"],
        rest: Float[Tensor, "node gas_field"],
        is_gas: Bool[Tensor, "node 1"],
    ) -> Float[Tensor, "node gas_field"]:
        output, encoded = self.gas_head(features, inputs, dtype), inputs[:, : len(GAS_FIELDS)]
        return torch.where(
            is_gas, self.gas_scaling.decode(output, gas, encoded, rest, self.settings.floor_gradient), gas
        )

    def _walls_on_nodes(
        self, state: State, wall: Float[Tensor, "face wall_field"], domain: Domain
    ) -> Float[Tensor, "node wall_channel"]:
        """Area × wall temperature, and each vapour's release and store, all per volume, as `WALL_CHANNELS`."""
        faces = state.face_fields
        amounts = [
            amount * kind
            for amount in (faces["burning_rate"] / TYPICAL_RELEASE, faces["fuel"] / TYPICAL_FUEL)
            for kind in (domain.is_ground_fuel, domain.is_pmma)
        ]
        return domain.face_scatter(torch.stack([wall[:, FACE["wall_temperature"]], *amounts], dim=1))

    def _free_stream(self, forcing: Forcing, domain: Domain) -> Float[Tensor, "fill channel"]:
        """The first layer's inputs outside the domain: ambient air in the wind, and nothing moving under the ground."""
        air = domain.fill_rest.clone()
        air[:, WIND] = domain.forcing.fill_wind(forcing) * ~domain.convolve.fill_is_ground
        gas = functional.pad(self.gas_scaling.encode(air, domain.fill_rest), (0, len(WALL_CHANNELS)))
        return torch.cat([gas, domain.fill_statics, domain.forcing.on_fills(forcing)], dim=1)

    def _wall_physics(
        self, state: State, predicted: dict[str, Float[Tensor, " face"]], step_s: Float[Tensor, ""], domain: Domain
    ) -> Float[Tensor, "face face_field"]:
        """Everything on the faces that follows from the head's four outputs."""
        before, properties = state.face_fields, domain.face_properties
        learned_rate = predicted.pop("burning_rate")
        temperature = torch.where(domain.temperature_is_held, before["wall_temperature"], predicted["wall_temperature"])
        faces = predicted | {"wall_temperature": temperature}
        faces |= physics.derived_fluxes(faces, properties.emissivity)
        faces |= physics.advance_ignition(before, faces, properties, step_s)
        if self.settings.pmma_burning == "learned":
            rate = learned_rate * (domain.is_ground_fuel + faces["ignited"])
        else:
            memory = (faces[name][domain.pmma] for name in ("energy_since_ignition", "scaling_flux"))
            pmma_rate = physics.built_in_burning_rate(next(memory), next(memory), domain.pmma_curves)
            rate = (learned_rate * domain.is_ground_fuel).index_copy(0, domain.pmma, pmma_rate)
        faces["burning_rate"] = torch.minimum(rate, before["fuel"] / step_s)
        return stacked(faces | physics.advance_totals(before, faces, step_s), FACE_FIELDS)
