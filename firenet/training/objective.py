"""One window: roll the model out, and score it against FDS."""

from collections.abc import Callable, Mapping
from functools import cached_property, partial
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from jaxtyping import Bool, Float
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from firenet import physics
from firenet.fields import GAS, GAS_FIELDS, STEP_S
from firenet.model import FireNet, State
from firenet.model.inputs import Forcing
from firenet.training.curriculum import Window
from firenet.training.data import Sample
from firenet.training.hidden_faces import HiddenFaces
from firenet.training.losses import house, regions, totals
from firenet.training.losses.pointwise import PointwiseLoss
from firenet.training.losses.summary import HRR, Summary
from firenet.training.settings import TrainSettings
from firenet.training.truth import Truth

Result = TypeVar("Result")
Terms = dict[str, Float[Tensor, ""]]
FEWEST_AVERAGED_STEPS = 4
"""For the terms on a window's statistics over time."""
_FLUCTUATING = [column for column, field in enumerate(GAS_FIELDS) if field.kind == "change"]


class Outcome(NamedTuple):
    terms: Terms
    ran_away: Bool[Tensor, ""]
    one_step_loss: Float[Tensor, ""] | None
    """The gas term after the first step, where that step began at FDS's own state."""
    last_state: State | None
    """For a relay to carry on. None where the fire has strayed so far that FDS's frames no longer follow from it."""


