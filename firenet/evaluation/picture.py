"""One picture of FDS beside the model."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from firenet.evaluation.comparison import Comparison
from firenet.evaluation.evaluator import Evaluation, input_files
from firenet.evaluation.frames import PHASE_EDGES_S
from firenet.evaluation.pairing import as_long_as
from firenet.evaluation.plots import HEAT_COLOURS, SOLID_COLOUR, draw_curves, name_of, rise_scale
from firenet.evaluation.rasters import cut_through_fire
from firenet.fields import STEP_S
from firenet.files import atomic_path, claim_output
from firenet.scene import Scene, SceneLike, open_scene

_SHARES_OF_RUN = (0.04, 0.1, 0.3, 1.0)
"""When the cuts are taken. Most happens early, while the front crosses the ground."""
_WIDTH_IN = 12.0


def save_picture(
    prediction: SceneLike, truth: SceneLike, path: Path | str, twins: Sequence[SceneLike] = (), overwrite: bool = False
) -> None:
    """A PNG: the temperature on a vertical cut along the wind at four times, above heat release and dose."""
    prediction, truth = open_scene(prediction), open_scene(truth)
    twins = [twins] if isinstance(twins, SceneLike) else twins
    with claim_output(path, overwrite, input_files(prediction, truth, *twins)):
        prediction = as_long_as(prediction, truth)
        _draw(prediction, truth, Comparison.of_scenes(prediction, truth, twins, PHASE_EDGES_S), path, overwrite)


def write_picture(evaluation: Evaluation, path: Path | str, overwrite: bool = False) -> None:
    """`save_picture` for runs that have been measured already."""
    with claim_output(path, overwrite, evaluation.inputs):
        _draw(evaluation.prediction, evaluation.truth, evaluation.comparison, path, overwrite)


def _draw(prediction: Scene, truth: Scene, comparison: Comparison, path: Path | str, overwrite: bool) -> None:
    for scene in (prediction, truth):
        scene.require_gas()
    with atomic_path(path, overwrite) as scratch:
        frames = [round(share * (comparison.frames - 1)) for share in _SHARES_OF_RUN]
        cut, ambient_c = cut_through_fire(truth, pixels=400), truth.scenario.ambient_c
        rises = [[cut.sample(run.read("temperature", f) - ambient_c) for f in frames] for run in (truth, prediction)]
        scale, extent = rise_scale(np.array(rises[0])), (0, cut.length_m, 0, cut.height_m)

        heights = (2 * 0.21 * _WIDTH_IN * min(cut.height_m / cut.length_m, 1.5) + 0.85, 2.7)
        figure = Figure((_WIDTH_IN, sum(heights)), layout="constrained")
        top, bottom = figure.subfigures(2, height_ratios=heights, squeeze=False).flat
        panels = top.subplots(2, len(frames), sharex=True, sharey=True)
        for row, name, cuts in zip(panels, ("FDS", name_of(prediction)), rises, strict=True):
            row[0].set_ylabel(name, fontweight="bold", fontsize=11)
            for axes, rise in zip(row, cuts, strict=True):
                image = axes.imshow(rise.clip(0), HEAT_COLOURS, scale, extent=extent)
                axes.imshow(np.ma.masked_equal(cut.solid, False), ListedColormap([SOLID_COLOUR]), extent=extent)
                axes.tick_params(labelsize=8)
        for above, below, frame in zip(*panels, frames, strict=True):
            above.set_title(f"{truth.times[0] + frame * STEP_S:g} s", fontsize=11)
            below.set_xlabel("downwind, m", fontsize=8)
        top.colorbar(image, ax=panels, label="K above ambient", pad=0.01, aspect=30)
        draw_curves(bottom.subplots(1, 2), comparison, name_of(prediction))
        figure.savefig(scratch, format="png", dpi=120, bbox_inches="tight")
