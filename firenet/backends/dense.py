"""Ordinary convolutions on padded boxes."""

from functools import cached_property

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor

from firenet.backends.boxes import PaddedBoxes, fp32_on_cpu
from firenet.backends.interface import Backend, Chunk
from firenet.backends.winograd.slabs import DEEPEST_TILE
from firenet.backends.winograd.tiles import TiledBox
from firenet.grid.halo import Stencil

TILED_WIDTH, TILED_NODES_PER_CHANNEL, MOST_TILED_NODES = 48, 16, 2**17
"""Tiles pay from this many channels, in a single box that is large enough to repay transforming the kernel."""
FEWEST_NODES_IN_CHUNKS, CHUNK_ROWS = 2**17, 2**15


class DenseBackend(Backend):
    """`conv3d` on a few large boxes, or in fp32 on a CPU Winograd's form of it."""

    supports_bf16 = True

    def __init__(self, stencil: Stencil, device: torch.device) -> None:
        super().__init__(stencil, device)
        self.boxes = PaddedBoxes(stencil.box_shape[:, ::-1].tolist())

    @cached_property
    def _tiled_box(self) -> TiledBox:
        return TiledBox(self.boxes.shapes[0])

    def layout(self) -> Int[np.ndarray, " row"]:
        return self.stencil.padded

    def convolve(
        self, rows: Float[Tensor, "row in"], weight: Float[Tensor, "out in 3 3 3"], bias: Float[Tensor, " out"]
    ) -> Float[Tensor, "node out"]:
        channels, nodes = min(weight.shape[:2]), self.stencil.node_count
        tiles_pay = channels >= TILED_WIDTH and TILED_NODES_PER_CHANNEL * channels <= nodes <= MOST_TILED_NODES
        if fp32_on_cpu(rows) and tiles_pay and len(self.boxes.shapes) == 1:
            return self._tiled_box.convolve(rows, weight, bias)
        return self.boxes.convolve(rows, weight, bias)

    def chunks(self) -> list[Chunk]:
        """Each box, cut along z."""
        convolves_otherwise = type(self).convolve is not DenseBackend.convolve
        if convolves_otherwise or self.device.type != "cpu" or self.stencil.node_count <= FEWEST_NODES_IN_CHUNKS:
            return []
        chunks, row, node = [], 0, 0
        for depth, height, width in self.boxes.shapes:
            plane_rows, plane_nodes = (height + 2) * (width + 2), height * width
            most = DEEPEST_TILE * max(1, CHUNK_ROWS // (DEEPEST_TILE * plane_rows))
            for planes in (min(most, depth - first) for first in range(0, depth, most)):
                rows, nodes = slice(row, row + (planes + 2) * plane_rows), slice(node, node + planes * plane_nodes)
                chunks.append(Chunk(rows, nodes, PaddedBoxes([(planes, height, width)]).convolve))
                row, node = row + planes * plane_rows, nodes.stop
            row += 2 * plane_rows
        return chunks
