"""The halo U-Net: the nodes, then coarser and coarser lattices, and back."""

from itertools import pairwise

from jaxtyping import Float
from torch import Tensor, nn

from firenet.backends import HaloConvolution
from firenet.backends.operations import add_mapped
from firenet.data import Domain
from firenet.memory import require_memory
from firenet.model.layers import HaloConv, ResidualLayer
from firenet.model.settings import ModelSettings


class Stage(nn.ModuleList):
    """The residual layers of one level, on the way down or on the way up."""

    def __init__(self, width: int, depth: int, settings: ModelSettings) -> None:
        super().__init__(ResidualLayer(width, settings.norm, settings.activation) for _ in range(depth))

    def forward(self, features: Float[Tensor, "n width"], grid: HaloConvolution) -> Float[Tensor, "n width"]:
        for layer in self:
            features = layer(features, grid)
        return features


class UNet(nn.Module):
    """Pools by gas volume on the way down, and copies back on the way up, where each level's skip is added."""

    def __init__(self, input_channels: int, settings: ModelSettings) -> None:
        super().__init__()
        self.levels, self.widths = settings.levels, settings.per_level(settings.widths)
        widths, depths = self.widths, settings.per_level(settings.depths)
        kernel_bytes = sum(2 * depth * 27 * width**2 * 4 for width, depth in zip(widths, depths, strict=True))
        require_memory(kernel_bytes, "The network", "Lower model.widths or model.depths.")
        self.first_layer = HaloConv(input_channels, widths[0], learned_padding=False)
        down = zip(widths, [depths[0] - 1, *depths[1:]], strict=True)
        self.encoder = nn.ModuleList(Stage(width, depth, settings) for width, depth in down)
        self.decoder = nn.ModuleList(Stage(widths[n], depths[n], settings) for n in range(len(self.levels)))
        self.widen = nn.ModuleList(nn.Linear(fine, coarse) for fine, coarse in pairwise(widths))
        self.narrow = nn.ModuleList(nn.Linear(coarse, fine) for fine, coarse in pairwise(widths))

    def forward(
        self, inputs: Float[Tensor, "node channel"], free_stream: Float[Tensor, "padding channel"], domain: Domain
    ) -> list[Float[Tensor, "n width"]]:
        """The decoder's features on the nodes and at each level."""
        levels = domain.levels(self.levels)
        grids = [domain.nodes, *(level.cells for level in levels)]
        features = [self.encoder[0](self.first_layer(inputs, domain.nodes, free_stream), domain.nodes)]
        for n, level in enumerate(levels):
            features.append(self.encoder[n + 1](self.widen[n](level.pool(features[n])), level.cells))
        for n, level in reversed(list(enumerate(levels))):
            narrowed = self.narrow[n](features[n + 1])  # before unpooling, where there are far fewer rows
            features[n] = add_mapped(features[n], level.unpool, narrowed)
            features[n] = self.decoder[n](features[n], grids[n])
        return features
