"""The list of wall faces."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from jaxtyping import Bool, Float, Int

from firenet.grid.blocks import CUBE, Grid


class Role(IntEnum):
    """How a face burns, or else what it stands on. Whether it belongs to the house is `Faces.is_house`."""

    HOUSE = 0
    """A wall of the house that holds no fuel."""
    PMMA = 1
    """Burns by a prescribed law once it reaches its ignition temperature."""
    GROUND_FUEL = 2
    """Burns by pyrolysis, which the model learns."""
    GROUND = 3
    """Ground or terrain without fuel."""
    BURNER = 4
    """Releases fuel on the scenario's schedule: a fireline given as a vent."""
    OTHER = 5
    """A wall without fuel that is not the house."""


@dataclass(frozen=True, eq=False)
class Faces:
    """One entry for each side of a gas cell that touches a solid or a closed boundary."""

    cell: Int[np.ndarray, " face"]
    """The gas cell, as a flat number. A face belongs to that cell's block."""
    orientation: Int[np.ndarray, " face"]
    """FDS's IOR: ±1, ±2 or ±3 for a normal, pointing into the gas, along ±x, ±y or ±z."""
    surface: Int[np.ndarray, " face"]
    """Index into the scenario's surfaces."""
    obstruction: Int[np.ndarray, " face"]
    """Index into the scenario's obstructions, or −1 on the domain's boundary."""
    role: Int[np.ndarray, " face"]
    recorded: Bool[np.ndarray, " face"]
    """Whether the frames hold data for the face. Where FDS wrote none they hold ambient values."""
    is_house: Bool[np.ndarray, " face"]
    """Whether the face counts in the dose. A label only: it has no part in the physics."""

    def __len__(self) -> int:
        return len(self.cell)

    def __repr__(self) -> str:
        return f"<Faces: {len(self):,}, of which {self.is_house.sum():,} are the house>"

    @property
    def normals(self) -> Int[np.ndarray, "face 3"]:
        return np.eye(3, dtype=int)[np.abs(self.orientation) - 1] * np.sign(self.orientation)[:, None]

    @property
    def recorded_house(self) -> Bool[np.ndarray, " face"]:
        return self.is_house & self.recorded

    def recorded_as(self, role: Role) -> Bool[np.ndarray, " face"]:
        return (self.role == role) & self.recorded

    def areas(self, grid: Grid) -> Float[np.ndarray, " face"]:
        """In m²."""
        return grid.size_of_cells(self.cell) ** 2

    def centres(self, grid: Grid) -> Float[np.ndarray, "face 3"]:
        return grid.cell_centres(self.cell) - self.normals * grid.size_of_cells(self.cell)[:, None] / 2

    def bounds(self, grid: Grid) -> Float[np.ndarray, "face 3 2"]:
        """The low and the high end along each axis, in m."""
        centres, half = self.centres(grid), grid.size_of_cells(self.cell)[:, None] / 2 * (self.normals == 0)
        return np.stack([centres - half, centres + half], axis=2)

    def corners(self, grid: Grid) -> Int[np.ndarray, "face 2 4"]:
        """The gas cell's corners: the four on the wall, then the four opposite."""
        wall_first = np.argsort(self.normals @ CUBE.T, axis=1, kind="stable")
        return np.take_along_axis(grid.corners_of_cells(self.cell), wall_first, axis=1).reshape(-1, 2, 4)
