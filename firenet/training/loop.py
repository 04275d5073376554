"""The training loop."""

import json
import logging
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from copy import deepcopy
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from firenet.errors import FireNetError
from firenet.files import atomic_path
from firenet.interrupts import stop_requests
from firenet.meters import hardware
from firenet.model import FireNet, load_model, save_checkpoint
from firenet.model.checkpoint import model_of, read_checkpoint
from firenet.training.config import load_settings
from firenet.training.monitor import Monitor
from firenet.training.preparation import first_model, read_every_frame, require_training_memory
from firenet.training.ranks import joined_ranks, on_local_ranks
from firenet.training.run_folder import Progress, RunFolder
from firenet.training.settings import TrainSettings
from firenet.training.split import split_scenes
from firenet.training.trainer import Trainer
from firenet.training.validation import LARGEST_SHARE, Ratios, Validation, summary, validation_interval


class TrainResult(NamedTuple):
    """Where a call of `train` has left its run."""

    settings: TrainSettings
    weights: Path
    """The best by validation rollout, or the last where there was none."""
    finished: bool
    """False if the run was stopped. The same call then continues it."""
    progress: Progress


def _scored(
    model: FireNet, trainer: Trainer, validation: Validation, stop: threading.Event
) -> dict[str, Ratios] | None:
    """Every rank's validation results. None if a stop cut them short."""
    started = time.monotonic()
    parts = trainer.ranks.gather((validation(model, stop.is_set), stop.is_set()))
    if any(stopped for _, stopped in parts):
        return None
    trainer.progress.seconds_validating += time.monotonic() - started
    trainer.progress.validations += 1
    return {scene: found for part, _ in parts for scene, found in part.items()}


def _validate(trainer: Trainer, validation: Validation, monitor: Monitor | None, stop: threading.Event) -> bool:
    """Roll out, and keep the weights if they are the best so far. False if a stop cut it short."""
    progress, folder = trainer.progress, trainer.folder
    if progress.best_score is None and progress.best_update is not None and folder.best.exists():
        best = load_model(folder.best, into=deepcopy(trainer.model))
        if not (results := _scored(best, trainer, validation, stop)):
            return False
        progress.best_score = summary(results)["score"]
    if not (results := _scored(trainer.mean.model, trainer, validation, stop)):
        return False
    score = summary(results)["score"] or 0.0
    if is_best := progress.best_score is None or score <= progress.best_score:
        progress.best_score, progress.best_update = score, progress.update
    if monitor:
        monitor.show_validation(results, is_best)
        if is_best:
            save_checkpoint(folder.best, trainer.mean.model, notes={"update": progress.update}, overwrite=True)
            with atomic_path(folder.validation, overwrite=True) as scratch:
                scratch.write_text(json.dumps(results, indent=2))
    progress.validated = progress.update
    return True


def _validation_is_due(trainer: Trainer, every: int) -> bool:
    progress = trainer.progress
    if not every or progress.validated == progress.update:
        return False
    if progress.update == trainer.settings.curriculum.updates:
        return True
    if progress.update % every:
        return False
    # The interval comes from counting steps. Where measuring a frame takes far longer than a step, the clock decides.
    with_this_one = progress.seconds_validating * (1 + 1 / max(1, progress.validations))
    affordable = with_this_one <= LARGEST_SHARE * progress.seconds or trainer.settings.validate_every is not None
    return trainer.ranks.gather(affordable)[0]


def _run(
    trainer: Trainer, validation: Validation, every: int, monitor: Monitor | None, stop: threading.Event, until: int
) -> None:
    settings, progress, ranks = trainer.settings, trainer.progress, trainer.ranks
    positions, on_gpu = trainer.positions, settings.torch_device().type == "cuda"
    saved = counted = time.monotonic()
    if settings.initial_weights and not progress.update and not progress.initial:
        # They do not compete for the best weights, whose ranges would then claim scenes that they never saw.
        if not (results := _scored(trainer.mean.model, trainer, validation, stop)):
            return
        progress.initial = summary(results)
        if monitor:
            monitor.show_validation(results, is_best=False)
    with closing(trainer.schedule.stream(range(progress.update, until), positions, on_gpu)) as stream:
        while True:
            cut_short = _validation_is_due(trainer, every) and not _validate(trainer, validation, monitor, stop)
            if cut_short or progress.update >= until:
                return
            stops, saves = zip(
                *ranks.gather((stop.is_set(), time.monotonic() - saved > settings.save_every_s)), strict=True
            )
            if any(stops):
                return
            if any(saves):
                trainer.save()
                saved = time.monotonic()

            asked = time.monotonic()
            samples = list(islice(stream, len(positions)))
            objectives = trainer.objectives(samples)
            progress.seconds_waiting += time.monotonic() - asked
            metrics = trainer.update(samples, objectives)
            now = time.monotonic()
            progress.seconds += now - counted
            counted = now
            if monitor:
                monitor.record(metrics)
                monitor.advance()


