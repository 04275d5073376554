"""Pictures of predictions that have no FDS run beside them, and of many that have."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure

from firenet.data.calibration import SCALES
from firenet.evaluation.maps import draw_house, draw_lot
from firenet.evaluation.report import template
from firenet.evaluation.report_images import data_url
from firenet.fields import STEP_S
from firenet.files import atomic_path, claim_output
from firenet.prediction.designs import PART_COLUMNS, Prediction
from firenet.prediction.ensemble import Ensemble
from firenet.prediction.held_out import LABELS, HeldOutErrors
from firenet.tables import value_text

_MOST_COLUMNS, _WIDTH_IN = 3, 12.0


def _image(figure: Figure) -> str:
    figure.savefig(content := io.BytesIO(), format="png", dpi=130, bbox_inches="tight")
    return data_url("image/png", content)


def _title(axes: Axes, text: str) -> None:
    axes.set_title(text, loc="left", fontsize=10, fontweight="bold", parse_math=False)


def _label(number: int, ensemble: Ensemble) -> str:
    name = ensemble.scenario.name
    return f"{number + 1}. {name if len(name) <= 42 else '…' + name[-40:]}"


def _panels(ensembles: Sequence[Ensemble], aspect: float) -> tuple[Figure, list[Axes]]:
    columns = 2 if len(ensembles) == 4 else min(len(ensembles), _MOST_COLUMNS)
    rows, width = -(-len(ensembles) // columns), min(_WIDTH_IN / columns, 6.5)
    figure = Figure((columns * width, rows * (aspect * width + 0.3)), layout="compressed")
    panels = [figure.add_subplot(rows, columns, number + 1) for number in range(len(ensembles))]
    for number, (axes, ensemble) in enumerate(zip(panels, ensembles, strict=True)):
        _title(axes, _label(number, ensemble))
    return figure, panels


def _lots(ensembles: Sequence[Ensemble]) -> str:
    figure, panels = _panels(ensembles, 0.75)
    arrivals = [np.quantile([run.arrival_s for run in own.runs], 0.5, axis=0, method="lower") for own in ensembles]
    latest = max(own[np.isfinite(own)].max(initial=ensembles[0].times[1]) for own in arrivals)
    scale = PowerNorm(0.5, min(own.times[0] for own in ensembles), latest)
    for axes, ensemble, own in zip(panels, ensembles, arrivals, strict=True):
        drawn = draw_lot(axes, ensemble.scenario, own, colormaps["YlOrRd_r"], scale)
    figure.colorbar(drawn, ax=panels, label="the fire's arrival, s", aspect=30, pad=0.01)
    return _image(figure)


def _houses(ensembles: Sequence[Ensemble]) -> str | None:
    if not any(housed := [bool(own.scenario.house_area_m2) for own in ensembles]):
        return None
    figure, panels = _panels(ensembles, 0.85)
    doses = [np.mean([run.measurements.walls.dose_kj_m2 for run in own.runs], axis=0) / 1e3 for own in ensembles]
    on_houses = np.concatenate([dose[own.scenario.faces.is_house] for dose, own in zip(doses, ensembles, strict=True)])
    scale = PowerNorm(0.5, 0, on_houses[np.isfinite(on_houses)].max(initial=1e-3), clip=True)
    for axes, ensemble, dose, has_house in zip(panels, ensembles, doses, housed, strict=True):
        axes.set_axis_off()
        if has_house:
            drawn = draw_house(axes, ensemble.scenario, dose, scale)
    figure.colorbar(drawn, ax=panels, label="dose, MJ/m²", aspect=30, pad=0.01)
    return _image(figure)


def _curves(prediction: Prediction) -> str:
    figure = Figure((_WIDTH_IN, 3.4 + 0.2 * -(-len(prediction) // _MOST_COLUMNS)), layout="constrained")
    heat, dose, totals = panels = figure.subplots(1, 3, width_ratios=(1, 1, 0.7))
    for number, (row, own) in enumerate(zip(prediction, prediction.ensembles, strict=True)):
        colour, line = f"C{number % 10}", ("-", "--", ":")[number // 10 % 3]
        curves = {heat: own.series(lambda run: np.array(run.heat_release_kw)) / 1e3}
        if row["house_dose_mj"] is not None:
            gains_kj = own.series(lambda run: run.measurements.walls.house_power_kw * run.measurements.step_lengths)
            curves[dose] = gains_kj.cumsum(axis=1) / 1e3
            totals.scatter([number + 1] * len(own.runs), curves[dose][:, -1], s=60, c=colour, marker="_", alpha=0.6)
            totals.scatter(number + 1, row["house_dose_mj"], s=25, c=colour)
            totals.vlines(number + 1, *row["house_dose_interval_mj"] or (np.nan, np.nan), colour)
        for axes, members in curves.items():
            axes.fill_between(own.times, members.min(axis=0), members.max(axis=0), color=colour, alpha=0.2, linewidth=0)
            axes.plot(own.times, members.mean(axis=0), line, color=colour, label=_label(number, own))
            axes.set_xlabel("time, s")
    totals.set(xlabel="design", xlim=(0.4, len(prediction) + 0.6), ylim=(0, None))
    totals.locator_params(axis="x", integer=True, min_n_ticks=1)
    for axes, title in zip(panels, ("Heat release, MW", "Dose on the house, MJ", "Dose at the end, MJ"), strict=True):
        _title(axes, title)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25, linewidth=0.5)
    legend = figure.legend(handles=list(heat.lines), loc="outside lower left", ncols=_MOST_COLUMNS, frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    return _image(figure)


@np.errstate(all="ignore")  # an extrapolated rollout may have run away
def write_design_report(prediction: Prediction, path: Path | str, overwrite: bool = False) -> None:
    """One HTML file with the designs side by side: their table, lots, curves and houses. It loads nothing else."""
    with claim_output(path, overwrite, prediction.inputs), atomic_path(path, overwrite) as scratch:
        page = template("prediction/report.html.jinja").render(
            rows=prediction,
            table=prediction.table(),
            seconds=sorted({own.steps * STEP_S for own in prediction.ensembles}),
            part_columns=PART_COLUMNS,
            text=value_text,
            lots=_lots(prediction.ensembles),
            curves=_curves(prediction),
            houses=_houses(prediction.ensembles),
        )
        scratch.write_text(page, encoding="utf-8")


def write_parity_plot(errors: HeldOutErrors, path: Path | str, overwrite: bool = False) -> None:
    """A PNG of each outcome against FDS's, with the intervals."""
    with claim_output(path, overwrite, errors.inputs), atomic_path(path, overwrite) as scratch:
        figure = Figure((_WIDTH_IN, 4.2), layout="constrained")
        for axes, (key, label) in zip(figure.subplots(1, len(LABELS)), LABELS.items(), strict=True):
            names = (f"fds_{key}", key, f"low_{key}", f"high_{key}")
            true, ours, low, high = values = np.array([[row[name] for row in errors.rows] for name in names], float)
            known = values[np.isfinite(values)]
            ends = (known.min() / 2 - 0.2 * SCALES[key], 2 * known.max() + SCALES[key]) if known.size else (0, 1)
            axes.plot(ends, ends, color="#5b6673", linewidth=0.8)
            axes.vlines(true, low, high, "#a5c4e3")
            axes.scatter(true, ours, s=18, c="#e8590c", zorder=3)
            for set_scale in (axes.set_xscale, axes.set_yscale):
                set_scale("symlog", linthresh=SCALES[key])
            axes.set(xlim=ends, ylim=ends, xlabel="FDS", ylabel="FireNet", box_aspect=1)
            _title(axes, label[0].upper() + label[1:])
        figure.savefig(scratch, format="png", dpi=110)
