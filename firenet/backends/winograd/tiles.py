"""Minimal filtering along all three axes: a tile of 4³ outputs takes 6³ matrix products instead of 27 × 4³.

Its transforms move much more memory than those along z alone, which pays only in wide layers: those of the 4 m level.
"""

from collections.abc import Sequence
from functools import reduce

import numpy as np
import torch
from jaxtyping import Float
from scipy import sparse
from torch import Tensor
from torch.utils.weak import WeakTensorKeyDictionary

from firenet.backends.linear_map import LinearMap
from firenet.backends.winograd.matrices import transforms

TILE = 4
SPAN = TILE + 2


def _along_axis(matrix: Float[Tensor, "point value"], outputs: int, length: int) -> sparse.csr_array:
    """`[point × tile, length]`: the matrix applied to each tile of a line. The last tile may overhang it."""
    tiles = -(-outputs // TILE)
    line = np.zeros((SPAN, tiles, tiles * TILE + 2))
    for tile in range(tiles):
        line[:, tile, tile * TILE : tile * TILE + matrix.shape[1]] = matrix.numpy() * (matrix.abs() > 1e-6).numpy()
    return sparse.csr_array(line.reshape(SPAN * tiles, -1)[:, :length])


def _passes(matrix: Float[Tensor, "point value"], shape: Sequence[int], padding: int) -> list[sparse.csr_array]:
    """One map for each axis, from a box's rows to rows ordered by point and then by tile."""
    sizes, passes = [size + padding for size in shape], []
    for axis, outputs in enumerate(shape):
        factors = [sparse.eye_array(size) for size in sizes]
        factors[axis] = _along_axis(matrix, outputs, sizes[axis])
        passes.append(sparse.csr_array(reduce(lambda a, b: sparse.kron(a, b, format="csr"), factors)))
        sizes[axis] = factors[axis].shape[0]
    rows = np.arange(np.prod(sizes)).reshape([n for size in sizes for n in (SPAN, size // SPAN)])
    return [*passes[:-1], passes[-1][rows.transpose(0, 2, 4, 1, 3, 5).ravel()]]


class TiledBox:
    """The transforms into and out of the tiles of one box."""

    def __init__(self, shape: Sequence[int]) -> None:
        """For one padded box on the CPU. `shape` is its output's, as (z, y, x)."""
        matrices, cpu = transforms(TILE), torch.device("cpu")
        self._inward = [LinearMap(matrix, cpu) for matrix in _passes(matrices.data, shape, 2)]
        self._outward = [LinearMap(matrix.T.tocsr(), cpu) for matrix in reversed(_passes(matrices.output.T, shape, 0))]
        self._kernel = reduce(torch.kron, [matrices.kernel] * 3)
        self._known = WeakTensorKeyDictionary()

    def _transformed(self, weight: Float[Tensor, "out in 3 3 3"]) -> Float[Tensor, "point input output"]:
        return (self._kernel @ weight.permute(2, 3, 4, 1, 0).reshape(27, -1)).unflatten(1, weight.shape[1::-1])

    def _kernels(self, weight: Float[Tensor, "out in 3 3 3"]) -> Float[Tensor, "point input output"]:
        """A rollout transforms each kernel once. Values are compared, since not every change to a tensor is tracked."""
        if torch.is_grad_enabled():
            return self._transformed(weight)
        if weight not in self._known or not torch.equal(self._known[weight][0], weight):
            self._known[weight] = weight.clone(), self._transformed(weight)
        return self._known[weight][1]

    def convolve(
        self, rows: Float[Tensor, "row in"], weight: Float[Tensor, "out in 3 3 3"], bias: Float[Tensor, " out"]
    ) -> Float[Tensor, "node out"]:
        width_out, width_in = weight.shape[:2]
        kernels = self._kernels(weight)
        for transform in self._inward:
            rows = transform(rows)
        rows = torch.bmm(rows.view(len(kernels), -1, width_in), kernels).view(-1, width_out)
        for transform in self._outward:
            rows = transform(rows)
        return rows + bias
