"""One scenario, turned into its wind and with its tables built. A domain holds one or several."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from jaxtyping import Bool, Float

from firenet import physics
from firenet.data.state import columns
from firenet.errors import FireNetError
from firenet.fields import Field, FieldSet
from firenet.grid.blocks import Block
from firenet.grid.levels import LEVEL_SIZES, NO_SHIFT, Shift
from firenet.grid.symmetry import Symmetry
from firenet.grid.tables import LevelTables, Tables, build_levels, build_tables
from firenet.memory import require_memory
from firenet.scene.scenario import Scenario

BYTES_PER_CORNER = 1000
"""The tables while they are built, and a step of the `full` network, on the host."""
LEVEL_CELLS_PER_CORNER, FREE_LEVEL_CELLS = 8, 2**15
"""A level may have this many cells for each corner, or that many in all, so that cost follows the scenario's cells."""


def mean_wind(scenario: Scenario, z: Float[np.ndarray, " height"]) -> Float[np.ndarray, "height 2"]:
    """Over the run, in m/s."""
    return scenario.wind.velocity(np.linspace(scenario.start_s, scenario.end_s, 101)[:, None], z).mean(axis=0)


def wind_symmetry(scenario: Scenario) -> Symmetry:
    """Chosen from the wind halfway up the domain."""
    return Symmetry.for_wind(*mean_wind(scenario, (scenario.grid.low[2:] + scenario.grid.high[2:]) / 2)[0])


def refuse_oversize(name: str, blocks: Sequence[Block], level_m: float = LEVEL_SIZES[0]) -> None:
    """From the blocks alone, so before any cell is read or any table built."""
    corners = sum(math.prod(block.corners) for block in blocks)
    extent = np.ptp(np.array([edge for block in blocks for edge in (block.origin, block.high)]), axis=0)
    if (cells := np.ceil(extent / level_m).prod()) > max(LEVEL_CELLS_PER_CORNER * corners, FREE_LEVEL_CELLS):
        raise FireNetError(
            f"{name} spans {' × '.join(f'{side:,g}' for side in extent)} m, so its {level_m:g} m level would need "
            f"{cells:,.0f} cells for {corners:,} corners. Use finer meshes that lie together, in metres, or coarser "
            "levels."
        )
    what = f"Running {name}, with {corners:,} corners,"
    require_memory(BYTES_PER_CORNER * corners, what, "Use coarser meshes, or a larger machine.")


@dataclass(frozen=True, eq=False)
class Member:
    """A scenario, the symmetry that turns its mean wind to 0–45° from +x, and the tables of the turned grid."""

    scenario: Scenario
    symmetry: Symmetry
    tables: Tables
    shift_m: Shift = NO_SHIFT
    """Of the levels' lattices."""

    @classmethod
    def of(cls, scenario: Scenario, known: Sequence["Member"] = ()) -> Self:
        """It takes the tables of a `known` member that has the very same geometry and symmetry."""
        symmetry = wind_symmetry(scenario)
        for other in known:
            same_geometry = other.scenario.grid is scenario.grid and other.scenario.faces.cell is scenario.faces.cell
            if same_geometry and (other.symmetry, other.shift_m) == (symmetry, NO_SHIFT):
                return cls(scenario, symmetry, other.tables)
        refuse_oversize(scenario.name, scenario.grid.blocks)
        return cls(scenario, symmetry, build_tables(scenario.grid, scenario.faces, symmetry))

    def levels(self, sizes_m: tuple[float, ...]) -> tuple[LevelTables, ...]:
        refuse_oversize(self.scenario.name, self.scenario.grid.blocks, sizes_m[0])
        return build_levels(self.scenario.grid, self.scenario.faces, self.symmetry, sizes_m, self.shift_m)

    def shifted(self, shift_m: Shift) -> Self:
        """With the lattices elsewhere. That is no physics, so what it changes in a rollout is the model's error."""
        if shift_m == self.shift_m:
            return self
        moved = replace(self, shift_m=shift_m)
        return replace(moved, tables=replace(self.tables, levels=moved.levels(LEVEL_SIZES)))

    def undisturbed_gas(
        self, fields: FieldSet, z: Float[np.ndarray, " n"], is_gas: Bool[np.ndarray, " n"]
    ) -> Float[np.ndarray, "n gas_field"]:
        """Ambient air in the mean wind."""
        heights, height_of_point = np.unique(z, return_inverse=True)
        gas = self._undisturbed(fields.gas, len(z))
        wind = self.symmetry.turn_vectors(mean_wind(self.scenario, heights))
        gas[:, columns(fields, "u", "v")] = wind[height_of_point] * is_gas[:, None]
        return gas

    def undisturbed_faces(self, fields: FieldSet) -> Float[np.ndarray, "face face_field"]:
        return self._undisturbed(fields.faces, len(self.scenario.faces))

    def _undisturbed(self, fields: tuple[Field, ...], count: int) -> Float[np.ndarray, "n field"]:
        values = [physics.ambient_value(field, self.scenario.ambient_c) for field in fields]
        return np.tile(np.array(values, np.float32), (count, 1))

    def turn(self, fields: FieldSet) -> Float[np.ndarray, "gas_field gas_field"]:
        """The matrix that takes gas values from the scenario's axes to the turned ones."""
        matrix, velocity = np.eye(len(fields.gas)), columns(fields, "u", "w")
        matrix[velocity, velocity] = self.symmetry.matrix
        return matrix
