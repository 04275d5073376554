"""From the patches of one wall file to the faces that they hold."""

from functools import cached_property

import numpy as np
from jaxtyping import Float

from firenet.fds.output.binary import FrameFile
from firenet.fds.output.nodes import NodeAverage
from firenet.fds.walls import ORIENTATIONS, cells_facing
from firenet.fields import Field
from firenet.scene.scenario import Scenario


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
