"""A run's folder: its settings, its checkpoints, and the decision between starting and resuming."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import reduce
from pathlib import Path

import filelock
import yaml

from firenet.errors import FireNetError
from firenet.files import atomic_path
from firenet.records import setting_names
from firenet.training.config import load_settings
from firenet.training.losses.balance import Balance
from firenet.training.settings import TrainSettings

FREE_TO_CHANGE = {
    *("backend", "scatter", "device", "precision", "output", "recompute_steps", "save_every_s"),
    *("give_up_after", "data.workers", "data.table_cache"),
    "windows_per_update",  # its default depends on the ranks, so the trainer checks the value in use
}
"""Settings that say how a run is computed, and not what it computes."""


@dataclass
class Progress:
    """All of a run's state but for the weights and the optimiser's moments."""

    update: int = 0
    seconds: float = 0.0
    seconds_waiting: float = 0.0
    """For data."""
    skipped: dict[str, int] = field(default_factory=lambda: {"runaway": 0, "non-finite": 0})
    skipped_in_a_row: int = 0
    windows_per_update: int = 1
    validated: int = 0
    """The update after which the last validation ended."""
    best_score: float | None = None
    best_update: int | None = None
    scenes: list[str] = field(default_factory=list)
    """The names of the training scenes' files, since a folder or a pattern can come to mean others."""
    balance: Balance = field(default_factory=Balance)


class RunFolder:
    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        self.config, self.curves = self.path / "config.yaml", self.path / "curves"
        self.last, self.best = self.path / "last.safetensors", self.path / "best.safetensors"
        self.validation = self.path / "validation.json"

    @contextmanager
    def claimed(self, settings: TrainSettings, overwrite: bool) -> Iterator[None]:
        """Hold the folder for this run, which either continues the one in it or, if told to, replaces it."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock = filelock.FileLock(self.path / ".lock", blocking=False).acquire()
        except filelock.Timeout as error:
            raise FireNetError(
                f"Another process is training in {self.path}. Stop it, or set another output."
            ) from error
        except OSError as error:
            raise FireNetError(f"Cannot write in {self.path}: {error.strerror}. Set another output.") from error
        with lock:
            if overwrite:
                self._clear()
            self._refuse_another_run(settings)
            for scratch in self.path.glob(".*.partial"):  # left by a process that was killed while it wrote
                shutil.rmtree(scratch)
            if not self.config.exists() or self._differences(settings):  # it may be the user's own file
                with atomic_path(self.config, overwrite=True) as scratch:
                    scratch.write_text(yaml.safe_dump(settings.model_dump(mode="json"), sort_keys=False), "utf-8")
            yield

    def _clear(self) -> None:
        for path in (self.last, self.best, self.validation, self.config, *self.curves.glob("events.out.tfevents.*")):
            path.unlink(missing_ok=True)

    def _refuse_another_run(self, settings: TrainSettings) -> None:
        mend = "Set another output, or pass --overwrite to start afresh."
        if not self.last.exists():
            if self.best.exists() or (
                self.config.exists() and not self.curves.exists() and self._differences(settings)
            ):
                raise FireNetError(f"{self.path} holds files of another run. {mend}")
        elif differences := self._differences(settings):
            raise FireNetError(f"{self.path} holds a run with other settings: {', '.join(differences)}. {mend}")

    def _differences(self, settings: TrainSettings) -> list[str]:
        before = load_settings(self.config)
        names = (name for name in setting_names(TrainSettings) if name not in FREE_TO_CHANGE)
        return [n for n in names if reduce(getattr, n.split("."), before) != reduce(getattr, n.split("."), settings)]
