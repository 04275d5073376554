"""Gathering the list of faces back into FDS's rectangles."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Int

from firenet.scene import Scenario, Scene

NO_FACE = -1


class Patch(NamedTuple):
    """The faces of one block on one side of one obstruction, or on one side of the block itself."""

    block: int
    orientation: int
    obstruction: int
    low: Int[np.ndarray, " 3"]
    high: Int[np.ndarray, " 3"]
    """Corner indices within the block, equal along the normal."""
    faces: Int[np.ndarray, "x y z"]
    """Face numbers at node extents, as FDS stores cell values. Covered cells and the last row and column have none."""


def faces_with_data(scene: Scene) -> Bool[np.ndarray, " face"]:
    """The model predicts every face, those that FDS left out of its files included."""
    return scene.scenario.faces.recorded | (scene.origin == "prediction")


def gather_patches(scenario: Scenario, chosen: Bool[np.ndarray, " face"]) -> list[list[Patch]]:
    """Each block's patches, which hold each chosen face once."""
    faces, numbers = scenario.faces, np.flatnonzero(chosen)
    block, low = scenario.grid.locate_cells(faces.cell)
    low = low + (faces.normals < 0)
    plane = (low * np.abs(faces.normals)).sum(axis=1)
    keys = np.stack([block, faces.obstruction, faces.orientation, plane], axis=1)[numbers]
    sides, side_of_face, counts = np.unique(keys, axis=0, return_inverse=True, return_counts=True)
    groups = np.split(numbers[np.argsort(side_of_face, kind="stable")], np.cumsum(counts))[:-1]
    patches: list[list[Patch]] = [[] for _ in scenario.grid.blocks]
    for (number, obstruction, orientation, _), members in zip(sides.tolist(), groups, strict=True):
        first = low[members].min(axis=0)
        last = low[members].max(axis=0) + (np.arange(3) != abs(orientation) - 1)
        table = np.full(last - first + 1, NO_FACE)
        table[tuple((low[members] - first).T)] = members
        patches[number].append(Patch(number, orientation, obstruction, first, last, table))
    return patches


def rectangles(labels: Int[np.ndarray, "a b"]) -> Iterator[tuple[int, tuple[int, int], tuple[int, int]]]:
    """Cover the labels that are not negative with rectangles of one label each: the label, low and high corner."""
    left = labels.copy()
    while (left >= 0).any():
        a, b = divmod(int((left >= 0).argmax()), left.shape[1])
        label = int(left[a, b])
        b_end = b + int(np.cumprod(left[a, b:] == label).sum())
        a_end = a + int(np.cumprod((left[a:, b:b_end] == label).all(axis=1)).sum())
        left[a:a_end, b:b_end] = NO_FACE
        yield label, (a, b), (a_end, b_end)
