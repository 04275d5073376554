"""Ordinary convolutions on padded boxes, channels last, with boxes of one shape in one batch."""

from functools import cached_property
from itertools import groupby

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor
from torch.nn import functional

from firenet.backends.interface import Backend
from firenet.backends.winograd.slabs import convolve_boxes
from firenet.backends.winograd.tiles import TiledBox
from firenet.grid.halo import Stencil

WINOGRAD_WORK = 2**18
"""The nodes of a mean z plane × input × output channels from which Winograd's savings beat its extra calls."""
TILED_WIDTH, TILED_NODES_PER_CHANNEL, MOST_TILED_NODES = 48, 16, 2**17
"""Tiles pay from this many channels, in a single box that is large enough to repay transforming the kernel."""
ONEDNN_VALUES = 20480
"""PyTorch gives a single fp32 box to a much slower kernel unless its channels × depth × height exceed this."""


def _fp32_on_cpu(rows: Tensor) -> bool:
    return rows.is_cpu and rows.dtype == torch.float32


def _convolve_batch(boxes: Float[Tensor, "box z y x in"], weight: Tensor, bias: Tensor) -> Float[Tensor, "node out"]:
    return functional.conv3d(boxes.movedim(-1, 1), weight, bias).movedim(1, -1).flatten(0, 3)


def _convolve_halves(box: Float[Tensor, "z y x in"], weight: Tensor, bias: Tensor) -> list[Float[Tensor, "n out"]]:
    """One box as a batch of its lower and upper half, which overlap by a plane where its depth is odd."""
    depth, plane = len(box) - 2, (box.shape[1] - 2) * (box.shape[2] - 2)
    half = (depth + 1) // 2
    nodes = _convolve_batch(torch.stack([box[: half + 2], box[-half - 2 :]]), weight, bias)
    lower, _, upper = nodes.split([half * plane, (2 * half - depth) * plane, (depth - half) * plane])
    return [lower, upper]


class DenseBackend(Backend):
    supports_bf16 = True

    def __init__(self, stencil: Stencil, device: torch.device) -> None:
        super().__init__(stencil, device)
        self._shapes = stencil.box_shape[:, ::-1].tolist()
        self._plane_nodes = stencil.node_count / stencil.box_shape[:, 2].sum()
        self._batches = [(len(list(boxes)), *(n + 2 for n in shape)) for shape, boxes in groupby(self._shapes)]
        self._batch_rows = np.prod(self._batches, axis=1).tolist()

    @cached_property
    def _tiled_box(self) -> TiledBox:
        return TiledBox(self._shapes[0])

    def layout(self) -> Int[np.ndarray, " row"]:
        return self.stencil.padded

    def convolve(
        self, rows: Float[Tensor, "row in"], weight: Float[Tensor, "out in 3 3 3"], bias: Float[Tensor, " out"]
    ) -> Float[Tensor, "node out"]:
        if not _fp32_on_cpu(rows):
            return self.convolve_directly(rows, weight, bias)
        channels, nodes = min(weight.shape[:2]), self.stencil.node_count
        tiles_pay = channels >= TILED_WIDTH and TILED_NODES_PER_CHANNEL * channels <= nodes <= MOST_TILED_NODES
        if tiles_pay and len(self._shapes) == 1:
            return self._tiled_box.convolve(rows, weight, bias)
        if self._plane_nodes * weight.shape[0] * weight.shape[1] >= WINOGRAD_WORK:
            return convolve_boxes(rows, weight, bias, self._shapes)
        return self.convolve_directly(rows, weight, bias)

    def convolve_directly(
        self, rows: Float[Tensor, "row in"], weight: Float[Tensor, "out in 3 3 3"], bias: Float[Tensor, " out"]
    ) -> Float[Tensor, "node out"]:
        """By `conv3d` itself."""
        outputs = []
        for batch, (count, depth, height, width) in zip(rows.split(self._batch_rows), self._batches, strict=True):
            boxes = batch.view(count, depth, height, width, -1)
            if _fp32_on_cpu(rows) and count == 1 and depth > 4 and rows.shape[1] * depth * height <= ONEDNN_VALUES:
                outputs += _convolve_halves(boxes.squeeze(0), weight, bias)
            else:
                outputs.append(_convolve_batch(boxes, weight, bias))
        return torch.cat(outputs) if len(outputs) > 1 else outputs[0]
