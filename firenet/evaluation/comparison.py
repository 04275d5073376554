"""A prediction, the FDS run that it should match, and that run's twins, measured alike."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from firenet.evaluation.frames import Phase, phases_of, scene_frames
from firenet.evaluation.gas_meter import GasMeasurements
from firenet.evaluation.measurements import Measurements, amounts, measure_frames
from firenet.evaluation.pairing import require_fds_run, require_match
from firenet.evaluation.twins import Twin, measure_twins
from firenet.evaluation.verdicts import Metric
from firenet.scene import Scenario, Scene, SceneLike

OUT_SHARE = 0.01
"""Of FDS's peak heat release: a fire that stays under it is out."""
_BYTES_PER_CORNER, _BYTES_PER_FACE = 300, 1100
"""Of memory, as measured on scenes of two million corners."""


def ratio(value: float, true: float) -> float:
    """Nothing where FDS has nothing is agreement; anything else there is infinitely too much."""
    return value / true if true else 1.0 if value == 0 else math.inf


@dataclass(frozen=True, eq=False)
class Comparison:
    """The measurements from which every check's metrics are taken."""

    scenario: Scenario
    predicted: Measurements
    truth: Measurements
    twin_summaries: tuple[Twin, ...]
    """All cover the same frames."""

    @classmethod
    def of_scenes(
        cls, prediction: Scene, truth: Scene, twins: Sequence[SceneLike], phase_edges_s: Sequence[float]
    ) -> "Comparison":
        require_fds_run(truth, "the truth")
        require_match(prediction, truth)
        truth.require_memory(_BYTES_PER_CORNER * truth.has_gas, _BYTES_PER_FACE, "Evaluating against")
        frames = min(len(prediction), len(truth))
        summaries = measure_twins(twins, truth, frames, phase_edges_s)
        # The truth's scenario says for all of them which faces are the house, and which have data.
        ours, theirs = (
            measure_frames(truth.scenario, scene_frames(run, frames), phase_edges_s) for run in (prediction, truth)
        )
        return cls(truth.scenario, ours, theirs, summaries)

    def __repr__(self) -> str:
        return f"<Comparison of {self.scenario.name}: {self.frames} frames, {len(self.twin_summaries)} twins>"

    @property
    def twins(self) -> tuple[Measurements, ...]:
        return tuple(twin.measurements for twin in self.twin_summaries)

    @property
    def frames(self) -> int:
        return len(self.truth)

    @property
    def phases(self) -> list[Phase]:
        return phases_of(self.truth.phase_starts, self.frames)

    @property
    def true_gas(self) -> GasMeasurements | None:
        """None unless the prediction has gas to set beside it."""
        return self.truth.gas if self.predicted.gas else None

    @cached_property
    def amounts(self) -> dict[Measurements, dict[str, float]]:
        return {run: amounts(run, self.frames) for run in (self.predicted, self.truth, *self.twins)}

    def metric(self, label: str, of_run: Callable[[Measurements], float | None], **details: Any) -> Metric:
        """The prediction's metric, beside that of each twin that has the data for it."""
        twins = tuple(value for value in map(of_run, self.twins) if value is not None)
        return Metric(label, of_run(self.predicted), twins=twins, **details)

    def gas_metric(
        self, label: str, of_run: Callable[[Measurements, GasMeasurements], float], **details: Any
    ) -> Metric:
        return self.metric(label, lambda run: of_run(run, run.gas) if run.gas else None, **details)

    def both_out(self, run: Measurements, span: Phase | None) -> bool:
        """Whether the run's fire and FDS's are out throughout the span, so that a ratio would be one of two drifts."""
        if span is None or run.gas is None or self.truth.gas is None:
            return False
        heats = [gas.heat_release_kw[span.first + 1 : span.last + 1] for gas in (run.gas, self.truth.gas)]
        return bool(np.max(heats, initial=0) <= OUT_SHARE * self.truth.gas.heat_release_kw.max())

    def ratio_metric(self, label: str, amount: str, span: Phase | None = None, **details: Any) -> Metric:
        """The ratio to FDS of one of `amounts`. Give the `span` that it covers, if it is a measure of the fire."""
        true = self.amounts[self.truth][amount]

        def of_run(run: Measurements) -> float | None:
            if self.both_out(run, span):
                return 1.0
            return ratio(self.amounts[run][amount], true) if amount in self.amounts[run] else None

        details = {"note": "" if true else "FDS has none"} | details
        details |= {"note": "both fires are out"} if self.both_out(self.predicted, span) else {}
        return self.metric(label, of_run, suffix="×", **details)
