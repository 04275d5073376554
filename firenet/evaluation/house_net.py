"""The house seen from above with its walls folded outward, as a raster of face numbers."""

import numpy as np
from jaxtyping import Int

from firenet.scene import Scenario

_GAP = 2  # pixels between the roof and each wall


def house_net(scenario: Scenario, house: Int[np.ndarray, " face"], pixels: int) -> Int[np.ndarray, "row column"]:
    """x runs right and y up. Each pixel holds the outermost of the `house` faces there, or −1."""
    grid, normals = scenario.grid, scenario.faces.normals[house]
    centres, sizes = scenario.faces.centres(grid)[house], grid.size_of_cells(scenario.faces.cell[house])
    half = sizes[:, None] / 2 * (normals == 0)
    low, high = (centres - half).min(axis=0), (centres + half).max(axis=0)
    pixel_m = max(sizes.min() / 4, ((high - low)[:2].max() + 2 * (high - low)[2]) / pixels)
    pixel_m = sizes.min() / (sizes.min() // pixel_m) if pixel_m < sizes.min() else pixel_m  # whole pixels to a face
    hinges = np.where(normals[:, :2] > 0, high[:2], low[:2])
    folded = hinges + normals[:, :2] * (_GAP * pixel_m + high[2] - centres[:, 2:])
    starts = np.where(normals[:, :2] == 0, centres[:, :2], folded) - sizes[:, None] / 2
    starts = (starts - starts.min(axis=0)) / pixel_m
    first = np.rint(starts).astype(int)
    last = np.maximum(np.rint(starts + sizes[:, None] / pixel_m).astype(int), first + 1)
    net = np.full(last.max(axis=0), -1)
    for face in np.argsort((centres * normals).sum(axis=1)):
        if normals[face, 2] >= 0:  # undersides cannot be seen from above
            net[first[face, 0] : last[face, 0], first[face, 1] : last[face, 1]] = house[face]
    return net.T[::-1]
