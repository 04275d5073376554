"""Wall data written on nodes, brought back to the cells that FDS computed it on."""

import numpy as np
from jaxtyping import Float, Int
from scipy import sparse
from scipy.sparse.linalg import splu

_DAMPING = 1e-3
"""The pull towards the mean of a cell's four nodes, which keeps rounding errors from growing into a checkerboard."""


class NodeAverage:
    """FDS gives a node the mean of the live cells around it within its patch.

    Averaging the nodes again would blur a fire front a second time. A patch has more nodes than cells, so least
    squares recovers the cells instead.
    """

    def __init__(self, words_of_cell: Int[np.ndarray, "cell 4"]) -> None:
        self._words, nodes, self._cells_at_node = np.unique(words_of_cell, return_inverse=True, return_counts=True)
        self._nodes = nodes.reshape(-1, 4)
        cells = np.repeat(np.arange(len(self._nodes)), 4)
        self._average = sparse.csr_array((1 / self._cells_at_node[self._nodes.ravel()], (self._nodes.ravel(), cells)))
        self._solver = splu((self._average.T @ self._average + _DAMPING * sparse.eye_array(len(self._nodes))).tocsc())

    def undo(self, frames: Float[np.ndarray, "frame word"], floor: float | None) -> Float[np.ndarray, "frame cell"]:
        nodes = frames[:, self._words].T.astype(float)
        mean = nodes[self._nodes].mean(axis=1)
        cells = mean + self._solver.solve(self._average.T @ (nodes - self._average @ mean))
        if floor is not None:
            # No cell exceeds what its nodes leave room for, so a cell beside a node at the floor is exactly there.
            room = ((nodes - floor).clip(min=0) * self._cells_at_node[:, None])[self._nodes].min(axis=1)
            cells = cells.clip(floor, floor + room)
        return cells.T.astype(np.float32)
