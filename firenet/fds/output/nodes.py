"""Wall data written on nodes, brought back to the cells that FDS computed it on."""

import numpy as np
from jaxtyping import Float, Int
from scipy import sparse
from scipy.sparse.linalg import splu

from firenet.fields import Field

_DAMPING = 1e-4
"""The pull towards the mean of a cell's four nodes, which keeps rounding errors from growing into a checkerboard."""
_TRACE = 0.02
"""The share of its nodes' mean below which a cell's burning rate is taken for such an error."""


class NodeAverage:
    """FDS gives a node the mean of the live cells around it within its patch.

    Averaging the nodes again would blur a fire front a second time. A patch has more nodes than cells, so least
    squares recovers the cells instead.
    """

    def __init__(self, words_of_cell: Int[np.ndarray, "cell 4"]) -> None:
        self._words, nodes, cells_at_node = np.unique(words_of_cell, return_inverse=True, return_counts=True)
        self._nodes = nodes.reshape(-1, 4)
        cells = np.repeat(np.arange(len(self._nodes)), 4)
        self._average = sparse.csr_array((1 / cells_at_node[self._nodes.ravel()], (self._nodes.ravel(), cells)))
        self._solver = splu((self._average.T @ self._average + _DAMPING * sparse.eye_array(len(self._nodes))).tocsc())

    def undo(self, frames: Float[np.ndarray, "frame word"], field: Field) -> Float[np.ndarray, "frame cell"]:
        nodes = frames[:, self._words].T.astype(float)
        around = nodes[self._nodes]
        mean = around.mean(axis=1)
        cells = mean + self._solver.solve(self._average.T @ (nodes - self._average @ mean))
        if field.name == "burning_rate":
            # Any trace of burning would count as ignition, so what is only a neighbour's must go entirely.
            cells[(around.min(axis=1) <= 0) | (cells < _TRACE * mean)] = 0
        return cells.T.clip(min=-np.inf if field.floor is None else field.floor).astype(np.float32)
