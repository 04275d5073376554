"""Predictions for designs that FDS has never run, each compared with the first."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np
from scipy.special import stdtrit

from firenet.backends import Scatter
from firenet.backends.switches import Precision
from firenet.data.calibration import COVERAGE, Calibration, compressed
from firenet.errors import FireNetError
from firenet.evaluation.evaluator import input_files
from firenet.fds import Design
from firenet.model import Simulator
from firenet.model.checkpoint import Weights, calibration_of
from firenet.prediction.ensemble import INTERVAL_KEYS, MEMBERS, Ensemble, require_members
from firenet.prediction.outcomes import Row, log_warnings, require_steps
from firenet.prediction.rollout import Source, given_scenario
from firenet.progress import progress_bar
from firenet.scene import Scenario, SceneLike, open_scene
from firenet.tables import rows_text, value_text

DOSE = "house_dose_mj"
PART_COLUMNS = {
    "name": "part",
    "area_m2": "area, m²",
    "dose_mj": "dose, MJ",
    "peak_flux_kw_m2": "peak flux, kW/m²",
    "peak_flux_s": "at, s",
    "time_above_40_m2_s": "time above 40, m²·s",
}


class Prediction(list[Row]):
    """One row of plain values for each design, in the order given. `ensembles` holds what a report draws."""

    def __init__(self, rows: Iterable[Row], ensembles: Sequence[Ensemble], inputs: Sequence[Path] = ()) -> None:
        super().__init__(rows)
        self._pairs, self.inputs = list(zip(self, ensembles, strict=True)), inputs

    def __getitem__(self, index: Any) -> Any:
        rows = super().__getitem__(index)
        return Prediction(rows, self.ensembles[index], self.inputs) if isinstance(index, slice) else rows

    @property
    def ensembles(self) -> list[Ensemble]:
        """In the rows' present order."""
        return [next(ensemble for own, ensemble in self._pairs if own is row) for row in self]

    @property
    def notes(self) -> list[str]:
        return list(dict.fromkeys(note for row in self for note in row["notes"]))

    @property
    def has_intervals(self) -> bool:
        return any(row[name] for row in self for name in INTERVAL_KEYS.values())

    def table(self) -> list[dict[str, str]]:
        """The headline figures, as text."""
        return [_headline(row, compares=len(self) > 1) for row in self]

    def __repr__(self) -> str:
        table = self.table()
        return rows_text(table, list(table[0])) if table else "[]"


def _with_interval(row: Row, key: str) -> str:
    interval = row[INTERVAL_KEYS[key]]
    return value_text(row[key]) + (f" ({'–'.join(map(_two_digits, interval))})" if interval else "")


def _two_digits(value: float) -> str:
    return value_text(float(f"{value:.2g}"))


def change_text(change: Row | None) -> str:
    if not change:
        return "–"
    size = f"{change['ratio'] - 1:+.0%}" if change["ratio"] else f"{change['difference_mj']:+.3g} MJ"
    verdict = "resolved" if change["resolved"] else "unproven" if change["members_agree"] else "within scatter"
    return f"{size}, {verdict}"


def _headline(row: Row, compares: bool) -> dict[str, str]:
    peak, lit, chance = row["peak_flux_kw_m2"], row["first_ignition_s"], row["ignition_probability"]
    return {
        "design": row["design"] + " (extrapolated)" * bool(row["extrapolated"]),
        "dose, MJ": _with_interval(row, DOSE),
        **({"against the first": change_text(row["dose_change"])} if compares else {}),
        "peak flux, kW/m²": "–" if peak is None else f"{value_text(peak)} at {row['peak_flux_s']:g} s",
        "time above 40, m²·s": _with_interval(row, "time_above_40_m2_s"),
        "heat, MJ": _with_interval(row, "heat_released_mj"),
        "ignition": ("–" if chance is None else f"{chance:.0%}") + ("" if lit is None else f" at {lit:g} s"),
    }


def dose_change(row: Row, first: Row, calibration: Calibration | None) -> Row | None:
    """Members are paired by their lattices, and agree on a change where a t-test at 10% tells it from none.

    They share most of their error, so a change is resolved only once it also exceeds the calibration's margin.
    """
    if row[DOSE] is None or first[DOSE] is None:
        return None
    changes = compressed(DOSE, row["members"][DOSE]) - compressed(DOSE, first["members"][DOSE])
    count, size = len(changes), abs(changes.mean())
    scatter = (
        stdtrit(count - 1, float(1 + COVERAGE) / 2) * changes.std(ddof=1) / np.sqrt(count) if count > 1 else np.inf
    )
    calibrated = calibration and row[INTERVAL_KEYS[DOSE]] and first[INTERVAL_KEYS[DOSE]]
    margin = calibration.margin(DOSE, count) if calibration and calibrated else None
    return {
        "difference_mj": row[DOSE] - first[DOSE],
        "ratio": row[DOSE] / first[DOSE] if min(row[DOSE], first[DOSE]) > 0 else None,
        "members_agree": bool(size > scatter),
        "resolved": None if margin is None else bool(size > max(scatter, margin)),
    }


def _name(source: Source) -> str:
    if isinstance(source, Design | Scenario):
        return source.name
    return str(source) if isinstance(source, Path | str) else str(source.path)


def predict(
    designs: Source | Sequence[Source],
    weights: Weights,
    members: int = MEMBERS,
    steps: int | None = None,
    backend: str = "dense",
    device: str | None = None,
    precision: Precision = "auto",
    scatter: Scatter = "builtin",
    house: Sequence[str] = (),
    ignore: Sequence[str] = (),
    extrapolate: bool = False,
) -> Prediction:
    """An ensemble from ambient air for each design: a `.fds` file, a `Design`, a scenario, or a scene's scenario.

    All are read and checked before the first is run. The other arguments are as in `rollout`.
    """
    sources = [designs] if isinstance(designs, Source) else list(designs)
    if not sources:
        raise FireNetError("There is nothing to predict. Give one or more designs.")
    require_members(members)
    scenarios = [given_scenario(own, house, ignore) or open_scene(cast(SceneLike, own)).scenario for own in sources]
    lengths, names = [require_steps(scenario, steps) for scenario in scenarios], [_name(own) for own in sources]
    simulator = Simulator(weights, scenarios, backend, device, precision, scatter, extrapolate)
    # Under its design's name, since the designs of one lot share a CHID.
    scenarios = [replace(scenario, name=name) for scenario, name in zip(scenarios, names, strict=True)]
    for scenario, length in zip(scenarios, lengths, strict=True):
        simulator.for_scenario(scenario).require_known(length)
    with progress_bar() as progress:
        jobs = progress.track(list(zip(scenarios, lengths, strict=True)), description="Designs")
        ensembles = [Ensemble.run(simulator, scenario, length, members) for scenario, length in jobs]
    calibration = calibration_of(simulator.model)
    rows: list[dict[str, Any]] = [{"design": own.scenario.name} | own.row(calibration) for own in ensembles]
    for row, length in zip(rows, lengths, strict=True):
        row["dose_change"] = (
            dose_change(row, rows[0], calibration) if row is not rows[0] and length == lengths[0] else None
        )
        if length != lengths[0]:
            row["warnings"].append(
                f"{row['design']} is not compared with the first, whose length differs. Give --steps"
            )
        if set(row["house"]) - set(rows[0]["house"]):
            more = ", ".join(name for name in row["house"] if name not in rows[0]["house"])
            row["warnings"].append(
                f"in {row['design']}, {more} counts as the house too. If it should not, give --house"
            )
    log_warnings(rows)
    return Prediction(rows, ensembles, input_files(*sources, weights))
