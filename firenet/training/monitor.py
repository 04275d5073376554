"""What a run shows of itself: a progress bar, lines for log files, and TensorBoard curves."""

import logging
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Self

from firenet.progress import progress_bar
from firenet.training.curriculum import Curriculum
from firenet.training.run_folder import Progress
from firenet.training.validation import Ratios

CURVE_EVERY = 20  # updates
LINE_EVERY_S = 30.0
SHOWN_RATIOS = {"heat_released_ratio": "heat", "heat_last_20s_ratio": "late heat", "house_dose_ratio": "dose"}
SUMMARY_LABELS = {"score": "score", "dose_factor": "factor by which the dose is off"}


class Monitor:
    """Only the leading rank has one."""

    def __init__(self, curves: Path, curriculum: Curriculum, progress: Progress) -> None:
        from torch.utils.tensorboard import SummaryWriter  # slow to load, and only the leading rank needs it

        self._curriculum, self._progress = curriculum, progress
        self._writer = SummaryWriter(str(curves), purge_step=progress.update + 1, flush_secs=30)
        self._bar = progress_bar(time_left=False)
        self._task = self._bar.add_task("Training", total=curriculum.updates, completed=progress.update)
        self._pending: dict[str, list[float]] = defaultdict(list)
        self._shown_loss, self._last_line = "", time.monotonic()

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.stop()
        self._writer.close()

    def say(self, text: str) -> None:
        self._bar.console.print(text, soft_wrap=True)

    def record(self, metrics: Mapping[str, Sequence[float]]) -> None:
        """A curve's point is the mean of all the values since the last."""
        for name, values in metrics.items():
            self._pending[name] += values

    def advance(self) -> None:
        progress, curriculum = self._progress, self._curriculum
        if progress.update % CURVE_EVERY == 0 or progress.update == curriculum.updates:
            means = {name: sum(values) / len(values) for name, values in self._pending.items()}
            means["share_waiting_for_data"] = progress.seconds_waiting / progress.seconds
            for name, value in (means | {f"skipped/{why}": count for why, count in progress.skipped.items()}).items():
                self._writer.add_scalar(name, value, progress.update)
            if "loss/gas" in means:
                self._shown_loss = f", gas loss {means['loss/gas']:.3g}"
            self._pending.clear()
        stage, left = curriculum.stage_at(progress.update - 1), curriculum.work_left(progress.update)
        time_left = timedelta(seconds=round(progress.seconds * left / (curriculum.work_left() - left)))
        skipped = "".join(f", {count} {why} skipped" for why, count in progress.skipped.items() if count)
        rollouts = f" n={stage.free_steps}" if stage.free_steps else ""
        status = f"K={stage.steps}{rollouts}{self._shown_loss}{skipped}, {time_left} left"
        self._bar.update(self._task, completed=progress.update, description=status)
        if self._bar.disable and time.monotonic() - self._last_line > LINE_EVERY_S:
            self._last_line = time.monotonic()
            self.say(f"update {progress.update}/{curriculum.updates}: {status}")

    def show_validation(self, results: Mapping[str, Ratios], is_best: bool) -> None:
        for path, found in results.items():
            known = {name: value for name, value in found.items() if value is not None}
            for name, value in known.items():
                self._writer.add_scalar(f"validation/{Path(path).stem}/{name}", value, self._progress.update)
            shown = "".join(f", {label} {known[key]:.2f}" for key, label in SHOWN_RATIOS.items() if key in known)
            best = " (best so far)" if is_best else ""
            self.say(f"update {self._progress.update}: {Path(path).stem} scores {known['score']:.3f}{shown}{best}")

    def show_fine_tuning(self, before: Ratios, after: Ratios, held_out: bool) -> None:
        where = "the held-out scenes" if held_out else "the first training scene, since none is held out"
        self.say(f"Before and after fine-tuning, on {where} (lower is better):")
        for key, label in SUMMARY_LABELS.items():
            if (old := before[key]) is not None and (new := after[key]) is not None:
                self.say(f"  {label}: {old:.3f} → {new:.3f}")
                if new > old:
                    logging.getLogger("firenet").warning(
                        "warning: fine-tuning made the %s worse, from %.3f to %.3f. Keep the initial weights, or "
                        "try a lower optimiser.learning_rate, more scenes or a larger curriculum.scale.",
                        *(label, old, new),
                    )
