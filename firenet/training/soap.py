"""SOAP (Vyas et al., 2024): Adam in the eigenbasis of each weight's gradient statistics.

A kernel is treated as output × taps × input. Neighbouring corners hold nearly the same values, so the gradient along
the taps is dominated by their mean; this basis gives the differences that carry transport an equal step.
"""

from collections.abc import Sequence

import torch
from jaxtyping import Float
from torch import Tensor
from torch.optim.optimizer import ParamsT

REFRESH_EVERY = 10  # updates


def _by_axes(tensor: Tensor) -> Float[Tensor, "out *taps in"]:
    return tensor.movedim(1, -1).reshape(len(tensor), -1, tensor.shape[1]) if tensor.dim() > 2 else tensor


def _rotate(tensor: Tensor, bases: Sequence[Float[Tensor, "n n"]]) -> Tensor:
    for basis in bases:
        tensor = torch.tensordot(tensor, basis, ([0], [0]))
    return tensor


class Soap(torch.optim.Optimizer):
    """For matrices and kernels only."""

    def __init__(self, parameters: ParamsT, betas: tuple[float, float], weight_decay: float) -> None:
        super().__init__(parameters, {"lr": 0.0, "betas": betas, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        group = self.param_groups[0]
        first, second = group["betas"]
        for parameter in group["params"]:
            state = self.state[parameter]
            gradient = _by_axes(parameter.grad).contiguous()
            if not state:
                state.update(step=torch.zeros(()), mean=torch.zeros_like(gradient), square=torch.zeros_like(gradient))
            state["step"] = state["step"].cpu() + 1  # a resumed run brings it on the GPU, where reading it would wait
            step = int(state["step"])
            bases = [self._basis(state, gradient, axis, step, second) for axis in range(gradient.dim())]
            state["mean"].lerp_(gradient, 1 - first)
            state["square"].lerp_(_rotate(gradient, bases).square(), 1 - second)
            direction = _rotate(state["mean"], bases) / (state["square"].sqrt() + 1e-12)
            size = group["lr"] * (1 - second**step) ** 0.5 / (1 - first**step)
            parameter.mul_(1 - group["lr"] * group["weight_decay"])
            channels_last = parameter.movedim(1, -1)
            channels_last.sub_(_rotate(direction, [basis.T for basis in bases]).view(channels_last.shape), alpha=size)

    @staticmethod
    def _basis(state: dict[str, Tensor], gradient: Tensor, axis: int, step: int, decay: float) -> Float[Tensor, "n n"]:
        """Updates the gradient's covariance along one axis, and now and then its eigenvectors."""
        rows = gradient.movedim(axis, 0).flatten(1)
        covariance = state.setdefault(f"covariance{axis}", rows.new_zeros(len(rows), len(rows)))
        covariance.addmm_(rows, rows.T, beta=decay, alpha=1 - decay)
        if step <= REFRESH_EVERY or step % REFRESH_EVERY == 0:
            old = state.get(f"basis{axis}")
            new = state[f"basis{axis}"] = torch.linalg.eigh(covariance.double()).eigenvectors.float().contiguous()
            if old is not None:  # carry the second moments into the new basis, as if its old axes were independent
                moved = torch.tensordot((new.T @ old).square(), state["square"], ([1], [axis]))
                state["square"].copy_(moved.movedim(0, axis))
        return state[f"basis{axis}"]
