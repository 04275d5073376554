"""The halo U-Net: the corners, then lattices of 4, 16 and 64 m, and back."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from jaxtyping import Float
from torch import Tensor, nn

from firenet.backends import HaloConvolution, fused
from firenet.model.domain import Domain


class Kernel(nn.Conv3d):
    """Holds a 3×3×3 convolution's weights in the one layout that all backends take. A backend does the convolving."""

    bias: Tensor

    def __init__(self, width_in: int, width_out: int) -> None:
        super().__init__(width_in, width_out, 3)
        self.weight.data = self.weight.data.contiguous(memory_format=torch.channels_last_3d)


class Layer(nn.Module):
    """A residual 3×3×3 convolution. The norm sits inside the branch, so amplitudes reach the heads unscaled."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.kernel = Kernel(width, width)
        self.open_fill = nn.Parameter(torch.zeros(width))
        self.ground_fill = nn.Parameter(torch.zeros(width))

    def forward(self, features: Float[Tensor, "n width"], convolve: HaloConvolution) -> Float[Tensor, "n width"]:
        fill = torch.where(convolve.fill_is_ground, self.ground_fill, self.open_fill)
        active = fused.by_rows(lambda rows: fused.gelu(fused.layer_norm(rows, self.norm).to(convolve.dtype)), features)
        return convolve(active, fill, self.kernel.weight, self.kernel.bias, residual=features)


class Stage(nn.ModuleList):
    def __init__(self, width: int, depth: int) -> None:
        super().__init__(Layer(width) for _ in range(depth))

    def forward(self, features: Float[Tensor, "n width"], convolve: HaloConvolution) -> Float[Tensor, "n width"]:
        for layer in self:
            features = layer(features, convolve)
        return features


class UNet(nn.Module):
    def __init__(self, input_channels: int, widths: Sequence[int], depths: Sequence[int]) -> None:
        super().__init__()
        self.first_layer = Kernel(input_channels, widths[0])
        self.encoder = nn.ModuleList(map(Stage, widths, [depths[0] - 1, *depths[1:]]))
        self.decoder = nn.ModuleList(map(Stage, widths[:-1], depths[:-1]))
        self.widen = nn.ModuleList(nn.Linear(fine, coarse) for fine, coarse in pairwise(widths))
        self.narrow = nn.ModuleList(nn.Linear(coarse, fine) for fine, coarse in pairwise(widths))

    def forward(
        self, inputs: Float[Tensor, "node channel"], free_stream: Float[Tensor, "fill channel"], domain: Domain
    ) -> list[Float[Tensor, "n width"]]:
        """The decoder's features on the nodes and at each level."""
        first = domain.convolve(inputs, free_stream, self.first_layer.weight, self.first_layer.bias)
        features = [self.encoder[0](first, domain.convolve)]
        for finer, level in enumerate(domain.levels):
            pooled = self.widen[finer](level.pool(features[finer]))
            features.append(self.encoder[finer + 1](pooled, level.convolve))
        for finer, level in reversed(list(enumerate(domain.levels))):
            # Narrowing before the copy does the product on 64 times fewer rows.
            joined = fused.add_mapped(features[finer], level.unpool, self.narrow[finer](features[finer + 1]))
            features[finer] = self.decoder[finer](joined, domain.convolutions[finer])
        return features
