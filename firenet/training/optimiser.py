"""The optimiser, its schedule, and the running mean of the weights."""

import math
from collections.abc import Mapping
from copy import deepcopy
from functools import partial
from typing import Literal

import torch
from jaxtyping import Float
from pydantic import Field, NonNegativeFloat, PositiveFloat
from torch import Tensor, nn

from firenet.model import FireNet
from firenet.records import Record
from firenet.training.soap import Soap

BETAS = (0.9, 0.98)


class OptimiserSettings(Record):
    """The optimiser, and its learning rate over the run."""

    kind: Literal["adamw", "soap"] = "soap"
    """AdamW throughout, or SOAP for the kernels and hidden matrices with AdamW for the rest."""
    learning_rate: PositiveFloat = 6e-3
    """At its peak."""
    weight_decay: NonNegativeFloat = 0.02
    """Decoupled, on matrices and kernels only."""
    warmup_share: float = Field(default=0.01, ge=0, lt=1)
    """The share of the run over which the rate rises to its peak. It then falls along a cosine."""
    final_share: float = Field(default=0.01, ge=0, le=1)
    """The last learning rate, as a share of the peak."""
    gradient_clip: PositiveFloat = 1.0
    """The largest norm of the gradient."""
    averaged_share: float = Field(default=0.1, ge=0, le=1)
    """The weights that are kept are a running mean over about this share of the updates so far. 0 keeps the last."""

    def rate_at(self, update: int, updates: int) -> float:
        warmup = min(1.0, (update + 1) / max(1.0, self.warmup_share * updates))
        fall = (1 + math.cos(math.pi * update / updates)) / 2
        return self.learning_rate * warmup * (self.final_share + (1 - self.final_share) * fall)


class Optimiser:
    """Steps all the weights that are not frozen. Its state is saved by the weights' names."""

    def __init__(self, model: nn.Module, settings: OptimiserSettings) -> None:
        self._settings, self._parameters = settings, {n: p for n, p in model.named_parameters() if p.requires_grad}
        hidden = [p for name, p in self._parameters.items() if p.dim() > 1 and ".output." not in name]
        others = [p for p in self._parameters.values() if not any(p is matrix for matrix in hidden)]
        adamw = partial(torch.optim.AdamW, fused=True)
        self._parts: list[torch.optim.Optimizer] = [
            adamw([{"params": others}], betas=BETAS, weight_decay=0.0),
            (Soap if settings.kind == "soap" else adamw)(
                [{"params": hidden}], betas=BETAS, weight_decay=settings.weight_decay
            ),
        ]

    def clip_gradient(self) -> Float[Tensor, ""]:
        """Returns the norm before clipping."""
        return nn.utils.clip_grad_norm_(self._parameters.values(), self._settings.gradient_clip)

    def step(self, learning_rate: float) -> None:
        for part in self._parts:
            part.param_groups[0]["lr"] = learning_rate
            part.step()

    def tensors(self) -> dict[str, Tensor]:
        return {
            f"optimiser/{name}/{key}": value
            for part in self._parts
            for name, parameter in self._parameters.items()
            for key, value in part.state.get(parameter, {}).items()
        }

    def restore(self, tensors: dict[str, Tensor]) -> None:
        for path, value in tensors.items():
            if not path.startswith("optimiser/"):
                continue
            _, name, key = path.split("/")
            parameter = self._parameters[name]
            part = next(part for part in self._parts if any(parameter is p for p in part.param_groups[0]["params"]))
            # AdamW's fused update walks memory in order, so a moment must be laid out as its parameter is.
            like = torch.empty_like(parameter if key.startswith("exp_avg") else value, device=parameter.device)
            part.state[parameter][key] = like.copy_(value)


class RunningMean:
    """Free rollouts swing from one update's weights to the next, and those of their mean far less."""

    def __init__(self, model: FireNet, share: float, saved: Mapping[str, Tensor]) -> None:
        """A checkpoint's model is the mean. The weights that were being trained go back from `saved` into `model`."""
        self.model, self._trained, self._share = deepcopy(model) if share else model, model, share
        if latest := {name.removeprefix("latest/"): t for name, t in saved.items() if name.startswith("latest/")}:
            model.load_state_dict(latest)

    @torch.no_grad()
    def add(self, update: int) -> None:
        if self._share:
            weight = 1 / max(1.0, self._share * update)
            torch._foreach_lerp_(list(self.model.parameters()), list(self._trained.parameters()), weight)
            for ours, theirs in zip(self.model.buffers(), self._trained.buffers(), strict=True):
                ours.copy_(theirs)

    def tensors(self) -> dict[str, Tensor]:
        return {f"latest/{name}": tensor for name, tensor in self._trained.state_dict().items() if self._share}
