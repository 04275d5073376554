"""The training loop."""

import json
import signal
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from firenet.errors import FireNetError
from firenet.files import atomic_path
from firenet.model import save_checkpoint
from firenet.training.config import load_settings
from firenet.training.monitor import Monitor
from firenet.training.ranks import joined_ranks
from firenet.training.run_folder import Progress, RunFolder
from firenet.training.settings import TrainSettings
from firenet.training.split import split_scenes
from firenet.training.trainer import Trainer, first_model
from firenet.training.validation import Validation


class TrainResult(NamedTuple):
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


def _validate(trainer: Trainer, validation: Validation, monitor: Monitor | None, stop: threading.Event) -> bool:
    """Roll out, and keep the weights if they are the best so far. False if a stop cut it short."""
    progress, folder = trainer.progress, trainer.folder
    parts = trainer.ranks.gather((validation(trainer.model, stop.is_set), stop.is_set()))
    if any(stopped for _, stopped in parts):
        return False
    results = {scene: found for part, _ in parts for scene, found in part.items()}
    score = sum(found["score"] or 0.0 for found in results.values()) / len(results)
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
    with closing(trainer.windows.stream(range(progress.update, until), positions, on_gpu)) as stream:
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
            figures = trainer.update(samples, objectives)
            now = time.monotonic()
            progress.seconds += now - counted
            counted = now
            if monitor:
                monitor.record(figures)
                monitor.advance()


def train(
    config: TrainSettings | Path | str = "full",
    overrides: Sequence[str] | Mapping[str, Any] = (),
    overwrite: bool = False,
    until: int | None = None,
) -> TrainResult:
    """Train, or continue the run that the output folder holds. `until` stops it after that many updates in all."""
    settings = load_settings(config, overrides)
    settings.chosen_precision()  # like the next lines, this refuses bad input before anything is written
    split, folder, updates = split_scenes(settings), RunFolder(settings.output), settings.curriculum.updates
    if settings.initial_weights and (overwrite or not folder.last.exists()):
        first_model(settings)
    with ExitStack() as stack:
        ranks = stack.enter_context(joined_ranks(settings.torch_device()))
        if (settings.windows_per_update or 0) % ranks.size:
            raise FireNetError(f"windows_per_update cannot be shared among {ranks.size} ranks. Set a multiple of that.")
        if ranks.leads:
            stack.enter_context(folder.claimed(settings, overwrite))
        ranks.gather(None)  # the others wait until the folder is ready
        stop = stack.enter_context(_stop_requests())
        trainer = Trainer(settings, split, ranks)
        stack.callback(trainer.residents.close)
        validation = Validation(split.validation[ranks.own :: ranks.size], trainer.residents.domain)
        monitor = (
            stack.enter_context(Monitor(folder.curves, settings.curriculum, trainer.progress)) if ranks.leads else None
        )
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
