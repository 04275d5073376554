"""A prediction, the FDS run that it should match, and that run's twins, measured alike."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from firenet.errors import FireNetError
from firenet.evaluation.frames import Phase, phases_of, scene_frames
from firenet.evaluation.gas_meter import GasMeasurements
from firenet.evaluation.measurements import Measurements, amounts, measure_frames
from firenet.evaluation.verdicts import Figure
from firenet.fields import STEP_S
from firenet.scene import Scenario, Scene


def _layout(scenario: Scenario) -> dict[str, np.ndarray]:
    grid, faces = scenario.grid, scenario.faces
    return {
        "meshes": np.column_stack([grid.origins, grid.cell_counts, grid.cell_sizes]).round(3),
        "obstructions": grid.gas_octants,
        "wall faces": np.stack([faces.cell, faces.orientation]),
    }


def require_match(scene: Scene, truth: Scene) -> None:
    """Refuse a scene whose corners, faces or frames do not pair up with the truth's."""
    ours, theirs = _layout(scene.scenario), _layout(truth.scenario)
    for part in ours:
        if not np.array_equal(ours[part], theirs[part]):
            raise FireNetError(
                f"{scene.path} cannot be compared with {truth.path}: their {part} differ. "
                "Give a prediction or a twin of the same scenario."
            )
    for run in (scene, truth):
        if len(run) < 2:
            raise FireNetError(f"{run.path} has no step to judge. Give a run of at least two frames.")
    frames = min(len(scene), len(truth))
    apart = np.flatnonzero(np.abs(scene.times[:frames] - truth.times[:frames]) >= STEP_S)
    if apart.size:
        frame = apart[0]
        raise FireNetError(
            f"{scene.path} cannot be compared with {truth.path}: frame {frame} is at {scene.times[frame]:g} s in one "
            f"and {truth.times[frame]:g} s in the other. Give runs that start together and step {STEP_S} s."
        )


def ratio(value: float, true: float) -> float:
    """Nothing where FDS has nothing is agreement; anything else there is infinitely too much."""
    return value / true if true else 1.0 if value == 0 else math.inf


@dataclass(frozen=True, eq=False)
class Comparison:
    scenario: Scenario
    predicted: Measurements
    truth: Measurements
    twins: tuple[Measurements, ...]
    """All cover the same frames."""

    @classmethod
    def of_scenes(
        cls, prediction: Scene, truth: Scene, twins: Sequence[Scene], phase_edges_s: Sequence[float]
    ) -> "Comparison":
        for scene in (prediction, *twins):
            require_match(scene, truth)
        for twin in twins:
            if len(twin) < len(truth):
                raise FireNetError(
                    f"{twin.path} ends at {twin.times[-1]:g} s, before {truth.path} does. Give a twin of full length."
                )
        # The truth's scenario says for all of them which faces are the house, and which have data.
        frames = min(len(prediction), len(truth))
        runs = [
            measure_frames(truth.scenario, scene_frames(scene, frames), phase_edges_s)
            for scene in (prediction, truth, *twins)
        ]
        return cls(truth.scenario, runs[0], runs[1], tuple(runs[2:]))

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

    def figure(self, label: str, of_run: Callable[[Measurements], float | None], **details: Any) -> Figure:
        """The prediction's figure, beside that of each twin that has the data for it."""
        twins = tuple(value for value in map(of_run, self.twins) if value is not None)
        return Figure(label, of_run(self.predicted), twins=twins, **details)

    def gas_figure(
        self, label: str, of_run: Callable[[Measurements, GasMeasurements], float], **details: Any
    ) -> Figure:
        return self.figure(label, lambda run: of_run(run, run.gas) if run.gas else None, **details)

    def ratio_figure(self, label: str, amount: str, **details: Any) -> Figure:
        """The ratio to FDS of one of `amounts`."""
        true = self.amounts[self.truth][amount]

        def of_run(run: Measurements) -> float | None:
            return ratio(self.amounts[run][amount], true) if amount in self.amounts[run] else None

        return self.figure(label, of_run, suffix="×", **({"note": "" if true else "FDS has none"} | details))
