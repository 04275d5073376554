"""One window: roll the model out, and score it against FDS."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Bool, Float
from torch import Tensor

from firenet import physics
from firenet.data import Forcing, State
from firenet.errors import FireNetError
from firenet.fields import STEP_S
from firenet.losses import LOSS_TERMS, LossContext, LossTerm, Trajectory
from firenet.losses.summary import HRR, Summary
from firenet.losses.targets import Targets
from firenet.model import FireNet, run_freely, unroll
from firenet.model.graphs import GraphedStep, GraphPool
from firenet.training.curriculum import Window
from firenet.training.hidden_faces import HiddenFaces
from firenet.training.schedule import Sample
from firenet.training.settings import TrainSettings

Terms = dict[str, Float[Tensor, ""]]
PLATEAU_TERM = "gas"
"""Its value after one step tells when training has levelled off, so it is computed whatever its weight."""


class Outcome(NamedTuple):
    """Of one window."""

    terms: Terms
    ran_away: Bool[Tensor, ""]
    one_step_loss: Float[Tensor, ""] | None
    """The gas term after the first step, where that step began at FDS's own state."""
    last_state: State
    """For a later window to carry on."""
    strayed: Bool[Tensor, ""]
    """Whether its fire has strayed so far that FDS's frames no longer fit it."""


def _values(terms: Iterable[LossTerm], predicted: object, true: object, context: LossContext) -> Terms:
    values = {term.name: value for term in terms if (value := term.loss(predicted, true, context)) is not None}
    for name, value in values.items():
        if not isinstance(value, Tensor) or value.dim():
            raise FireNetError(f"The loss term {name!r} did not give one number. Return a tensor such as error.mean().")
    return values


