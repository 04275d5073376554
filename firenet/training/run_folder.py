"""A run's folder: its settings, its checkpoints, and the decision between starting and resuming."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from functools import reduce
from pathlib import Path

import filelock
import yaml
from pydantic import TypeAdapter

from firenet.errors import FireNetError
from firenet.files import atomic_path
from firenet.losses.balance import Balance
from firenet.model.checkpoint import Checkpoint
from firenet.records import setting_names
from firenet.training.config import load_settings
from firenet.training.settings import TrainSettings
from firenet.training.split import Split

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
    seconds_validating: float = 0.0
    skipped: dict[str, int] = field(default_factory=lambda: {"runaway": 0, "non-finite": 0})
    skipped_in_a_row: int = 0
    windows_per_update: int = 1
    validated: int = 0
    """The update after which the last validation ended."""
    validations: int = 0
    initial: dict[str, float | None] | None = None
    """The `summary` of the validation of the initial weights, where there are any."""
    best_score: float | None = None
    best_update: int | None = None
    scenes: list[str] = field(default_factory=list)
    """The names of the training scenes' files, since a folder or a pattern can come to mean others."""
    fingerprints: list[list[str]] = field(default_factory=list)
    """The name and the fingerprint of every scene in use, since a file can come to hold another run."""
    loss_terms: list[str] = field(default_factory=list)
    """Those that count, since a process may have registered others."""
    balance: Balance = field(default_factory=Balance)

    @classmethod
    def at_start(cls, settings: TrainSettings, split: Split, windows_per_update: int) -> "Progress":
        return cls(
            windows_per_update=windows_per_update,
            scenes=[path.name for path in split.training],
            fingerprints=[[path.name, file.fingerprint] for path, file in split.files.items()],
            loss_terms=sorted(settings.loss.weights),
        )

    def resumed(self, checkpoint: Checkpoint) -> "Progress":
        """The checkpoint's progress, if it is that of the run which this one starts."""
        folder = checkpoint.path.parent
        # Format 2 has no fingerprints and no list of terms, and scored its best weights on another scale.
        notes = checkpoint.notes | ({"best_score": None} if checkpoint.format_version == 2 else {})
        saved = TypeAdapter(Progress).validate_python(asdict(self) | notes)
        if saved.scenes != self.scenes or len(saved.fingerprints) != len(self.fingerprints):
            raise FireNetError(f"{folder} was trained with other scenes. Restore them, or set another output.")
        if replaced := [now[0] for now, then in zip(self.fingerprints, saved.fingerprints, strict=True) if now != then]:
            raise FireNetError(
                f"{replaced[0]} is not the scene that {folder} was trained with. Restore it, or set another output."
            )
        if saved.loss_terms != self.loss_terms:
            differing = ", ".join(sorted({*saved.loss_terms} ^ {*self.loss_terms}))
            raise FireNetError(f"{folder} was trained with other loss terms ({differing}). Register the same ones.")
        if (before := saved.windows_per_update) != self.windows_per_update:
            raise FireNetError(f"{folder} took {before} windows an update. Set windows_per_update={before}.")
        return saved


class RunFolder:
    """The files of one run."""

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
            if not overwrite:
                self._refuse_another_run(settings)
            yield

    @property
    def holds_weights(self) -> bool:
        return self.last.exists() or self.best.exists()

    def begin(self, settings: TrainSettings, overwrite: bool) -> None:
        """Call this only once the run is known to be able to start, since it removes the one that it replaces."""
        if overwrite:
            for path in (
                self.last,
                self.best,
                self.validation,
                self.config,
                *self.curves.glob("events.out.tfevents.*"),
            ):
                path.unlink(missing_ok=True)
        if not self.config.exists() or self._differences(settings):  # it may be the user's own file
            with atomic_path(self.config, overwrite=True) as scratch:
                scratch.write_text(yaml.safe_dump(settings.model_dump(mode="json"), sort_keys=False), "utf-8")

    def _refuse_another_run(self, settings: TrainSettings) -> None:
        mend = "Set another output, or pass --overwrite to start afresh."
        if not self.last.exists():
            if self.best.exists() or (
                self.config.exists() and not self.curves.exists() and self._differences(settings)
            ):
                raise FireNetError(f"{self.path} holds files of another run. {mend}")
        elif differences := self._differences(settings):
            raise FireNetError(
                f"{self.path} holds a run with other settings: {', '.join(differences)}. To continue it, give "
                f"{self.config} as the config. {mend}"
            )

    def _differences(self, settings: TrainSettings) -> list[str]:
        before = load_settings(self.config)
        names = (name for name in setting_names(TrainSettings) if name not in FREE_TO_CHANGE)
        return [name for name in names if _setting(before, name) != _setting(settings, name)]


def _setting(settings: TrainSettings, name: str) -> object:
    return reduce(lambda group, part: getattr(group, part, None), name.split("."), settings)  # type: ignore[arg-type, return-value]
