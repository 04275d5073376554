"""The eight exact symmetries of the square grid, which turn a scene so that its wind blows at 0–45° to +x."""

from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Float, Int, Shaped

from firenet.grid.blocks import Block, Grid
from firenet.grid.faces import Faces


@dataclass(frozen=True)
class Symmetry:
    """Anticlockwise quarter turns about z, then optionally a swap of x and y."""

    quarter_turns: int = 0
    swap: bool = False

    @classmethod
    def for_wind(cls, u: float, v: float) -> "Symmetry":
        """The symmetry that brings the wind to 0 ≤ v ≤ u. On an axis or a diagonal, two do: the first is taken."""
        slack = 1e-9 * np.hypot(u, v)  # so that the rounding in sin(270°) does not decide
        turned = ((symmetry, symmetry.matrix[:2, :2] @ (u, v)) for symmetry in SYMMETRIES)
        return next(symmetry for symmetry, (along, across) in turned if -slack <= across <= along + slack)

    @property
    def matrix(self) -> Int[np.ndarray, "3 3"]:
        turn = np.linalg.matrix_power(np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1]]), self.quarter_turns)
        return turn[[1, 0, 2]] if self.swap else turn

    @property
    def inverse(self) -> "Symmetry":
        return self if self.swap else Symmetry(-self.quarter_turns % 4)

    @property
    def _axes(self) -> Int[np.ndarray, " 3"]:
        """The old axis that each new one comes from."""
        return np.abs(self.matrix).argmax(axis=1)

    def turn_vectors(self, vectors: Float[np.ndarray, "... axis"]) -> Float[np.ndarray, "... axis"]:
        """For (x, y) or (x, y, z). Components are only moved and negated, so nothing is rounded."""
        axes = vectors.shape[-1]
        return vectors[..., self._axes[:axes]] * self.matrix.sum(axis=1)[:axes].astype(vectors.dtype)

    def _turn_box(self, values: Shaped[np.ndarray, "x y z"]) -> Shaped[np.ndarray, " n"]:
        reversed_axes = tuple(np.flatnonzero(self.matrix.sum(axis=1) < 0).tolist())
        return np.flip(values.transpose(self._axes), reversed_axes).ravel(order="F")

    def turn_corners(self, grid: Grid, values: Shaped[np.ndarray, " corner"]) -> Shaped[np.ndarray, " corner"]:
        """Reorder a scalar field on `grid` for the turned grid."""
        return np.concatenate([self._turn_box(grid.corner_view(values, block)) for block in range(len(grid.blocks))])

    def turn_cells(self, grid: Grid, values: Shaped[np.ndarray, " cell"]) -> Shaped[np.ndarray, " cell"]:
        return np.concatenate([self._turn_box(grid.cell_view(values, block)) for block in range(len(grid.blocks))])

    def turn_grid(self, grid: Grid) -> Grid:
        blocks = []
        for block in grid.blocks:
            x, y, z = self.turn_vectors(np.array([block.origin, block.high])).min(axis=0).tolist()
            nx, ny, nz = (block.cells[axis] for axis in self._axes)
            blocks.append(Block((x, y, z), (nx, ny, nz), block.cell_size))
        return Grid(tuple(blocks), self.turn_cells(grid, grid.cell_kind))

    def turn_faces(self, grid: Grid, faces: Faces) -> Faces:
        """The faces of `grid` on the turned grid, in the same order."""
        new_cell = self.inverse.turn_cells(self.turn_grid(grid), np.arange(len(grid.cell_kind)))
        return replace(faces, cell=new_cell[faces.cell], orientation=self.turn_vectors(faces.normals) @ (1, 2, 3))


SYMMETRIES = tuple(Symmetry(turns, swap) for swap in (False, True) for turns in range(4))