class Objective:
    def __init__(self, model: FireNet, truth: Truth, settings: TrainSettings) -> None:
        self.model, self.truth, self.domain, self.settings = model, truth, truth.domain, settings
        self.pointwise = PointwiseLoss(model, truth.domain, settings.loss.ground_flux_weight)
        self._hidden_faces = HiddenFaces(model, truth, settings.data.hidden_refresh)

    def __call__(self, sample: Sample, weights: Mapping[str, float], carried: State | None = None) -> Outcome:
        """The terms whose weight is not zero, and always the pointwise ones. `carried` replaces FDS's first state."""
        window = sample.window
        if not self.domain.scenario.sources:  # an error relative to no fire at all would dwarf every other scene's
            weights = {**weights, "conservation": 0.0, "total_heat": 0.0}
        from_truth = window.kind == "short" and carried is None
        state, *targets = self._true_states(sample)
        with torch.no_grad():
            state = self._with_noise(carried or self._hidden_faces.filled(state, window.start), sample)
            state, free_exposure, hottest = self._run_freely(state, window)

        states: list[State] = []
        summaries, pointwise = [], []
        for forcing, target in zip(self._forcing(window), targets, strict=True):
            step: Callable[..., tuple[State, Summary, Terms]] = partial(self._scored_step, window.kind)
            if len(states) < window.steps - 1:  # the last step's values are needed again at once
                step = self._recomputed(step)
            state, summary, step_terms = step(state, forcing, target)
            states.append(state)
            summaries.append(summary)
            pointwise.append(step_terms)
            hottest = hottest.maximum(state.gas.detach()[:, GAS["temperature"]].max())

        ours = Summary.stack(summaries)
        terms = {name: torch.stack([step[name] for step in pointwise]).mean() for name in pointwise[0]}
        last_state: State | None = State(state.gas.detach(), state.faces.detach())
        if window.kind == "cold":
            terms = {"cold": terms["gas"] + terms["faces"]}
        else:
            theirs = Summary.stack([self.truth.summary(*pair) for pair in zip(targets, window.targets, strict=True)])
            terms |= self._window_terms(window, ours, theirs, free_exposure, weights, from_truth)
            if weights["variance"] and window.steps >= FEWEST_AVERAGED_STEPS:
                terms["variance"] = self._variance(states, targets)
            if window.relay is not None and self._has_strayed(ours, theirs):
                last_state = None
        heat_limit = self.settings.runaway_heat * self.truth.peaks.domain_totals[HRR]
        ran_away = (hottest > self.settings.runaway_c) | (ours.heat_release.max() > heat_limit)
        one_step_loss = pointwise[0]["gas"].detach() if from_truth else None
        return Outcome(terms, ran_away, one_step_loss, last_state)

    def _has_strayed(self, ours: Summary, theirs: Summary) -> bool:
        if self.settings.curriculum.relay_tolerance == 1:  # spares a GPU the wait for its answer
            return False
        low, high = torch.stack([ours.heat_release.mean(), theirs.heat_release.mean()]).detach().sort().values
        shortfall = -physics.residual(low, high, self.truth.peaks.domain_totals[HRR])
        return bool(shortfall > self.settings.curriculum.relay_tolerance)

    @cached_property
    def _ambient(self) -> State:
        return self.domain.ambient_state()

    def _true_states(self, sample: Sample) -> list[State]:
        """The window's start, then its targets."""
        if sample.window.kind == "cold":
            return [self._ambient] * (1 + sample.window.steps)
        start, *targets = self.truth.states(sample.frames)
        # FDS's first frame has stray velocities along the walls, which a rollout from an input file starts without.
        at_rest = self.truth.scene.times[sample.window.start] == self.domain.scenario.start_s
        return [self._ambient if at_rest and sample.noise_seed % 2 else start, *targets]

    def _scored_step(self, kind: str, state: State, forcing: Forcing, target: State) -> tuple[State, Summary, Terms]:
        state = self.model(state, forcing, self.domain)
        loss = self.settings.loss
        terms = {} if kind == "long" else self.pointwise(state, target, loss.huber_width, velocities=kind == "short")
        if kind == "short" and loss.rms:
            terms["rms"] = self.pointwise.rms(state, target)
        return state, self.truth.summarise(state), terms

    def _forcing(self, window: Window) -> list[Forcing]:
        if window.relay is not None:
            return self._even_forcing(window, window.free_steps, window.steps)
        return self.domain.forcing.between(self.truth.scene.times[window.targets[0] - 1 : window.targets.stop])

    def _even_forcing(self, window: Window, skipped: int, steps: int) -> list[Forcing]:
        """Steps of exactly 0.5 s, as in any free rollout: FDS's own step lengths would give the frame away."""
        start_s = self.truth.scene.times[window.start] + STEP_S * skipped
        forcing = self.domain.forcing.between(start_s + STEP_S * np.arange(steps + 1))
        return [step._replace(sources=0 * step.sources) for step in forcing] if window.kind == "cold" else forcing

    def _run_freely(self, state: State, window: Window) -> tuple[State, totals.Exposure, Float[Tensor, ""]]:
        """The state after the free steps, the house's exposure during them, and the hottest gas."""
        exposure, hottest = state.gas.new_zeros(2), state.gas.new_zeros(())
        for forcing in self._even_forcing(window, 0, window.free_steps):
            state = self.model(state, forcing, self.domain)
            hottest = hottest.maximum(state.gas[:, GAS["temperature"]].max())
            if window.kind == "long":
                exposure += STEP_S * torch.stack(self.truth.exposure_rates(self.truth.summarise.house_flux(state)))
        return state, totals.Exposure(*exposure), hottest

    def _with_noise(self, state: State, sample: Sample) -> State:
        size = self.settings.curriculum.input_noise
        if not size or sample.window.kind != "short":
            return state
        generator = torch.Generator(self.domain.device).manual_seed(sample.noise_seed)
        noise = size * torch.randn(state.gas.shape, generator=generator, device=self.domain.device)
        noisy = self.model.gas_scaling.shifted(state.gas, noise, self.domain.gas_rest)
        return state._replace(gas=torch.where(self.domain.is_gas, noisy, state.gas))

    def _variance(self, states: list[State], targets: list[State]) -> Float[Tensor, ""]:
        scaling, pool = self.model.gas_scaling, self.domain.levels[0].pool
        centre = self.model.encode_gas(targets[0], self.domain)  # near the mean, so that the squares do not cancel

        def moments(state: State) -> tuple[Tensor, Tensor]:
            offset = (self.model.encode_gas(state, self.domain) - centre) * (scaling.value_size / scaling.change_size)
            return regions.moments(offset[:, _FLUCTUATING], pool)

        ours = (self._recomputed(moments)(state) for state in states)
        return regions.variance(ours, map(moments, targets), pool)

    def _recomputed(self, function: Callable[..., Result]) -> Callable[..., Result]:
        if not self.settings.recompute_steps:
            return function
        return partial(checkpoint, function, use_reentrant=False, preserve_rng_state=False)

    def _window_terms(
        self,
        window: Window,
        ours: Summary,
        theirs: Summary,
        free: totals.Exposure,
        weights: Mapping[str, float],
        from_truth: bool,
    ) -> Terms:
        peaks, areas = self.truth.peaks, self.truth.summarise.house_areas
        # From its own state FDS would repeat itself exactly, so there nothing is forgiven.
        zones = totals.NO_DEAD_ZONES if from_truth else self.truth.dead_zones
        terms = {"conservation": totals.conservation(ours, theirs, peaks, zones)}
        if window.kind == "short":
            terms |= {"overlap": regions.overlap(ours, theirs), "pooled_heat": regions.pooled_heat(ours, theirs)}
            if len(areas):
                terms["exceedance"] = house.exceedance(ours.house_flux, theirs.house_flux, areas)
                if window.steps >= FEWEST_AVERAGED_STEPS:
                    terms["house_power"] = totals.house_power(ours, theirs, areas, peaks)
            return {name: term for name, term in terms.items() if weights[name]}
        terms |= totals.long_gas_terms(ours, theirs, peaks, zones)
        if len(areas):
            steps = self.domain.tensor(np.diff(self.truth.scene.times[window.targets[0] - 1 : window.targets.stop]))
            rates = self.truth.exposure_rates(ours.house_flux)
            exposure = totals.Exposure(
                *(before + (rate * steps).sum() for before, rate in zip(free, rates, strict=True))
            )
            exposures = exposure, self.truth.exposure(window.start, window.targets[-1])
            seconds = STEP_S * (window.free_steps + window.steps)
            terms |= totals.long_house_terms(
                (ours.house_flux, theirs.house_flux), exposures, areas, seconds, peaks, zones
            )
        return {name: term for name, term in terms.items() if weights[name]}
