"""Running every check on a prediction."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from firenet.evaluation import gas_checks, model_checks, wall_checks
from firenet.evaluation.comparison import Comparison
from firenet.evaluation.frames import PHASE_EDGES_S, phases_of
from firenet.evaluation.measurements import ratios
from firenet.evaluation.pairing import as_long_as
from firenet.evaluation.study_checks import AblationLike, CostLike, ablation_check, cost_check
from firenet.evaluation.verdicts import Check, Metric
from firenet.files import DATA
from firenet.scene import Provenance, Scene, SceneLike, open_scene


def _plain(value: float | None) -> float | None:
    """JSON has no NaN and no infinity."""
    return value if value is not None and math.isfinite(value) else None


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The acceptance checks of one prediction against one FDS run."""

    prediction: Scene
    truth: Scene
    comparison: Comparison
    checks: dict[str, Check]
    """By key: `1` to `9`, `living_plume` and `cold_start`."""
    inputs: tuple[Path, ...] = ()
    """The files that were read, which no report may replace."""
    at_rest_from_s: float | None = None
    """When the prediction ended because its fire was out."""

    @property
    def warnings(self) -> list[str]:
        """The ways in which the prediction lies beyond what its weights know."""
        made_by = self.prediction.provenance
        return [f"Extrapolated: {line}" for line in made_by.extrapolated] if made_by else []

    @property
    def notes(self) -> list[str]:
        """What made the prediction, and where it ended early."""
        lines = []
        if made_by := self.prediction.provenance:
            lines.append(
                f"Weights {made_by.weights} (checksum {made_by.weights_checksum}), FireNet {made_by.firenet_version}."
            )
        if self.at_rest_from_s is not None:
            lines.append(
                f"The prediction ends at {self.at_rest_from_s:g} s, its fire out. It counts as ambient from then on."
            )
        return lines

    @property
    def twin_names(self) -> list[str]:
        return [Path(twin.name).name for twin in self.comparison.twin_summaries]

    @property
    def ratios(self) -> dict[str, float | None]:
        return ratios(self.comparison.predicted, self.comparison.truth)

    @property
    def verdict(self) -> list[Check]:
        """The checks, less those of a whole study (8 and 9) where their inputs were not given."""
        return [check for check in self.checks.values() if check.key not in ("8", "9") or check.figures]

    def __repr__(self) -> str:
        lines = [f"  {check.status:13}{check.heading}" for check in self.verdict]
        return "\n".join([f"<Evaluation of {self.prediction.path} against {self.truth.path}: {self.summary}>", *lines])

    @property
    def summary(self) -> str:
        statuses = [check.status for check in self.verdict]
        return ", ".join(f"{statuses.count(status)} {status}" for status in ("passed", "failed", "not measured"))

    def to_json(self) -> dict[str, Any]:
        """Plain values for `json.dumps`, with None for whatever is missing or not finite."""
        made_by = self.prediction.provenance
        headline = dict.fromkeys(("heat_released_ratio", "house_dose_ratio", "time_above_40_ratio")) | self.ratios
        return {
            **{key: _plain(value) for key, value in headline.items()},
            "prediction": str(self.prediction.path),
            **(asdict(made_by) if made_by else dict.fromkeys(field.name for field in fields(Provenance))),
            "extrapolated": list(made_by.extrapolated) if made_by else [],
            "at_rest_from_s": self.at_rest_from_s,
            "truth": str(self.truth.path),
            "twins": [twin.name for twin in self.comparison.twin_summaries],
            "frames_compared": self.comparison.frames,
            "frames_in_truth": len(self.truth),
            "checks": {
                key: {
                    "title": check.title,
                    "status": check.status,
                    "note": check.note,
                    "figures": [
                        {
                            "label": metric.label,
                            "status": metric.status,
                            **{name: _plain(getattr(metric, name)) for name in ("value", "low", "high")},
                            "twins": [_plain(value) for value in metric.twins],
                            "note": metric.note,
                        }
                        for metric in check.figures
                    ],
                }
                for key, check in self.checks.items()
            },
        }


def input_files(*given: object) -> tuple[Path, ...]:
    """The files behind scenes, paths, shipped names and the folders of training runs. Other values have none."""
    files: list[Path] = []
    for source in given:
        if isinstance(source, Scene):
            files.append(source.path.absolute())
        elif isinstance(source, Path | str):
            path = Path(source).absolute()
            files += [path, *path.glob("*.safetensors"), *(file for file in DATA.iterdir() if file.stem == str(source))]
    return tuple(files)


def _rollout_checks(comparison: Comparison, prediction: Scene, truth: Scene) -> list[Check]:
    checks = [
        gas_checks.totals(comparison),
        gas_checks.runaway(comparison),
        gas_checks.placement(comparison),
        gas_checks.living_plume(comparison),
        wall_checks.house(comparison, prediction),
        wall_checks.ignition(comparison, prediction),
    ]
    if len(prediction) < len(truth):
        note = "it ends early; the metrics below cover its frames only"
        length = Metric("Frames in the prediction", len(prediction), low=len(truth), note=note, spec="d")
        checks = [replace(check, figures=(length, *check.figures)) if check.figures else check for check in checks]
    return [*checks, wall_checks.bounds(comparison, prediction)]


def evaluate(
    prediction: SceneLike,
    truth: SceneLike,
    twins: Sequence[SceneLike] = (),
    weights: Any = None,
    *,
    phase_edges_s: Sequence[float] = PHASE_EDGES_S,
    ablation: AblationLike | None = None,
    cost: CostLike | None = None,
    backend: str = "dense",
    device: str | None = None,
    precision: Any = "auto",
    forecaster: model_checks.Forecaster | None = None,
) -> Evaluation:
    """Evaluate any scene as a prediction of `truth`, with `twins` as the measure of FDS's own spread.

    `weights` (a path, a shipped name or a model) serve the short windows and the cold start, and so does a ready
    `forecaster` for the truth's scenario in their place. Without either, torch is not loaded.
    """
    prediction, truth = open_scene(prediction), open_scene(truth)
    twins = [twins] if isinstance(twins, SceneLike) else twins
    inputs = input_files(prediction, truth, *twins, weights, ablation, cost)
    last_s, prediction = float(prediction.times[-1]), as_long_as(prediction, truth)
    at_rest_from_s = last_s if prediction.ended_early else None
    checks = [ablation_check(ablation), cost_check(cost)]  # first, so that a bad file is refused at once
    comparison = Comparison.of_scenes(prediction, truth, twins, phase_edges_s)
    if forecaster is None and weights is not None:
        from firenet.model import Simulator

        forecaster = Simulator(weights, truth.scenario, backend, device, precision, extrapolate=True)
    with np.errstate(all="ignore"):  # a runaway fails through its metrics
        checks += _rollout_checks(comparison, prediction, truth)
        phases = phases_of(comparison.truth.phase_starts, len(truth))
        checks.append(model_checks.short_windows(forecaster, truth, comparison.twin_summaries, phases))
        checks.append(model_checks.cold_start(forecaster, truth.scenario, len(truth) - 1))
    checks.sort(key=lambda check: (not check.key.isdigit(), check.key.isdigit() and int(check.key)))
    return Evaluation(prediction, truth, comparison, {check.key: check for check in checks}, inputs, at_rest_from_s)
