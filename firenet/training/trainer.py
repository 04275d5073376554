"""One update of the weights, and the state that goes with them."""

import json
import math
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

import torch
from pydantic import TypeAdapter
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from firenet.errors import FireNetError
from firenet.model import FireNet, State, load_model, save_checkpoint
from firenet.model.coverage import joined
from firenet.model.settings import SIZES
from firenet.model.weights import load_checkpoint, weights_path
from firenet.training.data import Sample, Windows
from firenet.training.losses.balance import Balance
from firenet.training.normalisation import fit_scaling
from firenet.training.objective import Objective, Outcome
from firenet.training.optimiser import Optimiser
from firenet.training.ranks import Ranks
from firenet.training.relays import Relays
from firenet.training.residents import Residents
from firenet.training.run_folder import Progress, RunFolder
from firenet.training.settings import TrainSettings
from firenet.training.split import Split


class Report(NamedTuple):
    """One window's outcome as plain numbers, which ranks can exchange."""

    terms: dict[str, float]
    ran_away: bool
    one_step_loss: float | None


class _WindowLoss(nn.Module):
    """A whole window as one forward pass, which is what DistributedDataParallel expects before each backward."""

    def __init__(self, model: FireNet, settings: TrainSettings) -> None:
        super().__init__()
        self.model, self.settings = model, settings

    def forward(
        self,
        objective: Objective,
        sample: Sample,
        carried: State | None,
        weights: Mapping[str, float],
        balance: Balance,
    ) -> tuple[Tensor, Outcome]:
        outcome = objective(sample, weights, carried)
        # Every weight takes part, also in a window whose terms do not reach it, so that all ranks reduce alike.
        total = 0 * torch.stack([parameter[(0,) * parameter.dim()] for parameter in self.parameters()]).sum()
        return total + balance.total(outcome.terms, weights, self.settings.loss) if outcome.terms else total, outcome


def first_model(settings: TrainSettings) -> FireNet:
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(settings.seed)
        model = FireNet(settings.model)
    if settings.initial_weights:
        if weights_path(settings.initial_weights).resolve().parent == Path(settings.output).resolve():
            raise FireNetError(
                f"The run would replace its own initial_weights in {settings.output}. Set another output."
            )
        given = load_model(settings.initial_weights)
        for size in SIZES:
            theirs, ours = getattr(given.settings, size), getattr(settings.model, size)
            if theirs > ours if size == "face_width" else theirs != ours:
                raise FireNetError(
                    f"{settings.initial_weights} has another shape. Set 'model.{size}={json.dumps(theirs)}'."
                )
        model.face_head.grow_from(given.face_head)
        model.load_state_dict(given.state_dict() | model.face_head.state_dict(prefix="face_head."))
        model.coverage = given.coverage
    return model


