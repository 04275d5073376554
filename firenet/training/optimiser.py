"""The optimiser and its schedule."""

import math
from collections.abc import Iterable
from typing import Literal

import torch
from jaxtyping import Float
from pydantic import Field, NonNegativeFloat, PositiveFloat
from torch import Tensor, nn

from firenet.records import Record


class OptimiserSettings(Record):
    kind: Literal["adamw", "muon"] = "adamw"
    """AdamW throughout, or Muon for the kernels and hidden matrices with AdamW for the rest."""
    learning_rate: PositiveFloat = 1e-3
    """At its peak."""
    weight_decay: NonNegativeFloat = 0.01
    """Decoupled, on matrices and kernels only."""
    warmup_share: float = Field(default=0.01, ge=0, lt=1)
    """The share of the run over which the rate rises to its peak. It then falls along a cosine."""
    final_share: float = Field(default=0.01, ge=0, le=1)
    """The last learning rate, as a share of the peak."""
    gradient_clip: PositiveFloat = 1.0
    """The largest norm of the gradient."""

    def rate_at(self, update: int, updates: int) -> float:
        warmup = min(1.0, (update + 1) / max(1.0, self.warmup_share * updates))
        fall = (1 + math.cos(math.pi * update / updates)) / 2
        return self.learning_rate * warmup * (self.final_share + (1 - self.final_share) * fall)


def _orthogonalise(matrix: Float[Tensor, "rows columns"]) -> Float[Tensor, "rows columns"]:
    """Bring every singular value near one, by Muon's quintic Newton–Schulz iteration."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalise(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445)
    return matrix


class KernelMuon(torch.optim.Optimizer):
    """torch's own Muon takes no convolution kernels, and works in bf16, which many CPUs can only emulate."""

    def __init__(self, parameters: Iterable[nn.Parameter], weight_decay: float, momentum: float = 0.9) -> None:
        super().__init__(parameters, {"lr": 0.0, "weight_decay": weight_decay, "momentum": momentum})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        group = self.param_groups[0]
        for parameter in group["params"]:
            average = self.state[parameter].setdefault("average", torch.zeros_like(parameter))
            average.lerp_(parameter.grad, 1 - group["momentum"])
            ahead = parameter.grad.lerp(average, group["momentum"]).movedim(1, -1)
            matrix = ahead.flatten(1)
            # This size of step matches AdamW's, so that one learning rate serves both.
            size = 0.2 * math.sqrt(max(matrix.shape)) * group["lr"]
            parameter.mul_(1 - group["lr"] * group["weight_decay"])
            parameter.sub_(_orthogonalise(matrix).reshape(ahead.shape).movedim(-1, 1), alpha=size)


class Optimiser:
    def __init__(self, model: nn.Module, settings: OptimiserSettings) -> None:
        self._settings, self._parameters = settings, dict(model.named_parameters())
        hidden = [p for name, p in self._parameters.items() if p.dim() > 1 and ".output." not in name]
        others = [p for p in self._parameters.values() if not any(p is matrix for matrix in hidden)]
        self._parts: list[torch.optim.Optimizer] = [
            torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0.0, fused=True),
            KernelMuon(hidden, settings.weight_decay)
            if settings.kind == "muon"
            else torch.optim.AdamW(hidden, betas=(0.9, 0.98), weight_decay=settings.weight_decay, fused=True),
        ]

    def clip_gradient(self) -> float:
        """Returns the norm before clipping."""
        return float(nn.utils.clip_grad_norm_(self._parameters.values(), self._settings.gradient_clip))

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
            # The fused update walks memory in order, so a moment must be laid out as its parameter is.
            like = torch.empty_like(parameter) if value.dim() else torch.empty((), device=parameter.device)
            part.state[parameter][key] = like.copy_(value)
