"""The heat that the input prescribes and the heat in the frames, each against `_hrr.csv`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
from jaxtyping import Bool, Float
from scipy.ndimage import maximum_filter1d

from firenet.fds.case import Case
from firenet.fds.consistency.energy import Energy, Series, first_mismatch
from firenet.fds.input.burning import prescribed_release, read_fuels
from firenet.fds.output.timeline import SAME_INSTANT_S, written_apart
from firenet.fields import STEP_S
from firenet.grid.blocks import Grid
from firenet.grid.faces import Role
from firenet.scene.forcing import Source
from firenet.scene.scenario import Scenario

_EXACT_SHARE = 0.03
"""Allowed for what FDS is told to release."""
_SAMPLED_SHARE = 0.08
"""Allowed for sums over corners or faces, beyond the error of sampling them once a step."""
_FLASH_FACTOR = 10
"""How much more a fuel bed may release between frames than in them. A factor of 3 has been seen."""
_VEGETATION_SHARE = 0.05
_UNBURNT_SHARE = 0.75
"""Above these, the scene gets a note."""
_FASTEST_BURNING_S = 0.01
"""The least time in which all the fuel released so far could burn."""
_RAMP_INTERVALS = 5000
_SWITCHES = ("DEVC_ID", "CTRL_ID", "SPREAD_RATE")


def _on_seams(grid: Grid) -> Bool[np.ndarray, " corner"]:
    """The corners on a side of a mesh that meets cells of another size. FDS's means there gain or lose heat."""
    seams, sizes = np.zeros(grid.corner_count, bool), grid.cell_sizes
    lows, highs = grid.origins, grid.origins + grid.cell_counts * sizes[:, None]
    for number, size in enumerate(sizes):
        overlap = np.minimum(highs, highs[number]) - np.maximum(lows, lows[number])
        touching = ~np.isclose(sizes, size, rtol=0.01) & (overlap > -size / 100).all(axis=1)
        first = np.floor((np.maximum(lows[touching], lows[number]) - lows[number]) / size + 0.01).astype(int)
        last = np.ceil((np.minimum(highs[touching], highs[number]) - lows[number]) / size - 0.01).astype(int)
        for low, high in zip(first, last + 1, strict=True):
            grid.corner_view(seams, number)[tuple(map(slice, low, high))] = True
    return seams


