"""Random block layouts, for checking backends and the tables."""

import numpy as np

from firenet.grid.blocks import Block, Cell, Grid


def random_grid(seed: int, sizes: tuple[float, ...] = (0.5, 1.0, 2.0), blocks: int = 6) -> Grid:
    """A box at an odd origin, cut at random into blocks that each take one of `sizes`, with a few solid cells."""
    random, unit = np.random.default_rng(seed), max(sizes)
    boxes = [(np.zeros(3, int), random.integers(3, 6, 3))]
    while len(boxes) < blocks:
        low, high = boxes.pop(int(np.argmax([np.prod(high - low) for low, high in boxes])))
        axis = random.choice(np.flatnonzero(high - low > 1))
        cut = np.where(np.arange(3) == axis, random.integers(low[axis] + 1, high[axis]), -1)
        boxes += [(low, np.where(cut < 0, high, cut)), (np.where(cut < 0, low, cut), high)]
    origin, parts = random.uniform(-50, 50, 3).round(1), []
    for (low, high), size in zip(boxes, random.permutation(np.resize(sizes, blocks)), strict=True):
        x, y, z = (origin + low * unit).tolist()
        nx, ny, nz = np.rint((high - low) * unit / size).astype(int).tolist()
        parts.append(Block((x, y, z), (nx, ny, nz), float(size)))
    grid = Grid.of_gas(parts)
    grid.cell_kind[random.random(len(grid.cell_kind)) < 0.1] = Cell.SOLID
    return grid
