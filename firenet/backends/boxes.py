"""`conv3d` on padded boxes that lie one after another, channels last, by whichever method is fastest for them."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor
from torch.nn import functional

from firenet.backends.winograd import slabs

WINOGRAD_WORK = 2**18
"""The nodes of a mean z plane × input × output channels from which Winograd's savings beat its extra calls."""
MOST_PRODUCT_NODES = 256
"""In a box of no more nodes, a CPU's `conv3d` spends longer on rearranging the kernel than on using it."""
ONEDNN_VALUES = 20480
"""PyTorch gives a single fp32 box to a much slower kernel unless its channels × depth × height exceed this."""


def fp32_on_cpu(rows: Tensor) -> bool:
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


def _convolve_by_product(box: Float[Tensor, "z y x in"], weight: Tensor, bias: Tensor) -> Float[Tensor, "node out"]:
    """Each node's 27 neighbours in one row, which is how a channels-last kernel already lies in memory."""
    taps = box.unfold(0, 3, 1).unfold(1, 3, 1).unfold(2, 3, 1).movedim(3, -1)
    return functional.linear(taps.reshape(-1, weight[0].numel()), weight.movedim(1, -1).flatten(1), bias)


class PaddedBoxes:
    """The shapes of the boxes, and the choice of method for them."""

    def __init__(self, shapes: Sequence[Sequence[int]]) -> None:
        """`shapes` are the outputs', as (z, y, x)."""
        self.shapes, self._nodes = shapes, int(np.prod(shapes, axis=1).sum())
        self._plane_nodes = self._nodes / sum(shape[0] for shape in shapes)
        self._batches = [(len(list(boxes)), *(n + 2 for n in shape)) for shape, boxes in groupby(shapes)]
        self._batch_rows = np.prod(self._batches, axis=1).tolist()

    def convolve(
        self, rows: Float[Tensor, "row in"], weight: Float[Tensor, "out in 3 3 3"], bias: Float[Tensor, " out"]
    ) -> Float[Tensor, "node out"]:
        if rows.is_cpu and len(self.shapes) == 1 and self._nodes <= MOST_PRODUCT_NODES:
            return _convolve_by_product(rows.view(*self._batches[0][1:], -1), weight, bias)
        if fp32_on_cpu(rows) and self._plane_nodes * weight.shape[0] * weight.shape[1] >= WINOGRAD_WORK:
            return slabs.convolve_boxes(rows, weight, bias, self.shapes)
        return self.convolve_directly(rows, weight, bias)

    def convolve_directly(
        self, rows: Float[Tensor, "row in"], weight: Float[Tensor, "out in 3 3 3"], bias: Float[Tensor, " out"]
    ) -> Float[Tensor, "node out"]:
        """By `conv3d` itself, with boxes of one shape in one batch."""
        outputs = []
        for batch, (count, depth, height, width) in zip(rows.split(self._batch_rows), self._batches, strict=True):
            boxes = batch.view(count, depth, height, width, -1)
            if fp32_on_cpu(rows) and count == 1 and depth > 4 and rows.shape[1] * depth * height <= ONEDNN_VALUES:
                outputs += _convolve_halves(boxes.squeeze(0), weight, bias)
            else:
                outputs.append(_convolve_batch(boxes, weight, bias))
        return torch.cat(outputs) if len(outputs) > 1 else outputs[0]