class HeatCheck:
    """Fuel counts as the heat that it gives when it burns."""

    def __init__(self, case: Case, scenario: Scenario) -> None:
        self._case, self._scenario, self._fuels = case, scenario, read_fuels(case.deck)
        # A restart under another name has no frames of what came before.
        first_row = min(
            np.searchsorted(case.totals["Time"], case.times[0] - SAME_INSTANT_S), len(case.totals["Time"]) - 1
        )
        self._columns = {name: column[first_row:] for name, column in case.totals.items()}
        self._rows_s = self._columns["Time"]
        self._tabled_fuels = [fuel for fuel in self._fuels if f"MLR_{fuel}" in case.totals]
        self._sees_all_fuel = (
            self._tabled_fuels == list(self._fuels) and self._rows_s[0] <= scenario.start_s + SAME_INSTANT_S
        )
        users = (record for group in ("VENT", "OBST", "INIT", "RAMP") for record in case.deck[group])
        self._has_switches = any(name in record for record in users for name in _SWITCHES)
        grid, faces = scenario.grid, scenario.faces
        self._heaters = [source for source in scenario.sources if source.law.kind == "heat"]
        # Each sum is the field that it reads, and a weight for each corner or face that makes it a power in kW.
        self._sums: dict[str, tuple[str, np.ndarray]] = {}
        if case.has_gas:
            heated = np.zeros(grid.corner_count, bool)
            for source in self._heaters:
                heated[grid.corners_of_cells(source.strength.cells)] = True
            self._sums["gas"] = "hrrpuv", grid.corner_volumes.astype(np.float32)
            self._sums["seams"] = "hrrpuv", (grid.corner_volumes * _on_seams(grid)).astype(np.float32)
            self._sums["heated gas"] = "hrrpuv", (grid.corner_volumes * heated).astype(np.float32)
        self._vapour_of_face = np.array([surface.vapour or "" for surface in scenario.surfaces])[faces.surface]
        is_bed = faces.role == Role.GROUND_FUEL
        for fuel, heat in self._fuels.items():
            weights = (heat * scenario.face_areas * (self._vapour_of_face == fuel)).astype(np.float32)
            self._sums[f"burners of {fuel}"] = "burning_rate", weights * (faces.role == Role.BURNER)
            self._sums[f"walls of {fuel}"] = "burning_rate", weights * ~(is_bed | (faces.role == Role.BURNER))
            self._sums[f"beds of {fuel}"] = "burning_rate", weights * is_bed
        self._power_kw = {name: np.zeros(len(case.times)) for name in self._sums}

    def add(self, batch: slice, values: Mapping[str, Float[np.ndarray, "frame n"]]) -> None:
        for name, (field, weights) in self._sums.items():
            self._power_kw[name][batch] = values[field] @ weights

    def mismatches(self) -> Iterator[tuple[str, str]]:
        if foreign := list(self._table_against_frames()):
            yield "HRR_CSV", f"{self._case.totals_path.name} is from another run: {foreign[0]}"
        else:  # a foreign table says nothing about the input
            yield from (("HRR", what) for what in self._input_against_table())
        yield from (("HRR", what) for what in self._input_against_frames())

    def notes(self) -> Iterator[str]:
        heat, tabled = self._tabled("HRR"), self._tabled_fuels
        fuel_kj = sum(self._released(fuel).total for fuel in tabled)
        supplied_kj = fuel_kj + self._prescribed(self._heaters).total
        if self._scenario.vegetation_kg and supplied_kj > 0:
            share = (fuel_kj - sum(self._accounted_for(fuel).total for fuel in tabled)) / supplied_kj
            if share > _VEGETATION_SHARE:
                unseen = " and faces without wall data" if any(map(self._burns_unseen, tabled)) else ""
                yield (
                    f"{share:.0%} of the heat comes from vegetation particles{unseen}. "
                    "The model reads their density, and does not follow their burning."
                )
        if heat.total < (1 - _UNBURNT_SHARE) * supplied_kj:
            yield f"Of the fuel and heat that were put in, only {heat.total / supplied_kj:.0%} was released as heat."

    def _table_against_frames(self) -> Iterator[str]:
        case = self._case
        if written_apart(case.times, case.frame_interval_s, self._rows_s, case.row_interval_s, case.deck.start_s):
            yield "its rows do not fall on the time steps of the frames, as &DUMP says that they should"
        if case.has_gas and (apart := first_mismatch(self._tabled("HRR"), self._sampled("gas"), span_s=10)):
            yield f"{apart.when} it has {apart.first}, and the frames have {apart.second}"

    def _input_against_frames(self) -> Iterator[str]:
        if self._case.has_gas:
            yield from self._heaters_against_frames()
        deck, faces = self._case.deck, self._scenario.faces
        particles = (deck.named("SURF").get(record.text("SURF_ID")) for record in deck["PART"])
        has_others = any(prescribed_release(deck, surface) for surface in particles if surface)
        has_others |= not faces.recorded[faces.role == Role.BURNER].all()
        for fuel in self._fuels:
            given, burners = self._prescribed(self._sources_of(fuel)), self._sampled(f"burners of {fuel}")
            if apart := first_mismatch(given, burners.or_more() if has_others else burners, span_s=2):
                yield f"{apart.when} the input gives {apart.first} of {fuel}, and the run's burners {apart.second}"
        fuel, heat = self._case.first_fuel
        used = {*self._vapour_of_face, *(source.law.vapour for source in self._scenario.sources)} & self._fuels.keys()
        if fuel in used and abs(self._fuels[fuel] - heat) > 2 * _EXACT_SHARE * heat:
            yield f"{fuel} burns with {self._fuels[fuel]:,.0f} kJ/kg in the input, and {heat:,.0f} kJ/kg in the run"

    def _heaters_against_frames(self) -> Iterator[str]:
        """Flames only add to the heat in the heated cells, and there are none before fuel has been released."""
        times, (early_s, late_s) = self._case.times[1:], self._timing(self._heaters)
        given = np.array([self._power_of(self._heaters)(times + shift) for shift in (0, early_s, -late_s)])
        heated, whole, seams = (self._power_kw[name][1:] for name in ("heated gas", "gas", "seams"))
        negligible = seams + 0.01 * given.max(initial=0)
        too_low = heated < (1 - _SAMPLED_SHARE) * given.min(axis=0) - negligible
        too_high = np.zeros(len(times), bool)
        if self._heaters and self._sees_all_fuel:
            fuel_kj = sum((self._released(fuel).best for fuel in self._fuels), np.zeros(len(self._rows_s)))
            so_far_kj = np.append(fuel_kj, np.inf)[np.searchsorted(self._rows_s, times - SAME_INSTANT_S)]
            too_high = whole > (1 + _SAMPLED_SHARE) * given.max(axis=0) + negligible + so_far_kj / _FASTEST_BURNING_S
        for frame in np.flatnonzero(too_low | too_high)[:1]:
            powers = given[0, frame], (heated if too_low[frame] else whole)[frame]
            yield "at {:.1f} s the input heats cells with {:,.0f} kW, and the run with {:,.0f} kW".format(
                times[frame], *powers
            )

    def _input_against_table(self) -> Iterator[str]:
        table, heat, heaters = self._case.totals_path.name, self._tabled("HRR"), self._prescribed(self._heaters)
        if apart := first_mismatch(heaters.or_more(), heat, span_s=1):
            yield f"{apart.when} the input's heat sources give {apart.first}, and {table} has {apart.second} in all"
        tabled = self._tabled_fuels
        if self._sees_all_fuel:
            # Fuel may burn late or never, so this bound holds only for sums from the start.
            supplied = sum(map(self._released, tabled), heaters)
            if self._has_switches:  # the table leaves out some of the fuel of the step in which a burner is switched
                supplied += self._prescribed([s for s in self._scenario.sources if s.law.vapour]).doubt()
            if apart := first_mismatch(supplied.or_less(), heat, span_s=None):
                yield f"{apart.when} the input's heat and the fuel give {apart.first}, and {table} has {apart.second}"
        for fuel in tabled:
            expected = self._accounted_for(fuel)
            if self._scenario.vegetation_kg or self._burns_unseen(fuel):
                expected = expected.or_more()
            if apart := first_mismatch(expected, self._released(fuel), span_s=1):
                yield (
                    f"{apart.when} the input's sources and the burning walls give {apart.first} of {fuel}, "
                    f"and {table} has {apart.second}"
                )

    def _sources_of(self, fuel: str) -> list[Source]:
        return [source for source in self._scenario.sources if source.law.vapour == fuel]

    def _burns_unseen(self, fuel: str) -> bool:
        faces = self._scenario.faces
        return bool(((self._vapour_of_face == fuel) & ~faces.recorded & (faces.role != Role.BURNER)).any())

    def _accounted_for(self, fuel: str) -> Energy:
        # A fuel bed burns in flashes, which the frames can miss or catch at their peak.
        power = self._power_kw[f"beds of {fuel}"]
        beds = Energy.sampled(
            self._rows_s, self._case.times, power, 0 * power, _FLASH_FACTOR * maximum_filter1d(power, 3)
        )
        return self._prescribed(self._sources_of(fuel)) + self._sampled(f"walls of {fuel}") + beds

    def _prescribed(self, sources: Sequence[Source]) -> Energy:
        early_s, late_s = self._timing(sources)
        # FDS releases through each time step the power at its end, which is half a step early on average.
        return Energy.prescribed(self._rows_s, self._power_of(sources), _EXACT_SHARE, early_s + 0.6 * STEP_S, late_s)

    def _power_of(self, sources: Sequence[Source]) -> Callable[[Series], Series]:
        return replace(self._scenario, sources=tuple(sources)).prescribed_power_kw

    def _timing(self, sources: Sequence[Source]) -> tuple[float, float]:
        """How early and how late FDS may be: it reads a ramp from a table, and a switch acts from the next step."""
        table_s = min(max((np.ptp(source.law.ramp.x) for source in sources), default=0) / _RAMP_INTERVALS, STEP_S)
        return table_s, STEP_S if self._has_switches else table_s

    def _sampled(self, name: str) -> Energy:
        power = self._power_kw[name]
        error = _SAMPLED_SHARE * power + (self._power_kw["seams"] if name == "gas" else 0)
        return Energy.sampled(self._rows_s, self._case.times, power, power - error, power + error)

    def _tabled(self, column: str, factor: float = 1.0) -> Energy:
        return Energy.tabled(self._rows_s, factor * self._columns[column])

    def _released(self, fuel: str) -> Energy:
        return self._tabled(f"MLR_{fuel}", self._fuels[fuel])