class Objective:
    """Scores a model on windows of one scene."""

    def __init__(
        self, model: FireNet, targets: Targets, settings: TrainSettings, pool: GraphPool | None = None
    ) -> None:
        """With a `pool`, steps are replayed as CUDA graphs where they can be."""
        self.model, self.targets, self.domain, self.settings = model, targets, targets.domain, settings
        self._hidden_faces = HiddenFaces(model, targets, settings.data.hidden_refresh)
        self._pool = pool

    def __call__(self, sample: Sample, names: Iterable[str], carried: State | None = None) -> Outcome:
        """Those of the named terms that serve the window. `carried` replaces FDS's first state."""
        window, recompute = sample.window, self.settings.recompute_steps
        terms = [
            term for name in dict.fromkeys([PLATEAU_TERM, *names]) if window.kind in (term := LOSS_TERMS[name]).windows
        ]
        from_truth, seconds = window.kind == "short" and carried is None, STEP_S * (window.free_steps + window.steps)
        context = LossContext(self.model, self.targets, self.settings.loss, window.kind, from_truth, seconds, recompute)
        start, *true_states = self._true_states(sample)
        with torch.no_grad():
            start = self._with_noise(carried or self._hidden_faces.filled(start, window.start), sample)
        start, free_exposure, hottest = self._run_free_steps(start, window)

        def score(state: State, true: State) -> tuple[Summary, Terms]:
            return self.targets.summarise(state), _values((t for t in terms if t.over == "step"), state, true, context)

        # Each step is scored before the next is taken, so that the backward pass holds one state's gradient at a time.
        states, summaries, by_step = [], [], defaultdict(list)
        graphed = self._graphed if self._graphed and self._graphed.is_current() else None
        steps = unroll(graphed or self.model, start, self._forcing(window), self.domain, recompute and not graphed)
        for state, true in zip(steps, true_states, strict=True):
            summary, values = (score if true is true_states[-1] else context.recomputed(score))(state, true)
            states.append(state)
            summaries.append(summary)
            for name, value in values.items():
                by_step[name].append(value)
            hottest = hottest.maximum(state["temperature"].detach().max())

        found = {name: torch.stack(values).mean() for name, values in by_step.items()}
        ours, last_state = Trajectory(states, Summary.stack(summaries)), states[-1].detach()
        over_window, strayed = (
            [term for term in terms if term.over == "window"],
            hottest.new_zeros((), dtype=torch.bool),
        )
        if over_window or window.kind == "short":
            theirs = Trajectory(true_states, self._true_summary(window, true_states))
            if window.kind == "long":
                ours = ours._replace(exposure=free_exposure + self._exposure(window, ours.summary))
                theirs = theirs._replace(exposure=self.targets.exposure(window.start, window.targets[-1]))
            found |= _values(over_window, ours, theirs, context)
            if window.kind != "cold" and window.slot is not None:
                strayed = self._has_strayed(ours, theirs)
        heat_limit = self.settings.runaway_heat * self.targets.peaks.domain_totals[HRR]
        ran_away = (hottest > self.settings.runaway_c) | (ours.summary.heat_release.max() > heat_limit)
        one_step_loss = by_step[PLATEAU_TERM][0].detach() if from_truth else None
        return Outcome(found, ran_away, one_step_loss, last_state, strayed)

    @cached_property
    def _ambient(self) -> State:
        return self.domain.ambient_state(self.model.fields)

    @cached_property
    def _graphed(self) -> GraphedStep | None:
        if not self._pool:
            return None
        return GraphedStep.of(self.model, self._ambient, self.domain.forcing.steps(1)[0], self.domain, self._pool)

    def _true_states(self, sample: Sample) -> list[State]:
        """The window's start, then its targets."""
        if sample.window.kind == "cold":
            return [replace(self._ambient) for _ in range(1 + sample.window.steps)]
        start, *later = (frame.state(self.domain, self.model.fields) for frame in sample.frames)
        # FDS's first frame has stray velocities along the walls, which a rollout from an input file starts without.
        at_start = self.targets.scene.times[sample.window.start] == self.domain.scenario.start_s
        return [self._ambient if at_start and sample.seed % 2 else start, *later]

    def _true_summary(self, window: Window, states: Sequence[State]) -> Summary:
        if window.kind == "cold":
            return Summary.stack([self.targets.summarise(states[0])] * len(states))
        return Summary.stack([self.targets.summary(*pair) for pair in zip(states, window.targets, strict=True)])

    def _with_noise(self, state: State, sample: Sample) -> State:
        size = self.settings.curriculum.input_noise
        if not size or sample.window.kind != "short":
            return state
        generator = torch.Generator(self.domain.device).manual_seed(sample.seed)
        noise = size * torch.randn(state.gas.shape, generator=generator, device=self.domain.device)
        noisy = self.model.gas_scaling.shifted(state.gas, noise, self.domain.ambient(state.fields).gas)
        return replace(state, gas=torch.where(self.domain.is_gas, noisy, state.gas))

    def _run_free_steps(self, state: State, window: Window) -> tuple[State, Float[Tensor, " 2"], Float[Tensor, ""]]:
        """The state after the steps without gradient, the house's exposure during them, and the hottest gas."""
        exposure, hottest, summarise = state.gas.new_zeros(2), state.gas.new_zeros(()), self.targets.summarise
        forcing = self._even_steps(window, window.free_steps) if window.free_steps else []
        for state in run_freely(self.model, state, forcing, self.domain):  # noqa: B020 (the last one is wanted)
            hottest = hottest.maximum(state["temperature"].max())
            exposure += STEP_S * summarise.exposure_rates(summarise.house_flux(state))
        return state, exposure, hottest

    def _time(self, frame: int) -> float:
        return float(self.targets.scene.times[frame])

    def _target_times(self, window: Window) -> Float[np.ndarray, " frame"]:
        return self.targets.scene.times[window.targets[0] - 1 : window.targets.stop]

    def _forcing(self, window: Window) -> list[Forcing]:
        """A rollout that is carried on steps exactly 0.5 s: FDS's own step lengths would give the frame away."""
        if window.slot is None:
            return self.domain.forcing.between(self._target_times(window))
        return self._even_steps(window, window.steps, window.free_steps)

    def _even_steps(self, window: Window, count: int, after: int = 0) -> list[Forcing]:
        forcing = self.domain.forcing.steps(count, self._time(window.start) + STEP_S * after)
        return [step._replace(sources=0 * step.sources) for step in forcing] if window.kind == "cold" else forcing

    def _exposure(self, window: Window, summary: Summary) -> Float[Tensor, " 2"]:
        steps = self.domain.tensor(np.diff(self._target_times(window)))
        return steps @ self.targets.summarise.exposure_rates(summary.house_flux)

    def _has_strayed(self, ours: Trajectory, theirs: Trajectory) -> Bool[Tensor, ""]:
        low, high = torch.stack([run.summary.heat_release.mean() for run in (ours, theirs)]).detach().aminmax()
        apart = -physics.residual(low, high, self.targets.peaks.domain_totals[HRR])
        return apart > self.settings.curriculum.pushforward_tolerance
