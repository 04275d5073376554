"""What the picture and the report both draw: colour scales, and curves inside the twins' band."""

from collections.abc import Callable, Sequence

import numpy as np
from jaxtyping import Float
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm

from firenet.evaluation.comparison import Comparison
from firenet.evaluation.measurements import Measurements
from firenet.physics import FLUX_LIMIT
from firenet.scene import Scene

HEAT_COLOURS = colormaps["inferno"].with_extremes(bad="#00c8ff")
"""Values that are not finite stand out in blue."""
SOLID_COLOUR = "#9aa3ad"
_TRUTH, _PREDICTION, _TWINS = "#1d2733", "#e8590c", "#a5c4e3"

Series = Callable[[Measurements], Float[np.ndarray, " frame"] | None]
CURVES: dict[str, Series] = {
    "Heat release, MW": lambda run: run.gas.heat_release_kw / 1e3 if run.gas else None,
    "Dose on the house, MJ": lambda run: np.cumsum(run.walls.house_power_kw * run.step_lengths) / 1e3,
    f"Time above {FLUX_LIMIT:g} kW/m², m²·s": lambda run: np.cumsum(run.walls.house_area_above_m2 * run.step_lengths),
}


def name_of(prediction: Scene) -> str:
    if prediction.origin == "fds":
        return "FDS, scored run"
    return "FireNet, extrapolated" if prediction.provenance and prediction.provenance.extrapolated else "FireNet"


def rise_scale(rises: Float[np.ndarray, "..."]) -> PowerNorm:
    """For temperature above ambient: a square root, which shows the thin plume as well as the flame."""
    return PowerNorm(0.5, 0, max(100.0, float(np.ceil(np.nanpercentile(rises, 99.95) / 100) * 100)))


@np.errstate(all="ignore")
def draw_curves(panels: Sequence[Axes], comparison: Comparison, prediction_name: str) -> None:
    """As many of `CURVES` as there are panels."""
    times = comparison.truth.times
    for axes, (title, series) in zip(panels, CURVES.items(), strict=False):
        axes.set_title(title, loc="left", fontsize=10, fontweight="bold")
        axes.set(xlabel="time, s", xlim=times[[0, -1]])
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25, linewidth=0.5)
        if (true := series(comparison.truth)) is None:
            axes.text(0.5, 0.5, "no gas in this run", ha="center", transform=axes.transAxes)
            continue
        band = np.array([true, *(curve for curve in map(series, comparison.twins) if curve is not None)])
        if len(band) > 1:
            label = f"FDS's range over {len(band)} seeds"
            axes.fill_between(times, band.min(axis=0), band.max(axis=0), color=_TWINS, linewidth=0, label=label)
        axes.plot(times, true, color=_TRUTH, linewidth=1, label="FDS")
        if (predicted := series(comparison.predicted)) is not None:
            reach = 3 * (np.abs(band).max() or 1.0)  # a runaway must not flatten FDS's curve
            axes.plot(times, predicted.clip(-2 * reach, 2 * reach), color=_PREDICTION, lw=1.2, label=prediction_name)
            axes.set_ylim(*np.clip(axes.get_ylim(), -reach, reach))
        axes.legend(frameon=False, fontsize=8)
