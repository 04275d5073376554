"""Minimal filtering along z alone: m output planes take m + 2 two-dimensional convolutions instead of 3m.

It suits narrow layers on large boxes. The work goes slab by slab, so the transformed planes stay in the cache.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor
from torch.nn import functional

from firenet.backends.winograd.matrices import POINTS, transforms

DEEPEST_TILE = len(POINTS) - 1
SLAB_VALUES = 2**19


class Slab(NamedTuple):
    """Tiles that follow each other along z in one box."""

    first_row: int
    first_node: int
    tiles: int
    depth: int
    height: int
    width: int
    """Of a tile's output."""

    def windows(self, rows: Float[Tensor, "row channel"]) -> Float[Tensor, "tile plane value"]:
        """Each tile's input planes. Neighbouring tiles share two."""
        plane = (self.height + 2) * (self.width + 2)
        own = rows[self.first_row : self.first_row + (self.tiles * self.depth + 2) * plane]
        return own.view(-1, plane * rows.shape[1]).unfold(0, self.depth + 2, self.depth).mT

    def outputs(self, nodes: Float[Tensor, "node channel"]) -> Float[Tensor, "tile depth value"]:
        count = self.tiles * self.depth * self.height * self.width
        return nodes[self.first_node : self.first_node + count].view(self.tiles, self.depth, -1)

    def images(
        self, matrix: Tensor, planes: Float[Tensor, "tile n value"], pad: int
    ) -> Float[Tensor, "plane tile c y x"]:
        """The transformed planes, as one channels-last batch for each point."""
        mixed = planes.new_empty(len(matrix), self.tiles, planes.shape[2])
        for tile in range(self.tiles):
            torch.mm(matrix, planes[tile], out=mixed[:, tile])
        return mixed.view(len(matrix), self.tiles, self.height + pad, self.width + pad, -1).movedim(-1, 2)


def _slabs(shapes: Sequence[Sequence[int]], channels: int) -> Iterator[Slab]:
    row = node = 0
    for depth, height, width in shapes:
        plane = (height + 2) * (width + 2)
        most_tiles = max(1, SLAB_VALUES // (DEEPEST_TILE * plane * channels))
        while depth:
            tile_depth = min(depth, DEEPEST_TILE)
            tiles = min(depth // tile_depth, most_tiles)
            yield Slab(row, node, tiles, tile_depth, height, width)
            done = tiles * tile_depth
            row, node, depth = row + done * plane, node + done * height * width, depth - done
        row += 2 * plane


def _kernels(weight: Float[Tensor, "out in 3 3 3"], depth: int) -> Float[Tensor, "plane out in 3 3"]:
    return torch.tensordot(transforms(depth).kernel, weight.permute(2, 0, 3, 4, 1), 1).movedim(-1, 2)


def _planes(images: Sequence[Float[Tensor, "tile c y x"]]) -> Float[Tensor, "tile plane value"]:
    return torch.stack([image.movedim(1, -1) for image in images]).flatten(2).transpose(0, 1)


class _Convolution(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, weight: Tensor, bias: Tensor, shapes: Sequence[Sequence[int]]) -> Tensor:
        ctx.slabs = list(_slabs(shapes, rows.shape[1]))
        ctx.save_for_backward(rows, weight)
        kernels = {depth: _kernels(weight, depth) for depth in {slab.depth for slab in ctx.slabs}}
        nodes = rows.new_empty(sum(d * h * w for d, h, w in shapes), len(weight))
        for slab in ctx.slabs:
            matrices = transforms(slab.depth)
            pairs = zip(
                slab.images(matrices.data, slab.windows(rows), 2), kernels[slab.depth], (*POINTS, None), strict=False
            )
            # The plane evaluated at 1 reaches every output with weight one, so it can carry the bias.
            products = [
                functional.conv2d(image, kernel, bias if point == 1 else None) for image, kernel, point in pairs
            ]
            for planes, output in zip(_planes(products), slab.outputs(nodes), strict=True):
                torch.mm(matrices.output, planes, out=output)
        return nodes

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor, Tensor, None]:
        (rows, weight), gradient = ctx.saved_tensors, gradient.contiguous()
        kernels = {depth: _kernels(weight, depth) for depth in {slab.depth for slab in ctx.slabs}}
        kernel_gradients = {depth: torch.zeros_like(kernel) for depth, kernel in kernels.items()}
        row_gradient = torch.zeros_like(rows) if ctx.needs_input_grad[0] else None
        geometry = None, (1, 1), (0, 0), (1, 1), False, (0, 0), 1, (row_gradient is not None, True, False)
        for slab in ctx.slabs:
            matrices, image_gradients = transforms(slab.depth), []
            images = slab.images(matrices.data, slab.windows(rows), 2)
            for plane, product in enumerate(slab.images(matrices.output.T, slab.outputs(gradient), 0)):
                by_image, by_kernel, _ = torch.ops.aten.convolution_backward(
                    product, images[plane], kernels[slab.depth][plane], *geometry
                )
                image_gradients.append(by_image)
                kernel_gradients[slab.depth][plane] += by_kernel
            if row_gradient is not None:
                for planes, window in zip(_planes(image_gradients), slab.windows(row_gradient), strict=True):
                    window.addmm_(matrices.data.T, planes)
        by_depth = [torch.tensordot(transforms(depth).kernel.T, g, 1) for depth, g in kernel_gradients.items()]
        return row_gradient, torch.stack(by_depth).sum(0).movedim(0, 2), gradient.sum(0), None


def convolve_boxes(
    rows: Float[Tensor, "row in"],
    weight: Float[Tensor, "out in 3 3 3"],
    bias: Float[Tensor, " out"],
    shapes: Sequence[Sequence[int]],
) -> Float[Tensor, "node out"]:
    """`conv3d` on padded boxes that lie one after another in `rows`. `shapes` are the outputs', as (z, y, x)."""
    return _Convolution.apply(rows, weight, bias, shapes)
