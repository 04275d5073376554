"""One update of the weights, and the state that goes with them."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import asdict
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from firenet.data import State
from firenet.data.ranges import TrainedRanges
from firenet.errors import FireNetError
from firenet.fields import FieldSet
from firenet.losses import LossSettings
from firenet.losses.balance import Balance
from firenet.losses.normalisation import fit_scaling, is_scaled
from firenet.model import FireNet, save_checkpoint
from firenet.model.checkpoint import Checkpoint
from firenet.training.objective import Objective, Outcome
from firenet.training.optimiser import Optimiser, RunningMean
from firenet.training.ranks import Ranks
from firenet.training.run_folder import Progress, RunFolder
from firenet.training.scene_cache import SceneCache
from firenet.training.schedule import Sample, Schedule
from firenet.training.settings import TrainSettings
from firenet.training.split import Split

FEWEST_WINDOWS = 2

Metrics = dict[str, list[float]]
"""For the curves. A loss term has one value for each window of the update that it served, on any rank."""


class Report(NamedTuple):
    """One window's outcome as plain numbers, which ranks can exchange."""

    terms: dict[str, float]
    ran_away: bool
    one_step_loss: float | None


class ReplayBuffer:
    """The model's own states, handed from one window to a later one. They give deep rollouts without their cost."""

    def __init__(self, saved: Mapping[str, Tensor], positions: range, device: torch.device, fields: FieldSet) -> None:
        """Of a checkpoint's tensors, this rank takes the slots at its own positions."""
        own, self._fields = tuple(f"replay/{position}/" for position in positions), fields
        self.tensors = {
            name: tensor if name.endswith("place") else tensor.to(device)
            for name, tensor in saved.items()
            if name.startswith(own)
        }

    def take(self, sample: Sample) -> State | None:
        """The state to start from, if the window carries on and the last one left a state at its scene and frame."""
        place, gas, faces = (self.tensors.pop(name, None) for name in self._names(sample))
        if sample.window.carries_on and place is not None and place.tolist() == [sample.scene, sample.window.start]:
            return State(gas, faces, self._fields)  # type: ignore[arg-type]
        return None

    def put(self, sample: Sample, state: State) -> None:
        if sample.window.slot is not None:
            place = torch.tensor([sample.scene, 0 if sample.window.kind == "cold" else sample.window.targets[-1]])
            self.tensors |= dict(zip(self._names(sample), (place, state.gas, state.faces), strict=True))

    @staticmethod
    def _names(sample: Sample) -> list[str]:
        return [f"replay/{sample.position}/{sample.window.slot}/{part}" for part in ("place", "gas", "faces")]


class _Reach(torch.autograd.Function):
    """Zero. It makes every weight take part, also where no term reaches it, so that all ranks reduce alike."""

    @staticmethod
    def forward(ctx: Any, *weights: Tensor) -> Tensor:
        return weights[0].new_zeros(())

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, ...]:
        return (None,) * len(ctx.needs_input_grad)


class _WindowLoss(nn.Module):
    """A whole window as one forward pass, which is what DistributedDataParallel expects before each backward."""

    def __init__(self, model: FireNet, settings: LossSettings, balance: Balance) -> None:
        super().__init__()
        self.model, self.settings, self.balance = model, settings, balance

    def forward(
        self, objective: Objective, sample: Sample, carried: State | None, weights: Mapping[str, float]
    ) -> tuple[Tensor, Outcome]:
        outcome = objective(sample, [name for name, weight in weights.items() if weight], carried)
        total = _Reach.apply(*self.parameters())
        return total + self.balance.total(outcome.terms, weights, self.settings) if outcome.terms else total, outcome


@contextmanager
def _seeded(seed: int, device: torch.device) -> Iterator[None]:
    """So that dropout or noise in a network depends on the window alone, and a run still resumes exactly."""
    gpus = [device.index] if device.type == "cuda" else []
    with torch.random.fork_rng(gpus):
        for generator in (torch.default_generator, *(torch.cuda.default_generators[index] for index in gpus)):
            generator.manual_seed(seed + 1)  # the input noise takes `seed` itself
        yield


def windows_per_update(settings: TrainSettings, ranks: int, resumed: Checkpoint | None = None) -> int:
    before = resumed.notes.get("windows_per_update") if resumed else None
    windows = settings.windows_per_update or before or max(FEWEST_WINDOWS, ranks)
    if windows % ranks:
        raise FireNetError(
            f"An update's {windows} windows cannot be shared among {ranks} ranks. Start a number of ranks that "
            "divides it, or a new run with another windows_per_update."
        )
    return windows