class Trainer:
    def __init__(self, settings: TrainSettings, split: Split, ranks: Ranks) -> None:
        """Resumes from the output folder's last checkpoint, if it has one."""
        self.settings, self.ranks, self.folder = settings, ranks, RunFolder(settings.output)
        self.windows = Windows(split, settings)
        resuming = self.folder.last.exists()
        model, tensors, notes = load_checkpoint(self.folder.last) if resuming else (first_model(settings), {}, {})
        self.model = model.to(settings.torch_device())
        self.model.coverage = joined([model.coverage, split.coverage])
        self.optimiser = Optimiser(self.model, settings.optimiser)
        self.optimiser.restore(tensors)
        share = (settings.windows_per_update or ranks.size) // ranks.size
        self.positions = range(ranks.own * share, (ranks.own + 1) * share)
        self.relays = Relays(tensors, self.positions, settings.torch_device())
        names = [path.name for path in split.training]
        self.progress = TypeAdapter(Progress).validate_python(
            notes or {"scenes": names, "windows_per_update": share * ranks.size}
        )
        if self.progress.scenes != names:
            raise FireNetError(f"{self.folder.path} was trained on other scenes. Restore them, or set another output.")
        if (before := self.progress.windows_per_update) != share * ranks.size:
            raise FireNetError(f"{self.folder.path} took {before} windows an update. Set windows_per_update={before}.")
        self.residents = Residents(self.model, split, settings)
        if not resuming and not settings.initial_weights:
            self.residents.keep(scenes := self.windows.scenes_at(0))
            fit_scaling(self.model, (self.residents[n].truth for n in scenes), settings.loss.ground_flux_weight)
        self._loss: nn.Module = _WindowLoss(self.model, settings)
        if ranks.size > 1:
            self._loss = DistributedDataParallel(self._loss)

    def objectives(self, samples: Sequence[Sample]) -> list[Objective]:
        """Waits for the samples' scenes, and starts on the scene that the next visit brings."""
        update, visit = self.progress.update, self.settings.data.updates_per_visit
        self.residents.keep(self.windows.scenes_at(update) + self.windows.scenes_at(update + visit))
        return [self.residents[sample.scene] for sample in samples]

    def update(self, samples: Sequence[Sample], objectives: Sequence[Objective]) -> dict[str, float]:
        """Learn from this rank's windows. Returns figures for the curves; none if the update was skipped."""
        settings, progress, balance = self.settings, self.progress, self.progress.balance
        curriculum = settings.curriculum
        weights = balance.weights(settings.loss, progress.update, curriculum.scaled(settings.loss.ramp_updates))
        reports = [report for own in self.ranks.gather(self._gradient(samples, objectives, weights)) for report in own]
        norm = self.optimiser.clip_gradient()
        rate = settings.optimiser.rate_at(progress.update, curriculum.updates)
        progress.update += 1

        if not math.isfinite(norm + sum(sum(report.terms.values()) for report in reports)):
            return self._skip("non-finite")
        if any(report.ran_away for report in reports):
            return self._skip("runaway")
        progress.skipped_in_a_row = 0
        self.optimiser.step(rate)
        for report in reports:
            balance.record(report.terms, settings.loss)
            if report.one_step_loss is not None:
                balance.record_one_step(report.one_step_loss)
        if progress.update % curriculum.scaled(settings.loss.plateau_updates) == 0:
            balance.end_block(progress.update, settings.loss)
        terms = {f"loss/{name}": value for report in reports for name, value in report.terms.items()}
        return terms | {"learning_rate": rate, "gradient_norm": norm, "conservation_weight": weights["conservation"]}

    def _skip(self, why: str) -> dict[str, float]:
        self.progress.skipped[why] += 1
        self.progress.skipped_in_a_row += 1
        if self.progress.skipped_in_a_row >= self.settings.give_up_after:
            raise FireNetError(
                f"The last {self.progress.skipped_in_a_row} updates in {self.folder.path} were all skipped ({why}), so "
                "the model no longer learns. Start again with a lower optimiser.learning_rate."
            )
        return {}

    def _gradient(
        self, samples: Sequence[Sample], objectives: Sequence[Objective], weights: Mapping[str, float]
    ) -> list[Report]:
        self.model.zero_grad()
        reports = []
        for objective, sample in zip(objectives, samples, strict=True):
            waits = isinstance(self._loss, DistributedDataParallel) and sample is not samples[-1]
            with self._loss.no_sync() if waits else nullcontext(), objective.domain.active():  # type: ignore[operator]
                total, outcome = self._loss(objective, sample, self.relays.take(sample), weights, self.progress.balance)
                (total / len(samples)).backward()
            terms = {name: float(value.detach()) for name, value in outcome.terms.items()}
            one_step = None if outcome.one_step_loss is None else float(outcome.one_step_loss)
            reports.append(Report(terms, bool(outcome.ran_away), one_step))
            if outcome.last_state and not outcome.ran_away and math.isfinite(sum(terms.values())):
                self.relays.hand_on(sample, outcome.last_state)
        return reports

    def save(self) -> None:
        """All ranks must call this together."""
        relays = {name: tensor for part in self.ranks.gather(self.relays.tensors()) for name, tensor in part.items()}
        if self.ranks.leads:
            save_checkpoint(
                self.folder.last, self.model, self.optimiser.tensors() | relays, asdict(self.progress), overwrite=True
            )
