"""Reducing each frame's gas to totals and hot cells."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int, UInt8

from firenet import physics
from firenet.arrays import set_bits
from firenet.evaluation.frames import Values
from firenet.grid.levels import LEVEL_SIZES, Lattice, gas_volumes, row_means
from firenet.grid.nodes import heights_above_ground
from firenet.scene import Scenario

FINE_M, COARSE_M = LEVEL_SIZES[:2]
ALOFT_M = 20.0


@dataclass(frozen=True, eq=False)
class HotCells:
    """Which cells of one lattice are hot."""

    packed: UInt8[np.ndarray, "frame byte"]
    cell_volumes: Float[np.ndarray, " cell"]
    """Of gas, in m³."""

    @property
    def counts(self) -> Int[np.ndarray, " frame"]:
        return set_bits(self.packed).sum(axis=1)

    def volume(self, frames: slice, outside: "HotCells | None" = None) -> float:
        """In m³, summed over the frames, leaving out whatever is hot in `outside` at the same time."""
        packed = self.packed[frames] if outside is None else self.packed[frames] & ~outside.packed[frames]
        return float(np.unpackbits(packed, axis=1, count=len(self.cell_volumes)).sum(axis=0) @ self.cell_volumes)


@dataclass(frozen=True, eq=False)
class GasMeasurements:
    """What the checks need of a run's gas."""

    cell_totals: dict[str, Float[np.ndarray, "frame cell"]]
    """HRR (kW), E_s (kJ) and M_Z (kg) in each 16 m cell that holds gas."""
    hot: dict[float, HotCells]
    """By cell size in m."""
    heat_aloft_kj: Float[np.ndarray, " frame"]
    """E_s more than 20 m above the ground."""
    w_deviation: Float[np.ndarray, " frame"]
    """m/s: the standard deviation of W from the start of the frame's phase until the frame, rms over gas corners."""
    lowest_mixture_fraction: float

    @property
    def heat_release_kw(self) -> Float[np.ndarray, " frame"]:
        return self.cell_totals["HRR"].sum(axis=1)


class GasMeter:
    """Takes a run's frames one at a time, and keeps only their `GasMeasurements`."""

    def __init__(self, scenario: Scenario, phase_starts: Sequence[int]) -> None:
        grid = scenario.grid
        self._ambient_c, self._phase_starts = scenario.ambient_c, phase_starts
        self._gas_corners = np.flatnonzero(grid.gas_octants)
        lattices = {size: Lattice.over(grid, size) for size in (FINE_M, COARSE_M)}
        volumes = {size: gas_volumes(grid, lattice) for size, lattice in lattices.items()}
        cells_above = (heights_above_ground(grid, grid.corner_positions()) - ALOFT_M) / grid.per_corner(grid.cell_sizes)
        self._aloft_volumes = grid.corner_volumes * (cells_above + 0.5).clip(0, 1)
        self._volumes = {size: matrix[np.flatnonzero(matrix.sum(axis=1))] for size, matrix in volumes.items()}
        self._means = {size: row_means(matrix) for size, matrix in self._volumes.items()}
        self._totals: list[dict[str, np.ndarray]] = []
        self._hot: dict[float, list[np.ndarray]] = {size: [] for size in lattices}
        self._aloft: list[float] = []
        self._deviation: list[float] = []
        self._lowest_z = np.inf
        self._restart_deviation()

    def _restart_deviation(self) -> None:
        self._w_count, self._w_mean, self._w_squares = 0, np.zeros(len(self._gas_corners)), 0.0

    def _add_to_deviation(self, w: Float[np.ndarray, " gas_corner"]) -> None:
        """Welford's update, with the squares pooled over the corners."""
        self._w_count += 1
        change = w - self._w_mean
        self._w_mean += change / self._w_count
        self._w_squares += float(np.square(change).mean()) * (1 - 1 / self._w_count)
        self._deviation.append(np.sqrt(self._w_squares / self._w_count))

    def add(self, values: Values) -> None:
        densities = physics.conserved_densities(values, self._ambient_c)
        self._aloft.append(float((self._aloft_volumes * densities["E_s"]).sum()))
        for size, means in self._means.items():
            self._hot[size].append(np.packbits(means @ values["temperature"] > self._ambient_c + physics.HOT_RISE_K))
        self._lowest_z = np.minimum(self._lowest_z, values["mixture_fraction"].min())
        self._add_to_deviation(values["w"][self._gas_corners])
        if len(self._totals) in self._phase_starts:
            self._restart_deviation()
        self._totals.append({name: self._volumes[COARSE_M] @ density for name, density in densities.items()})

    def result(self) -> GasMeasurements:
        return GasMeasurements(
            cell_totals={name: np.array([frame[name] for frame in self._totals]) for name in self._totals[0]},
            hot={size: HotCells(np.array(hot), self._volumes[size].sum(axis=1)) for size, hot in self._hot.items()},
            heat_aloft_kj=np.array(self._aloft),
            w_deviation=np.array(self._deviation),
            lowest_mixture_fraction=float(self._lowest_z),
        )
