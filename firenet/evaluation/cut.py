"""A vertical cut along the wind through the fire, as a raster."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float
from scipy import sparse

from firenet.grid.blocks import CUBE, Cell
from firenet.scene import Scene

_SURVEYED_FRAMES = 20
"""Enough to find where the fire burns."""


@dataclass(frozen=True, eq=False)
class Cut:
    length_m: float
    height_m: float
    solid: Bool[np.ndarray, "row column"]
    """Rows run from the top down, columns downwind."""
    weights: sparse.csr_array
    """`[pixel, corner]`"""

    def sample(self, values: Float[np.ndarray, " corner"]) -> Float[np.ndarray, "row column"]:
        return (self.weights @ values).reshape(self.solid.shape)


def _fire_centre(scene: Scene) -> Float[np.ndarray, " 2"]:
    """Of the heat released, in x and y. Of the domain, if nothing burns."""
    grid = scene.scenario.grid
    frames = np.unique(np.linspace(0, len(scene) - 1, _SURVEYED_FRAMES).astype(int))
    heat = grid.corner_volumes * sum(scene.read("hrrpuv", int(frame)) for frame in frames)
    return np.average(grid.corner_positions()[:, :2], axis=0, weights=heat if heat.sum() > 0 else None)


def cut_through_fire(scene: Scene, pixels: int) -> Cut:
    """From one side of the domain to the other, with `pixels` along the cut's longer edge."""
    grid, centre = scene.scenario.grid, _fire_centre(scene)
    wind = scene.scenario.wind.velocity(scene.times, (grid.low[2] + grid.high[2]) / 2).mean(axis=0)
    downwind = wind / np.hypot(*wind) if wind.any() else np.array([1.0, 0.0])
    crossed = np.abs(downwind) > 1e-9
    reaches = (np.stack([grid.low[:2], grid.high[:2]]) - centre)[:, crossed] / downwind[crossed]
    start, end = reaches.min(axis=0).max(), reaches.max(axis=0).min()
    size = np.array([grid.high[2] - grid.low[2], end - start])
    rows, columns = np.ceil(size / size.max() * pixels).astype(int)
    down, along = ((np.indices((rows, columns)).reshape(2, -1).T + 0.5) / (rows, columns) * size).T
    points = np.column_stack([centre + (start + along)[:, None] * downwind, grid.high[2] - down])

    cells = grid.cells_at(points)
    inside = np.flatnonzero(cells >= 0)
    share = (points[inside] - grid.cell_centres(cells[inside])) / grid.size_of_cells(cells[inside])[:, None] + 0.5
    trilinear = np.where(CUBE, share[:, None], 1 - share[:, None]).prod(axis=2)
    entries = (trilinear.ravel(), (inside.repeat(len(CUBE)), grid.corners_of_cells(cells[inside]).ravel()))
    solid = (cells < 0) | (grid.cell_kind[cells] != Cell.GAS)
    weights = sparse.csr_array(entries, shape=(len(points), grid.corner_count))
    return Cut(float(size[1]), float(size[0]), solid.reshape(rows, columns), weights)
