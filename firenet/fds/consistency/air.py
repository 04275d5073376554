"""The input's ambient temperature and wind, against the frames."""

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from firenet.arrays import set_bits
from firenet.fds.case import Case
from firenet.fds.input.inlet import read_inlet
from firenet.fds.output.timeline import SAME_INSTANT_S
from firenet.fields import STEP_S
from firenet.scene.scenario import Scenario

_AMBIENT_K, _STRATIFIED_K = 0.3, 10.0
_FIRST_WIND = 0.08, 0.02
"""What the first frame may differ by: m/s, plus a share of the speed. FDS starts from the wind itself, with noise."""
_LATER_WIND = 0.25, 0.1
"""The same for the air that enters the domain later on, which FDS only draws toward the wind."""
_LATER_FRAMES = 6
"""So many frames in a row must differ."""
_MOST_CORNERS = 500
"""More would not change a median."""


class _Side(NamedTuple):
    """The open part of one side of the domain."""

    axis: int
    inward: int  # 1 on the low side, −1 on the high side
    corners: Int[np.ndarray, " corner"]
    levels: Int[np.ndarray, " level"]
    """A few of the corners, spread over their heights, at which the input's wind is taken."""


def _thinned(corners: Int[np.ndarray, " corner"]) -> Int[np.ndarray, " kept"]:
    """At random, since a fixed stride could meet the same row of every plane."""
    return np.sort(np.random.default_rng(0).choice(corners, min(len(corners), _MOST_CORNERS), replace=False))


def _open_sides(scenario: Scenario, positions: Float[np.ndarray, "corner 3"]) -> Iterator[_Side]:
    grid = scenario.grid
    free = set_bits(grid.gas_octants) == 4
    free[scenario.faces.corners(grid)[:, 0]] = False
    for axis in (0, 1):
        for inward, plane in ((1, grid.low[axis]), (-1, grid.high[axis])):
            corners = _thinned(np.flatnonzero(free & (np.abs(positions[:, axis] - plane) < grid.cell_sizes.min() / 2)))
            if len(corners):
                by_height = corners[positions[corners, 2].argsort()]
                yield _Side(axis, inward, corners, by_height[np.linspace(0, len(corners) - 1, 9).astype(int)])


def _wind_text(velocity: Float[np.ndarray, " 2"]) -> str:
    speed, bearing = np.hypot(*velocity), np.degrees(np.arctan2(*-velocity)) % 360
    return f"{speed:.1f} m/s from {bearing:.0f}°" if speed >= 0.05 else "calm"


