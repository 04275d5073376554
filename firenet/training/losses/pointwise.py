"""Huber losses on each corner and each face, weighted toward the fire."""

from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Bool, Float
from torch import Tensor
from torch.nn import functional

from firenet import physics
from firenet.fields import FACE, GAS, GAS_FIELDS, WALL_FIELDS
from firenet.grid.faces import Role
from firenet.model import Domain, FireNet, State

HOT_FLUX = 5.0
"""kW/m² of incident flux at which a face counts as in the fire. The house's walls are held at ambient."""
LARGEST_HOT_WEIGHT = 50.0
"""So that a handful of hot points cannot carry half of the loss."""
RMS_SIZES = {"C": 20.0, "m/s": 1.0}
"""Errors that count alike: about the proportion in which two FDS runs of one scenario differ."""
_FLOW = slice(GAS["temperature"], GAS["w"] + 1)


def hot_weights(hot: Bool[Tensor, "n 1"], counted: Float[Tensor, "n field"]) -> Float[Tensor, "n field"]:
    """Weights that sum to one, of which the hot points carry half, or their own share if that is more."""
    hot_total = (counted * hot).sum()
    boost = ((counted.sum() - hot_total) / hot_total.clamp(min=1e-9)).clamp(1, LARGEST_HOT_WEIGHT)
    weights = counted * torch.where(hot, boost, 1.0)
    return weights / weights.sum().clamp(min=1e-9)


def _counted_walls(domain: Domain, ground_flux_weight: float, learned_pmma: bool) -> Float[Tensor, "face wall_field"]:
    faces = domain.scenario.faces
    flux = np.where(np.isin(faces.role, (Role.GROUND, Role.GROUND_FUEL, Role.BURNER)), ground_flux_weight, 1.0)
    counted = {
        "wall_temperature": ~domain.scenario.temperature_is_held,
        "convective_flux": flux,
        "incident_flux": flux,
        "burning_rate": np.isin(faces.role, (Role.GROUND_FUEL, Role.PMMA) if learned_pmma else Role.GROUND_FUEL),
    }
    return domain.tensor(np.stack([counted[field.name] * faces.recorded for field in WALL_FIELDS], axis=1))


class Errors(NamedTuple):
    """Differences between two states in the network's scaling, and the weight of each."""

    gas: Float[Tensor, "node gas_field"]
    gas_weights: Float[Tensor, "node 1"]
    wall: Float[Tensor, "face wall_field"]
    wall_weights: Float[Tensor, "face wall_field"]


class PointwiseLoss:
    def __init__(self, model: FireNet, domain: Domain, ground_flux_weight: float) -> None:
        self._model, self._domain = model, domain
        self._hot_c = domain.scenario.ambient_c + physics.HOT_RISE_K
        self._counted_gas = domain.is_gas.float()
        self._counted_walls = _counted_walls(domain, ground_flux_weight, model.settings.pmma_burning == "learned")
        self._not_velocity = domain.tensor([field.unit != "m/s" for field in GAS_FIELDS])
        self._flow_sizes = domain.tensor([RMS_SIZES[field.unit] for field in GAS_FIELDS[: _FLOW.stop]])

    def _hot_gas(self, state: State) -> Bool[Tensor, "node 1"]:
        return state.gas[:, GAS["temperature"], None] > self._hot_c

    def _hot_faces(self, state: State) -> Bool[Tensor, "face 1"]:
        temperature, flux = (state.faces[:, FACE[name], None] for name in ("wall_temperature", "incident_flux"))
        return (temperature > self._hot_c) | (flux > HOT_FLUX)

    def errors(self, predicted: State, true: State) -> Errors:
        model, domain = self._model, self._domain
        return Errors(
            model.encode_gas(predicted, domain) - model.encode_gas(true, domain),
            hot_weights(self._hot_gas(predicted) | self._hot_gas(true), self._counted_gas),
            model.encode_wall(predicted, domain) - model.encode_wall(true, domain),
            hot_weights(self._hot_faces(predicted) | self._hot_faces(true), self._counted_walls),
        )

    def __call__(
        self, predicted: State, true: State, width: float = 1.0, velocities: bool = True
    ) -> dict[str, Float[Tensor, ""]]:
        """`width` is the error, in each field's typical change in a step, at which the Huber loss turns linear."""
        errors, gas, wall = self.errors(predicted, true), self._model.gas_scaling, self._model.wall_scaling
        gas_factor = gas.value_size / gas.change_size * (1 if velocities else self._not_velocity)
        return {
            "gas": (huber(errors.gas * gas_factor, width) * errors.gas_weights).sum() / len(GAS_FIELDS),
            "faces": (huber(errors.wall * (wall.value_size / wall.change_size), width) * errors.wall_weights).sum(),
        }

    def rms(self, predicted: State, true: State) -> Float[Tensor, ""]:
        """The root gives a quiet window as much gradient as a violent one."""
        error = (predicted.gas[:, _FLOW] - true.gas[:, _FLOW]) * self._counted_gas
        mean_square = error.square().sum(0) / (self._counted_gas.sum() * self._flow_sizes.square())
        return (mean_square + 1e-6).sqrt().mean()


def huber(error: Float[Tensor, "..."], width: float = 1.0) -> Float[Tensor, "..."]:
    """Quadratic up to `width`, and of slope one beyond."""
    return functional.smooth_l1_loss(error, error.new_zeros(()).expand_as(error), reduction="none", beta=width)
