"""The training loop."""

import json
import logging
import signal
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from copy import deepcopy
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from firenet.errors import FireNetError
from firenet.files import atomic_path
from firenet.model import FireNet, load_model, save_checkpoint
from firenet.model.checkpoint import model_of, read_checkpoint
from firenet.training.config import load_settings
from firenet.training.monitor import Monitor
from firenet.training.preparation import first_model, read_every_frame, require_training_memory
from firenet.training.ranks import joined_ranks
from firenet.training.run_folder import Progress, RunFolder
from firenet.training.settings import TrainSettings
from firenet.training.split import split_scenes
from firenet.training.trainer import Trainer
from firenet.training.validation import Ratios, Validation


class TrainResult(NamedTuple):
    """Where a call of `train` has left its run."""

    settings: TrainSettings
    weights: Path
    """The best by validation rollout, or the last where there was none."""
    finished: bool
    """False if the run was stopped. The same call then continues it."""
    progress: Progress


@contextmanager
def _stop_requests() -> Iterator[threading.Event]:
    """Ctrl-C and SIGTERM set the event, so that the run stops between updates. A second Ctrl-C stops it at once."""
    requested = threading.Event()

    def request(number: int, _frame: object) -> None:
        if requested.is_set() and number == signal.SIGINT:
            raise KeyboardInterrupt
        requested.set()

    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    with ExitStack() as stack:
        for number in numbers:
            stack.callback(signal.signal, number, signal.signal(number, request))
        yield requested


def _scored(
    model: FireNet, trainer: Trainer, validation: Validation, stop: threading.Event
) -> tuple[dict[str, Ratios], float] | None:
    """Every rank's validation results, and their mean score. None if a stop cut them short."""
    parts = trainer.ranks.gather((validation(model, stop.is_set), stop.is_set()))
    if any(stopped for _, stopped in parts):
        return None
    results = {scene: found for part, _ in parts for scene, found in part.items()}
    return results, sum(found["score"] or 0.0 for found in results.values()) / len(results)


def _validate(trainer: Trainer, validation: Validation, monitor: Monitor | None, stop: threading.Event) -> bool:
    """Roll out, and keep the weights if they are the best so far. False if a stop cut it short."""
    progress, folder = trainer.progress, trainer.folder
    if progress.best_score is None and progress.best_update is not None and folder.best.exists():
        if not (scored := _scored(load_model(folder.best, into=deepcopy(trainer.model)), trainer, validation, stop)):
            return False
        progress.best_score = scored[1]
    if not (scored := _scored(trainer.model, trainer, validation, stop)):
        return False
    results, score = scored
    if is_best := progress.best_score is None or score <= progress.best_score:
        progress.best_score, progress.best_update = score, progress.update
    if monitor:
        monitor.show_validation(results, is_best)
        if is_best:
            save_checkpoint(folder.best, trainer.model, notes={"update": progress.update}, overwrite=True)
            with atomic_path(folder.validation, overwrite=True) as scratch:
                scratch.write_text(json.dumps(results, indent=2))
    progress.validated = progress.update
    return True


def _run(trainer: Trainer, validation: Validation, monitor: Monitor | None, stop: threading.Event, until: int) -> None:
    settings, progress, ranks = trainer.settings, trainer.progress, trainer.ranks
    updates, every = (
        settings.curriculum.updates,
        settings.validate_every and settings.curriculum.scaled(settings.validate_every),
    )
    positions, on_gpu = trainer.positions, settings.torch_device().type == "cuda"
    saved = counted = time.monotonic()
    with closing(trainer.schedule.stream(range(progress.update, until), positions, on_gpu)) as stream:
        while True:
            due = (
                every
                and progress.validated < progress.update
                and (progress.update % every == 0 or progress.update == updates)
            )
            if (due and not _validate(trainer, validation, monitor, stop)) or progress.update >= until:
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
) -> TrainResult:
    """Train, or continue the run that the output folder holds. `until` stops it after that many updates in all.

    A `model` that is given is trained in place, instead of the one that the settings describe.
    """
    settings = load_settings(config, overrides)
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
        if (settings.windows_per_update or 0) % ranks.size:
            raise FireNetError(f"windows_per_update cannot be shared among {ranks.size} ranks. Set a multiple of that.")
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
        stop = stack.enter_context(_stop_requests())
        trainer = Trainer(model, settings, split, ranks, resumed)
        stack.callback(trainer.scenes.close)
        own_scenes = [split.files[path] for path in split.validation[ranks.own :: ranks.size]]
        validation, monitor = Validation(own_scenes, trainer.scenes.domain), None
        if ranks.leads:
            folder.begin(settings, overwrite)
            monitor = stack.enter_context(Monitor(folder.curves, settings.curriculum, trainer.progress))
        trainer.save()
        try:
            _run(trainer, validation, monitor, stop, min(updates, updates if until is None else until))
        except FireNetError:  # a damaged scene, say, is met between updates, so what was learned can be kept
            if ranks.size == 1:
                trainer.save()
            raise
        trainer.save()
    progress = trainer.progress
    finished = progress.update == updates and (not settings.validate_every or progress.validated == updates)
    return TrainResult(settings, folder.last if progress.best_update is None else folder.best, finished, progress)
