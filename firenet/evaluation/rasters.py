"""Flat views of a scene: a vertical cut through the fire, and the house with its walls folded outward."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy import sparse

from firenet.grid.blocks import CUBE, Cell, Grid
from firenet.scene import Scenario, Scene

_SURVEYED_FRAMES = 20
"""Enough to find where the fire burns."""
_GAP = 2  # pixels between the roof and each wall


@dataclass(frozen=True, eq=False)
class Cut:
    """A vertical plane along the wind, as pixels that interpolate between corners."""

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

    solid, weights = interpolation(grid, points)
    return Cut(float(size[1]), float(size[0]), solid.reshape(rows, columns), weights)


def interpolation(grid: Grid, points: Float[np.ndarray, "n 3"]) -> tuple[Bool[np.ndarray, " n"], sparse.csr_array]:
    """Which points lie in a solid or outside the meshes, and `[point, corner]`: the trilinear weights."""
    cells = grid.cells_at(points)
    inside = np.flatnonzero(cells >= 0)
    share = (points[inside] - grid.cell_centres(cells[inside])) / grid.size_of_cells(cells[inside])[:, None] + 0.5
    trilinear = np.where(CUBE, share[:, None], 1 - share[:, None]).prod(axis=2)
    entries = (trilinear.ravel(), (inside.repeat(len(CUBE)), grid.corners_of_cells(cells[inside]).ravel()))
    solid = (cells < 0) | (grid.cell_kind[cells] != Cell.GAS)
    return solid, sparse.csr_array(entries, shape=(len(points), grid.corner_count))


def _extent(scenario: Scenario, house: Int[np.ndarray, " n"]) -> Float[np.ndarray, "2 3"]:
    bounds = scenario.faces.bounds(scenario.grid)[house]
    return np.array([bounds[..., 0].min(axis=0), bounds[..., 1].max(axis=0)])


def folded_centres(scenario: Scenario, house: Int[np.ndarray, " n"], gap_m: float) -> Float[np.ndarray, "n 2"]:
    """Where the faces lie, seen from above, once the walls are folded outward from the roof."""
    centres, normals = scenario.faces.centres(scenario.grid)[house], scenario.faces.normals[house, :2]
    low, high = _extent(scenario, house)
    folded = np.where(normals > 0, high[:2], low[:2]) + normals * (gap_m + high[2] - centres[:, 2:])
    return np.where(normals == 0, centres[:, :2], folded)


def house_net(scenario: Scenario, house: Int[np.ndarray, " face"], pixels: int) -> Int[np.ndarray, "row column"]:
    """Seen from above: x runs right and y up. A pixel holds the outermost `house` face there, or −1."""
    grid, normals = scenario.grid, scenario.faces.normals[house]
    centres, sizes = scenario.faces.centres(grid)[house], grid.size_of_cells(scenario.faces.cell[house])
    low, high = _extent(scenario, house)
    pixel_m = max(sizes.min() / 4, ((high - low)[:2].max() + 2 * (high - low)[2]) / pixels)
    pixel_m = sizes.min() / (sizes.min() // pixel_m) if pixel_m < sizes.min() else pixel_m  # whole pixels to a face
    starts = folded_centres(scenario, house, _GAP * pixel_m) - sizes[:, None] / 2
    starts = (starts - starts.min(axis=0)) / pixel_m
    first = np.rint(starts).astype(int)
    last = np.maximum(np.rint(starts + sizes[:, None] / pixel_m).astype(int), first + 1)
    net = np.full(last.max(axis=0), -1)
    for face in np.argsort((centres * normals).sum(axis=1)):
        if normals[face, 2] >= 0:  # undersides cannot be seen from above
            net[first[face, 0] : last[face, 0], first[face, 1] : last[face, 1]] = house[face]
    return net.T[::-1]