class Trainer:
    """A model with its optimiser, its scenes and its progress. It writes nothing until `save`."""

    def __init__(
        self, model: FireNet, settings: TrainSettings, split: Split, ranks: Ranks, resumed: Checkpoint | None
    ) -> None:
        self.settings, self.ranks, self.folder = settings, ranks, RunFolder(settings.output)
        device, saved = settings.torch_device(), resumed.tensors if resumed else {}
        self.model = model.to(device).train()
        self.model.trained_ranges = TrainedRanges.joined([model.trained_ranges, split.ranges])
        self.optimiser = Optimiser(model, settings.optimiser)
        self.optimiser.restore(saved)
        share = windows_per_update(settings, ranks.size, resumed) // ranks.size
        self.positions = range(ranks.own * share, (ranks.own + 1) * share)
        self.replay = ReplayBuffer(saved, self.positions, device, model.fields)
        self.progress = Progress.at_start(settings, split, share * ranks.size)
        if resumed:
            self.progress = self.progress.resumed(resumed)
        self.schedule = Schedule(split, settings, model.fields)
        self.scenes = SceneCache(model, split, settings, self.schedule.rotates)
        if not is_scaled(model) and not resumed and not settings.initial_weights:
            self.scenes.keep(first := self.schedule.scenes_at(0))
            fit_scaling(model, (self.scenes[number].targets for number in first), settings.loss)
        self.mean = RunningMean(model, settings.optimiser.averaged_share, saved)
        self._loss: nn.Module = _WindowLoss(model, settings.loss, self.progress.balance)
        if ranks.size > 1:
            self._loss = DistributedDataParallel(self._loss)

    def objectives(self, samples: Sequence[Sample]) -> list[Objective]:
        """Waits for the samples' scenes, and starts on the scene that the next visit brings."""
        self.scenes.keep(self.schedule.scenes_held(self.progress.update, self.positions))
        return [self.scenes[sample.scene] for sample in samples]

    def update(self, samples: Sequence[Sample], objectives: Sequence[Objective]) -> Metrics:
        """Learn from this rank's windows. An update that is skipped has no metrics."""
        settings, progress, balance = self.settings, self.progress, self.progress.balance
        curriculum = settings.curriculum
        weights = balance.weights(settings.loss, progress.update, curriculum.scaled(settings.loss.ramp_updates))
        outcomes = self.gradient(samples, objectives, weights)
        norm, own_reports = self._read(self.optimiser.clip_gradient(), samples, outcomes)
        reports = [report for own in self.ranks.gather(own_reports) for report in own]
        rate = settings.optimiser.rate_at(progress.update, curriculum.updates)
        progress.update += 1

        if not math.isfinite(norm + sum(sum(report.terms.values()) for report in reports)):
            return self._skip("non-finite")
        if any(report.ran_away for report in reports):
            return self._skip("runaway")
        progress.skipped_in_a_row = 0
        self.optimiser.step(rate)
        self.mean.add(progress.update)
        metrics: Metrics = defaultdict(list, learning_rate=[rate], gradient_norm=[norm])
        metrics["conservation_weight"] = [weights.get("conservation", 0.0)]
        for report in reports:
            balance.record(report.terms, settings.loss)
            if report.one_step_loss is not None and settings.loss.plateau_updates:
                balance.record_one_step(report.one_step_loss)
            for name, value in report.terms.items():
                metrics[f"loss/{name}"].append(value)
        if progress.update % curriculum.scaled(settings.loss.plateau_updates) == 0:
            balance.end_block(progress.update, settings.loss)
        return metrics

    def gradient(
        self, samples: Sequence[Sample], objectives: Sequence[Objective], weights: Mapping[str, float]
    ) -> list[Outcome]:
        self.model.zero_grad()
        outcomes = []
        for objective, sample in zip(objectives, samples, strict=True):
            waits = isinstance(self._loss, DistributedDataParallel) and sample is not samples[-1]
            synchronising = self._loss.no_sync() if waits else nullcontext()  # type: ignore[operator]
            with synchronising, objective.domain.active(), _seeded(sample.seed, objective.domain.device):
                total, outcome = self._loss(objective, sample, self.replay.take(sample), weights)
                (total / len(samples)).backward()
            outcomes.append(outcome)
        for parameter in self.model.parameters():
            if parameter.requires_grad and parameter.grad is None:
                parameter.grad = torch.zeros_like(parameter)
        return outcomes

    def _read(self, norm: Tensor, samples: Sequence[Sample], outcomes: Sequence[Outcome]) -> tuple[float, list[Report]]:
        """The one place where an update waits for the device. States that can be carried on go to the replay buffer."""
        values = [norm]
        for outcome in outcomes:
            one_step = [] if outcome.one_step_loss is None else [outcome.one_step_loss]
            values += [*outcome.terms.values(), outcome.ran_away, outcome.strayed, *one_step]
        numbers = iter(torch.stack([value.detach().float() for value in values]).tolist())
        read_norm, reports = next(numbers), []
        for sample, outcome in zip(samples, outcomes, strict=True):
            terms, ran_away, strayed = {name: next(numbers) for name in outcome.terms}, next(numbers), next(numbers)
            reports.append(Report(terms, bool(ran_away), None if outcome.one_step_loss is None else next(numbers)))
            if not strayed and not ran_away and math.isfinite(sum(terms.values())):
                self.replay.put(sample, outcome.last_state)
        return read_norm, reports

    def _skip(self, why: str) -> Metrics:
        self.progress.skipped[why] += 1
        self.progress.skipped_in_a_row += 1
        if self.progress.skipped_in_a_row >= self.settings.give_up_after:
            raise FireNetError(
                f"The last {self.progress.skipped_in_a_row} updates in {self.folder.path} were all skipped ({why}), so "
                "the model no longer learns. Start again with a lower optimiser.learning_rate."
            )
        return {}

    def save(self) -> None:
        """All ranks must call this together."""
        own = {name: tensor.cpu() for name, tensor in self.replay.tensors.items()}
        tensors = {name: tensor for part in self.ranks.gather(own) for name, tensor in part.items()}
        if self.ranks.leads:
            tensors |= self.optimiser.tensors() | self.mean.tensors()
            save_checkpoint(self.folder.last, self.mean.model, tensors, asdict(self.progress), overwrite=True)
