"""From the patches of one wall file to the faces that they hold, whether written on cells or on nodes."""

from functools import cached_property

import numpy as np
from jaxtyping import Float, Int
from scipy import sparse
from scipy.sparse.linalg import splu

from firenet.fds.output.binary import FrameFile
from firenet.fds.walls import ORIENTATIONS, cells_facing
from firenet.fields import Field
from firenet.scene.scenario import Scenario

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


class PatchMap:
    """Covered cells carry no flag in the file, so a patch's cell counts only where the geometry has a face."""

    def __init__(self, file: FrameFile, mesh: int, scenario: Scenario) -> None:
        grid, faces = scenario.grid, scenario.faces
        own = np.arange(*np.searchsorted(faces.cell, grid.cell_starts[mesh : mesh + 2]))  # faces run block by block
        found, words, strides = [np.zeros(0, int)], [np.zeros(0, int)], [np.zeros(0, int)]
        if not np.isin(file.boxes[:, 6], ORIENTATIONS).all():
            raise file.damaged("a patch faces no known direction")
        for orientation in np.unique(file.boxes[:, 6]).tolist():
            axis, facing = abs(orientation) - 1, own[faces.orientation[own] == orientation]
            face_of_cell = np.full(grid.blocks[mesh].cells, -1)
            face_of_cell[tuple(grid.locate_cells(faces.cell[facing])[1].T)] = facing
            for patch in np.flatnonzero(file.boxes[:, 6] == orientation):
                low, high = file.boxes[patch, :6].reshape(3, 2).T.tolist()
                if low[axis] != high[axis]:
                    raise file.damaged("a patch is not flat")
                layer = np.moveaxis(face_of_cell[cells_facing(low, high, orientation)], axis, 0)
                _, fast, slow = where = np.nonzero(layer >= 0)
                stride = layer.shape[1] + 1
                found.append(layer[where])
                words.append(file.starts[patch] + fast + stride * slow)
                strides.append(np.full(len(fast), stride))
        self._words, self._strides = np.concatenate(words), np.concatenate(strides)
        # Patches may overlap, and then both copies are live.
        self.faces, self._first_copy = np.unique(np.concatenate(found), return_index=True)

    @cached_property
    def _node_average(self) -> NodeAverage:
        return NodeAverage(self._words[:, None] + np.outer(self._strides, [0, 0, 1, 1]) + [0, 1, 0, 1])

    def from_cells(self, frames: Float[np.ndarray, "frame word"]) -> Float[np.ndarray, "frame face"]:
        return frames[:, self._words[self._first_copy]]

    def from_nodes(self, frames: Float[np.ndarray, "frame word"], field: Field) -> Float[np.ndarray, "frame face"]:
        return self._node_average.undo(frames, field)[:, self._first_copy]
