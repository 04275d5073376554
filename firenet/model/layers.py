"""Building blocks for networks on a domain's nodes and levels."""

import math
from collections.abc import Callable

import torch
from jaxtyping import Float
from torch import Tensor, nn

from firenet.backends import HaloConvolution, operations
from firenet.registry import Registry

NORM_GROUPS = 4

NORMS: Registry[Callable[[int], nn.Module]] = Registry(
    "norm",
    "firenet.norms",
    {
        "layer": operations.LayerNorm,
        "rms": lambda width: nn.RMSNorm(width, eps=1e-5),
        "group": lambda width: nn.GroupNorm(math.gcd(width, NORM_GROUPS), width),
        "none": nn.Identity,
    },
)
"""Each makes a module for `[node, width]` features from their width."""
ACTIVATIONS: Registry[Callable[[], nn.Module]] = Registry(
    "activation", "firenet.activations", {"gelu": nn.GELU, "silu": nn.SiLU, "relu": nn.ReLU, "tanh": nn.Tanh}
)


def activated(activation: nn.Module, values: Float[Tensor, "n width"], dtype: torch.dtype) -> Float[Tensor, "n width"]:
    """In the hidden layers' precision, unless the activation has fp32 weights of its own."""
    return activation(values.to(next((weight.dtype for weight in activation.parameters()), dtype)))


class HaloConv(nn.Conv3d):
    """A 3×3×3 convolution over `domain.nodes` or a level's `cells`, run by the domain's backend.

    Outside the domain it reads one learned vector in open air and another under the ground, or the given padding.
    """

    bias: Tensor

    def __init__(self, width_in: int, width_out: int, learned_padding: bool = True) -> None:
        super().__init__(width_in, width_out, 3)
        self.weight.data = self.weight.data.contiguous(memory_format=torch.channels_last_3d)
        if learned_padding:
            self.open_padding = nn.Parameter(torch.zeros(width_in))
            self.ground_padding = nn.Parameter(torch.zeros(width_in))

    def forward(  # type: ignore[override]
        self,
        features: Float[Tensor, "n in"],
        grid: HaloConvolution,
        padding: Float[Tensor, "padding in"] | None = None,
        residual: Float[Tensor, "n out"] | None = None,
    ) -> Float[Tensor, "n out"]:
        if padding is None:
            padding = torch.where(grid.padding_is_ground, self.ground_padding, self.open_padding)
        return grid(features, padding, self.weight, self.bias, residual)


@operations.row_wise
def _normalised_and_activated(
    norm: nn.Module, activation: nn.Module, features: Float[Tensor, "n width"], dtype: torch.dtype
) -> Float[Tensor, "n width"]:
    return activated(activation, norm(features), dtype)


class ResidualLayer(nn.Module):
    """x + conv(activation(norm(x))). The norm sits inside the branch, so amplitudes reach the heads unscaled."""

    def __init__(self, width: int, norm: str = "layer", activation: str = "gelu") -> None:
        super().__init__()
        self.norm, self.activation, self.conv = NORMS[norm](width), ACTIVATIONS[activation](), HaloConv(width, width)

    def forward(self, features: Float[Tensor, "n width"], grid: HaloConvolution) -> Float[Tensor, "n width"]:
        branch = _normalised_and_activated(self.norm, self.activation, features, grid.dtype)
        return self.conv(branch, grid, residual=features)
