"""The checks on the gas of one free rollout: totals (1), runaway (2), fire placement (5) and the living plume."""

import math
from dataclasses import replace

import numpy as np

from firenet import physics
from firenet.evaluation.comparison import Comparison, ratio
from firenet.evaluation.frames import Phase, steps_in
from firenet.evaluation.gas_meter import ALOFT_M, COARSE_M, FINE_M, GasMeasurements
from firenet.evaluation.measurements import LATE_S, Measurements, late_span
from firenet.evaluation.verdicts import Check, Metric

FEWEST_HOT_CELL_FRAMES = 100
"""With fewer in a phase, a hot-volume ratio is mostly chance."""
_NO_GAS = "Needs the gas of both runs; one holds wall data only."


def _cell_residual(comparison: Comparison, truth: GasMeasurements, total: str, phase: Phase) -> Metric:
    true = truth.cell_totals[total]
    peak = max(np.abs(true).max(), 1e-12)

    def rms(_: Measurements, gas: GasMeasurements) -> float:
        means = [values[phase.frames].mean(axis=0) for values in (gas.cell_totals[total], true)]
        return float(np.sqrt(np.mean(physics.residual(means[0], means[1], peak) ** 2)))

    metric = comparison.gas_metric(f"{total} per {COARSE_M:g} m cell, rms residual, {phase.label}", rms)
    return replace(metric, high=max([0.1, *metric.twins]))


def totals(comparison: Comparison) -> Check:
    check = Check("1", "Totals", note=_NO_GAS)
    if (truth := comparison.true_gas) is None:
        return check
    metrics = [comparison.ratio_metric("Heat released, whole run", "heat_released", low=0.9, high=1.1)]
    metrics += [
        comparison.ratio_metric(f"Heat released, {p.label}", f"heat_released_{p.key}", p, low=0.9, high=1.1)
        for p in comparison.phases
    ]
    metrics += [_cell_residual(comparison, truth, name, p) for name in truth.cell_totals for p in comparison.phases]
    return replace(check, figures=tuple(metrics), note="")


def runaway(comparison: Comparison) -> Check:
    check = Check("2", "No late runaway", note=_NO_GAS)
    if (truth := comparison.true_gas) is None:
        return check
    late, steps = late_span(comparison.frames), steps_in(LATE_S)
    middle = (late.first + late.last) // 2

    def drift(run: Measurements, gas: GasMeasurements) -> float:
        early, later = (
            ratio(run.integral(gas.heat_release_kw, half), comparison.truth.integral(truth.heat_release_kw, half))
            for half in (Phase(late.first, middle), Phase(middle, late.last))
        )
        return 0.0 if comparison.both_out(run, late) else abs(later - early)

    def false_fire_growth(_: Measurements, gas: GasMeasurements) -> float:
        hot, true_hot = gas.hot[FINE_M], truth.hot[FINE_M]
        before = Phase(late.first - steps, late.first)
        growth = hot.volume(late.frames, outside=true_hot) - hot.volume(before.frames, outside=true_hot)
        true_volume = true_hot.volume(late.frames)
        return growth / true_volume if true_volume else math.inf if growth > 0 else 0.0

    growth_label = "Growth of false fire, over FDS's hot volume"
    metrics = (
        comparison.ratio_metric(f"Heat released, {late.label}", "heat_last_20s", late, low=0.9, high=1.1),
        comparison.gas_metric("Difference between its two halves' ratios", drift, high=0.1, strict=True),
        comparison.ratio_metric("Heat release at the last step", "last_step_heat", late, low=0.8, high=1.25),
        comparison.gas_metric(growth_label, false_fire_growth, high=0.05)
        if late.first >= steps
        else Metric(growth_label, None, high=0.05, note=f"needs a run of {2 * LATE_S:g} s"),
    )
    return replace(check, figures=metrics, note="")


def _widened(metric: Metric) -> Metric:
    """A limit that FDS itself misses grows, on both sides, to the twins' largest deviation."""
    if all(replace(metric, value=twin).status == "passed" for twin in metric.twins):
        return metric
    deviation = max(abs(twin - 1) for twin in metric.twins)
    if not math.isfinite(deviation):
        return metric
    return replace(
        metric,
        low=min(1 - deviation, *metric.twins),
        high=math.inf if metric.high == math.inf else max(1 + deviation, *metric.twins),
        note="; ".join(filter(None, [metric.note, "limit widened, since a twin falls outside it"])),
    )


def placement(comparison: Comparison) -> Check:
    check = Check("5", "Fire placement", note=_NO_GAS)
    if (truth := comparison.true_gas) is None:
        return check
    metrics = []
    for size, hot in truth.hot.items():
        for phase in comparison.phases:
            label, amount = f"Hot volume at {size:g} m, {phase.label}", f"hot_volume_{size:g}m_{phase.key}"
            if (count := hot.counts[phase.frames].sum()) >= FEWEST_HOT_CELL_FRAMES:
                metrics.append(comparison.ratio_metric(label, amount, low=0.9, high=1.1))
            else:
                note = f"E_s stands in: FDS has {count} hot cell-frames"
                metrics.append(
                    comparison.ratio_metric(label, f"stored_heat_{phase.key}", phase, low=0.9, high=1.1, note=note)
                )
    metrics.append(comparison.ratio_metric(f"E_s above {ALOFT_M:g} m", "heat_aloft", low=0.8))
    return replace(check, figures=tuple(map(_widened, metrics)), note="")


def living_plume(comparison: Comparison) -> Check:
    check = Check("living_plume", "Living plume", note=_NO_GAS)
    if comparison.true_gas is None:
        return check
    label = f"Deviation of W over time, {comparison.phases[-1].label}"
    return replace(
        check, figures=(comparison.ratio_metric(label, "plume_liveliness", comparison.phases[-1], low=0.7),), note=""
    )