class AirCheck:
    """Medians throughout, which a fire or a building in part of the domain does not move."""

    def __init__(self, case: Case, scenario: Scenario) -> None:
        self._case, self._scenario = case, scenario
        self._found: list[tuple[str, str]] = []
        settings = case.deck.settings("WIND")
        self._inlet = read_inlet(case.deck)
        self._is_stratified = any(name in settings for name in ("L", "LAPSE_RATE", "RAMP_TMP0_Z"))
        self._wander = 2 * np.sin(np.radians(min(4 * settings.number("SIGMA_THETA", 0.0), 180)) / 2)
        """How far the wind may stray from its mean, as a share of its speed."""
        grid = scenario.grid
        positions = grid.corner_positions()
        self._z, self._cell_sizes = positions[:, 2].copy(), grid.per_corner(grid.cell_sizes)
        self._sides = list(_open_sides(scenario, positions)) if case.has_gas else []
        self._interior = _thinned(np.flatnonzero((set_bits(grid.gas_octants) == 8) & case.has_gas))
        self._inflow, self._flow_within = np.zeros((len(self._sides), len(case.times))), np.zeros((2, len(case.times)))
        """Into the domain through each side, and along x and y within it, in m/s."""

    def add(self, batch: slice, values: Mapping[str, Float[np.ndarray, "frame n"]]) -> None:
        if len(self._interior):
            self._flow_within[:, batch] = [np.median(values[name][:, self._interior], axis=1) for name in "uv"]
        for inflow, side in zip(self._inflow, self._sides, strict=True):
            inflow[batch] = side.inward * np.median(values["uv"[side.axis]][:, side.corners], axis=1)
        if batch.start == 0 and self._case.times[0] <= self._scenario.start_s + SAME_INSTANT_S:
            first = {name: frames[0] for name, frames in values.items()}
            self._found += [*self._ambient(first), *self._first_wind(first)]

    def mismatches(self) -> Iterator[tuple[str, str]]:
        yield from self._found
        found = [
            list(self._later_wind(*pair))
            for pair in zip(self._sides, self._inflow, strict=True)
            if self._is_upwind(pair[0])
        ]
        # A slanting wind from an inlet meets a second side, which FDS leaves to itself.
        if not self._inlet or all(found):
            yield from chain.from_iterable(found)

    def _is_upwind(self, side: _Side) -> bool:
        """At any time. Through another side, the fire draws what air it needs."""
        speeds = side.inward * np.median(self._wind(self._case.times, side.levels)[..., side.axis], axis=1)
        return bool(speeds.max() > _LATER_WIND[0])

    def _ambient(self, first: Mapping[str, Float[np.ndarray, " n"]]) -> Iterator[tuple[str, str]]:
        scenario = self._scenario
        if len(self._interior):
            found = np.median(first["temperature"][self._interior])
            if self._is_stratified:  # ambient is that at the ground, below the lowest corner
                found = first["temperature"][self._interior[self._z[self._interior].argmin()]]
        else:
            at_ambient = np.isclose(scenario.ambient_faces()["wall_temperature"], scenario.ambient_c)
            walls = first["wall_temperature"][at_ambient & scenario.faces.recorded]
            found = np.median(walls) if len(walls) else scenario.ambient_c
        if abs(found - scenario.ambient_c) > (_STRATIFIED_K if self._is_stratified else _AMBIENT_K):
            yield "TMPA", f"ambient air is {scenario.ambient_c:.1f} °C in the input, and {found:.1f} °C in the run"

    def _first_wind(self, first: Mapping[str, Float[np.ndarray, " n"]]) -> Iterator[tuple[str, str]]:
        if not len(self._interior) or self._inlet:  # the wind from an inlet is yet to arrive
            return
        winds = self._wind(np.array([self._scenario.start_s]), self._interior)[0]
        given = np.median(winds, axis=0)
        found = given + np.median(np.column_stack([first[name][self._interior] for name in "uv"]) - winds, axis=0)
        least, share = _FIRST_WIND
        if np.hypot(*(found - given)) > least + (share + self._wander) * np.hypot(*given):
            yield "WIND", f"the wind starts as {_wind_text(given)} in the input, and as {_wind_text(found)} in the run"

    def _wind(
        self, times_s: Float[np.ndarray, " time"], corners: Int[np.ndarray, " corner"]
    ) -> Float[np.ndarray, "time corner 2"]:
        """As FDS has it on a corner: the mean of the cells below and above."""
        z, half_cell = self._z[corners], self._cell_sizes[corners] / 2
        return np.mean(
            [self._scenario.wind.velocity(times_s[:, None], z + side * half_cell) for side in (-1, 1)], axis=0
        )

    def _later_wind(self, side: _Side, inflow: Float[np.ndarray, " frame"]) -> Iterator[tuple[str, str]]:
        times, (least, share) = self._case.times, _LATER_WIND
        # The wind at each frame, and a step before it: FDS's may lag by that much.
        winds = np.array([np.median(self._wind(t, side.levels), axis=1) for t in (times, times - STEP_S)])
        given, within = side.inward * winds[..., side.axis], side.inward * self._flow_within[side.axis]
        allowed = least + (share + self._wander) * np.linalg.norm(winds, axis=-1).max(axis=0)
        # FDS holds the speed only where air enters, and a side that turns upwind takes its time to let air in.
        rise = inflow - inflow[(np.arange(len(times)) - _LATER_FRAMES).clip(min=0)]
        enters = np.logical_and.accumulate(given.min(axis=0) > least) | ((inflow > least) & (rise < least))
        if self._inlet:  # it blows as it is told, whatever the air within does
            enters, within = np.ones(len(times), bool), inflow
        # A building near the side disturbs the flow there, and a fire that within, so both must differ.
        too_slow = enters & (np.maximum(inflow, within) < given.min(axis=0) - allowed)
        too_fast = np.minimum(inflow, within) > given.max(axis=0).clip(min=0) + allowed
        frames = np.clip(len(times) - 2, 2, _LATER_FRAMES)
        lasting = np.flatnonzero(np.convolve(too_slow | too_fast, np.ones(frames))[: len(times)] == frames)
        if len(lasting):
            frame, name = lasting[0], "XY"[side.axis] + ("MIN" if side.inward > 0 else "MAX")
            yield (
                "WIND",
                f"at {times[frame]:.1f} s it enters through {name} at {given[0, frame]:.1f} m/s in the input, "
                f"and at {inflow[frame]:.1f} m/s in the run",
            )