def train(
    config: TrainSettings | Path | str = "full",
    overrides: Sequence[str] | Mapping[str, Any] = (),
    overwrite: bool = False,
    until: int | None = None,
    model: FireNet | None = None,
    ranks: int = 1,
) -> TrainResult:
    """Train, or continue the run that the output folder holds. `until` stops it after that many updates in all.

    A `model` that is given is trained in place, instead of the one that the settings describe. With several `ranks`,
    as many processes share each update's windows, each with a GPU or with its share of the cores. They import the
    calling script again, so its own work must stand under `if __name__ == "__main__":`.
    """
    settings = load_settings(config, overrides)
    settings.refuse_idle_gpu()
    if ranks != 1:
        if model is not None:
            raise FireNetError("Several ranks cannot train one model in place. Register its network, or use torchrun.")
        return on_local_ranks(ranks, partial(train, settings, (), overwrite, until))
    return _train_as_rank(settings, overwrite, until, model)


def _train_as_rank(settings: TrainSettings, overwrite: bool, until: int | None, model: FireNet | None) -> TrainResult:
    if model is not None:
        if settings.initial_weights:
            raise FireNetError("Both a model and initial_weights are given. Load the weights into it, and unset them.")
        settings = settings.model_copy(update={"model": model.settings})
    settings.chosen_precision()  # like the next lines, this refuses bad input before anything is written
    split, folder, updates = split_scenes(settings), RunFolder(settings.output), settings.curriculum.updates
    if model is None and (overwrite or not folder.last.exists()):
        model = first_model(settings, split.common_fields(settings.extra_fields))
        require_training_memory(settings, model, split.largest)
    with ExitStack() as stack:
        ranks = stack.enter_context(joined_ranks(settings.torch_device()))
        if ranks.leads:
            stack.enter_context(folder.claimed(settings, overwrite))
            for line in split.unseen_differences:
                logging.getLogger("firenet").warning(
                    "warning: the runs differ in what the network cannot see: %s", line
                )
            if overwrite and folder.holds_weights:
                read_every_frame(split)
        ranks.gather(None)  # the others wait until the folder is claimed
        resumed = read_checkpoint(folder.last) if folder.last.exists() and not overwrite else None
        model = model_of(resumed, into=model) if resumed else model
        assert model is not None
        split.require_fields(model.fields.by_name)
        stop = threading.Event()  # so that the run stops between updates
        stack.enter_context(stop_requests(stop.set))
        trainer = Trainer(model, settings, split, ranks, resumed)
        stack.callback(trainer.scenes.close)
        own_scenes = [split.files[path] for path in split.validation[ranks.own :: ranks.size]]
        validation, monitor = Validation(own_scenes, trainer.scenes.domain), None
        if ranks.leads:
            folder.begin(settings, overwrite)
            monitor = stack.enter_context(Monitor(folder.curves, settings.curriculum, trainer.progress))
            where = f"{hardware(settings.torch_device())}, in {settings.chosen_precision()}"
            monitor.say(f"Training on {where}" + f", as one of {ranks.size} ranks" * (ranks.size > 1))
        trainer.save()
        every = validation_interval(settings, split, trainer.progress.windows_per_update, ranks.size)
        try:
            _run(trainer, validation, every, monitor, stop, min(updates, updates if until is None else until))
        except FireNetError:  # a damaged scene, say, is met between updates, so what was learned can be kept
            if ranks.size == 1:
                trainer.save()
            raise
        trainer.save()
        model.load_state_dict(trainer.mean.model.state_dict())
        progress = trainer.progress
        finished = progress.update == updates and (not every or progress.validated == updates)
        if monitor and finished and progress.initial:
            after = summary(json.loads(folder.validation.read_text()))
            monitor.show_fine_tuning(progress.initial, after, bool(split.held_out))
    return TrainResult(settings, folder.last if progress.best_update is None else folder.best, finished, progress)
