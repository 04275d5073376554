"""One HTML file that shows whether a prediction can be trusted. It loads nothing from elsewhere."""

from pathlib import Path

import jinja2
import numpy as np

from firenet.evaluation import report_images
from firenet.evaluation.evaluator import Evaluation
from firenet.evaluation.plots import name_of
from firenet.files import atomic_path, claim_output
from firenet.physics import FLUX_LIMIT

_HEADLINES = {
    "heat_released": ("Heat released", "MJ", 1e3),
    "house_dose": ("Dose on the house", "MJ", 1e3),
    "time_above_40": (f"Time above {FLUX_LIMIT:g} kW/m²", "m²·s", 1.0),
}


def template(path: str) -> jinja2.Template:
    """By its path within the package. All that it is given is escaped."""
    loader = jinja2.PackageLoader("firenet", ".")
    return jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined).get_template(path)


def _headlines(evaluation: Evaluation) -> list[dict[str, object]]:
    comparison = evaluation.comparison
    ours, theirs = comparison.amounts[comparison.predicted], comparison.amounts[comparison.truth]
    return [
        {
            "metric": comparison.ratio_metric(title, name),
            "amounts": f"{ours[name] / scale:,.1f} against {theirs[name] / scale:,.1f} {unit}",
        }
        for name, (title, unit, scale) in _HEADLINES.items()
        if name in ours and name in theirs
    ]


@np.errstate(all="ignore")  # a runaway is drawn, not warned about
def write_report(evaluation: Evaluation, path: Path | str, overwrite: bool = False) -> None:
    """The checks, the curves inside the twins' band, FDS beside the model as an animation, and the house's faces."""
    frames = report_images.shown_frames(evaluation.comparison.frames)
    with claim_output(path, overwrite, evaluation.inputs), atomic_path(path, overwrite) as scratch:
        page = template("evaluation/report.html.jinja").render(
            evaluation=evaluation,
            scenario=evaluation.truth.scenario,
            names=("FDS", name_of(evaluation.prediction)),
            headlines=_headlines(evaluation),
            times=evaluation.truth.times[frames].round(2).tolist(),
            curves=report_images.curves_image(evaluation),
            gas=report_images.gas_animation(evaluation, frames),
            house=report_images.house_images(evaluation, frames),
            gradient=report_images.GRADIENT,
        )
        scratch.write_text(page, encoding="utf-8")
