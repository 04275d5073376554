"""The three matrices of one-dimensional minimal filtering with a kernel of three."""

from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

POINTS = (0.0, 1.0, -1.0, 0.5, -2.0, 2.0, -0.5)
"""Where the polynomials are evaluated, in the order that rounds least. More would save little, and cost accuracy."""


class Transforms(NamedTuple):
    data: Float[Tensor, "plane plane"]
    kernel: Float[Tensor, "plane 3"]
    output: Float[Tensor, "depth plane"]


@cache
def transforms(depth: int) -> Transforms:
    """Toom–Cook's matrices for `depth` outputs, from evaluation at `POINTS` and at infinity."""

    def evaluation(terms: int) -> np.ndarray:
        return np.vstack([np.vander(POINTS[: depth + 1], terms, increasing=True), np.eye(terms)[-1]])

    matrices = np.linalg.inv(evaluation(depth + 2)).T, evaluation(3), evaluation(depth).T
    return Transforms(*(torch.tensor(np.ascontiguousarray(matrix), dtype=torch.float32) for matrix in matrices))
