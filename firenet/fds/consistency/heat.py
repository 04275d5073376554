"""The heat that the input prescribes and the heat in the frames, each against `_hrr.csv`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
from jaxtyping import Float

from firenet.fds.case import Case
from firenet.fds.consistency.energy import Energy, first_mismatch
from firenet.fds.input.burning import read_fuels
from firenet.fds.output.timeline import written_apart
from firenet.fields import STEP_S
from firenet.grid.faces import Role
from firenet.scene.forcing import Source
from firenet.scene.scenario import Scenario

_EXACT_SHARE = 0.03
"""Allowed for what FDS is told to release."""
_SAMPLED_SHARE = 0.08
"""Allowed for sums over corners or faces, beyond the error of sampling them once a step."""
_VEGETATION_SHARE = 0.05
_UNBURNT_SHARE = 0.75
"""Above these, the scene gets a note."""
_RAMP_INTERVALS = 5000
_SWITCHES = ("DEVC_ID", "CTRL_ID", "SPREAD_RATE")


class HeatCheck:
    """Fuel counts as the heat that it gives when it burns."""

    def __init__(self, case: Case, scenario: Scenario) -> None:
        self._case, self._scenario, self._fuels = case, scenario, read_fuels(case.deck)
        self._rows_s = case.totals["Time"]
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
            self._sums["heated gas"] = "hrrpuv", (grid.corner_volumes * heated).astype(np.float32)
        self._vapour_of_face = np.array([surface.vapour or "" for surface in scenario.surfaces])[faces.surface]
        for fuel, heat in self._fuels.items():
            weights = (heat * scenario.face_areas * (self._vapour_of_face == fuel)).astype(np.float32)
            self._sums[f"burners of {fuel}"] = "burning_rate", weights * (faces.role == Role.BURNER)
            self._sums[f"walls of {fuel}"] = "burning_rate", weights * (faces.role != Role.BURNER)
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
        heat, tabled = self._tabled("HRR"), [fuel for fuel in self._fuels if f"MLR_{fuel}" in self._case.totals]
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
            heated = self._sampled("heated gas").or_less()  # flames may add to it
            if apart := first_mismatch(self._prescribed(self._heaters), heated, span_s=2):
                yield f"{apart.when} the input heats cells with {apart.first}, where the run has {apart.second}"
        for fuel in self._fuels:  # particles may give the rest
            given, burners = self._prescribed(self._sources_of(fuel)), self._sampled(f"burners of {fuel}")
            if apart := first_mismatch(given, burners.or_more(), span_s=2):
                yield f"{apart.when} the input gives {apart.first} of {fuel}, and the run's burners {apart.second}"
        fuel, heat = self._case.first_fuel
        used = {*self._vapour_of_face, *(source.law.vapour for source in self._scenario.sources)} & self._fuels.keys()
        if fuel in used and abs(self._fuels[fuel] - heat) > 2 * _EXACT_SHARE * heat:
            yield f"{fuel} burns with {self._fuels[fuel]:,.0f} kJ/kg in the input, and {heat:,.0f} kJ/kg in the run"

    def _input_against_table(self) -> Iterator[str]:
        table, heat, heaters = self._case.totals_path.name, self._tabled("HRR"), self._prescribed(self._heaters)
        if apart := first_mismatch(heaters.or_more(), heat, span_s=1):
            yield f"{apart.when} the input's heat sources give {apart.first}, and {table} has {apart.second} in all"
        tabled = [fuel for fuel in self._fuels if f"MLR_{fuel}" in self._case.totals]
        if len(tabled) == len(self._fuels):
            # Fuel may burn late or never, so this bound holds only for sums from the start.
            supplied = sum(map(self._released, tabled), heaters)
            if apart := first_mismatch(supplied.or_less(), heat, span_s=None):
                yield f"{apart.when} the input's heat and the fuel give {apart.first}, and {table} has {apart.second}"
        for fuel in tabled:
            expected = self._accounted_for(fuel)
            if self._scenario.vegetation_kg or self._burns_unseen(fuel):
                expected = expected.or_more()
            if apart := first_mismatch(expected, self._released(fuel), span_s=2):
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
        return self._prescribed(self._sources_of(fuel)) + self._sampled(f"walls of {fuel}")

    def _prescribed(self, sources: Sequence[Source]) -> Energy:
        power = replace(self._scenario, sources=tuple(sources)).prescribed_power_kw
        # FDS reads a ramp from a table, at the end of each time step. A switch acts from the step after its time.
        table_s = max((np.ptp(source.law.ramp.x) for source in sources), default=0) / _RAMP_INTERVALS
        early_s, late_s = min(0.6 * STEP_S + table_s, STEP_S), STEP_S if self._has_switches else min(table_s, STEP_S)
        return Energy.prescribed(self._rows_s, power, _EXACT_SHARE, early_s, late_s)

    def _sampled(self, name: str) -> Energy:
        return Energy.sampled(self._rows_s, self._case.times, self._power_kw[name], _SAMPLED_SHARE)

    def _tabled(self, column: str, factor: float = 1.0) -> Energy:
        return Energy.tabled(self._rows_s, factor * self._case.totals[column])

    def _released(self, fuel: str) -> Energy:
        return self._tabled(f"MLR_{fuel}", self._fuels[fuel])
