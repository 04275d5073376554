"""Which frames of each file make up the scene. Files are matched by time, never by position."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Bool, Float, Int

from firenet.errors import FireNetError
from firenet.fds.output.binary import FrameFile
from firenet.fields import STEP_S

SAME_INSTANT_S = 0.01
_LATENESS_S = 0.1
"""How long after its due time FDS may write a frame without that saying anything about the interval."""


@dataclass(frozen=True, eq=False)
class Timeline:
    """The scene's times, and where each file holds them."""

    times: Float[np.ndarray, " frame"]
    frames: dict[FrameFile, Int[np.ndarray, " frame"]]
    """The frame of each file at each time."""
    notes: list[str]


def _slots(times: Float[np.ndarray, " frame"], start_s: float) -> Int[np.ndarray, " frame"]:
    """The multiple of the model's step that each frame is at or just past."""
    return np.floor((times - start_s) / STEP_S + 1e-3).astype(int)


def superseded(times: Float[np.ndarray, " frame"], start_s: float) -> Bool[np.ndarray, " frame"]:
    """The frames that a restart wrote again. A frame can be a little earlier than the one that replaces it."""
    steps = np.diff(times)
    slack = np.median(steps[steps > 0]) / 4 if (steps > 0).any() else 0.0
    earliest_after = np.minimum.accumulate(times[:0:-1])[::-1]
    again = (earliest_after <= times[:-1] + slack) & (_slots(earliest_after, start_s) <= _slots(times[:-1], start_s))
    return np.append(again, False)[: len(times)]


def _current(file: FrameFile, start_s: float) -> Int[np.ndarray, " frame"]:
    return np.flatnonzero(~superseded(file.times, start_s))


def _schedule(file: FrameFile, start_s: float) -> tuple[Int[np.ndarray, " slot"], Int[np.ndarray, " slot"]]:
    """The slots that a file fills, and its first frame in each."""
    kept = _current(file, start_s)
    slots, first = np.unique(_slots(file.times[kept], start_s), return_index=True)
    return slots, kept[first]


def too_long_interval_s(file: FrameFile, start_s: float) -> float | None:
    """The mean time between a file's frames, if that is more than the model's step."""
    times = file.times[_schedule(file, start_s)[1]]
    if len(times) < 2 or np.ptp(times) - _LATENESS_S <= 1.1 * STEP_S * (len(times) - 1):
        return None
    return float(np.ptp(times) / (len(times) - 1))


def written_apart(
    frames_s: Float[np.ndarray, " frame"],
    frame_interval_s: float | None,
    rows_s: Float[np.ndarray, " row"],
    row_interval_s: float | None,
    start_s: float,
) -> bool:
    """Whether frames and the rows of a table are from runs with other time steps, as even twins have.

    FDS writes each output at the first time step after it is due. So no other output of the same run can lie
    between the time at which one was due and the time at which it was written.
    """
    decimals = np.array([rows_s.round(places) != rows_s for places in range(8)]).sum(axis=0)
    rounding = 0.5 * 10.0**-decimals + 1e-6 * np.abs(rows_s)  # a spreadsheet may have rounded the table's times
    frames, rows = (frames_s, 1e-5 + 1e-6 * np.abs(frames_s)), (rows_s, rounding)
    conflicts = 0
    for (times, error), interval, (others, other_error) in (
        (frames, frame_interval_s, rows),
        (rows, row_interval_s, frames),
    ):
        if interval is not None:
            due = start_s + interval * np.floor((times + error - start_s) / interval)
            # The last is due at T_END, and a row that has fallen behind its schedule follows the one before at once.
            due, written = np.maximum(due[1:-1], (times + error)[:-2]), (times - error)[1:-1]
            latest = (np.searchsorted(others, written) - 1).clip(min=0)
            conflicts += int(
                (((others - other_error)[latest] > due) & ((others + other_error)[latest] < written)).sum()
            )
    return conflicts >= max(2, min(len(frames_s), len(rows_s)) / 5)  # a restart may explain a few


def common_timeline(files: Sequence[FrameFile], start_s: float, end_s: float) -> Timeline:
    """The frames that every file has, at the times of the first one that was written least often."""
    alike = {id(file.times): file for file in reversed(files)}  # nearly all of a run's files share their times
    timeline = _common_timeline([file for file in files if alike[id(file.times)] is file], start_s, end_s)
    return replace(timeline, frames={file: timeline.frames[alike[id(file.times)]] for file in files})


def _common_timeline(files: Sequence[FrameFile], start_s: float, end_s: float) -> Timeline:
    schedules = {file: _schedule(file, start_s) for file in files}
    for file, (slots, _) in schedules.items():
        if not len(slots):
            raise file.damaged("it has no complete frame")
    last = min(slots[-1] for slots, _ in schedules.values())
    wanted = np.unique(np.concatenate([slots[slots <= last] for slots, _ in schedules.values()]))
    frames = {}
    for file, (slots, indices) in schedules.items():
        if len(missing := np.setdiff1d(wanted, slots)):
            raise file.damaged(f"it has no frame at {start_s + STEP_S * missing[0]:g} s, where other files have one")
        frames[file] = indices[: len(wanted)]
    reference = min(files, key=lambda file: round(len(_current(file, start_s)) / len(schedules[file][0])))
    times = reference.times[frames[reference]]
    frames = {file: _nearest(file, own, times, start_s) for file, own in frames.items()}
    count = min(_matching_frames(file, file.times[frames[file]], reference, times) for file in files)
    notes = _notes(files, times[:count], start_s, end_s)
    return Timeline(times[:count], {file: indices[:count] for file, indices in frames.items()}, notes)


def _nearest(
    file: FrameFile, first: Int[np.ndarray, " frame"], times: Float[np.ndarray, " frame"], start_s: float
) -> Int[np.ndarray, " frame"]:
    """A file that was written more often may meet `times` with a later frame than its `first` in each slot."""
    kept = _current(file, start_s)
    nearest = kept[np.interp(times, file.times[kept], np.arange(len(kept))).round().astype(int)]
    return np.where(np.abs(file.times[nearest] - times) <= SAME_INSTANT_S, nearest, first)


def _matching_frames(
    file: FrameFile, times: Float[np.ndarray, " frame"], reference: FrameFile, wanted: Float[np.ndarray, " frame"]
) -> int:
    """All of them, or all but the last, which an unstable run writes off schedule to some files."""
    apart = np.flatnonzero(np.abs(times - wanted) > SAME_INSTANT_S)
    # Where a time step ends just when a frame is due, rounding can make one output wait for the next step.
    early, late = np.minimum(times, wanted)[apart], np.maximum(times, wanted)[apart]
    on_the_dot = np.abs((early - wanted[0] + STEP_S / 2) % STEP_S - STEP_S / 2) < 1e-4
    if len(apart) < len(times) / 3:
        apart = apart[~(on_the_dot & (late - early < _LATENESS_S + 1e-4))]
    if not len(apart):
        return len(times)
    if apart[0] == len(times) - 1 > 0:
        return len(times) - 1
    raise FireNetError(
        f"{file.path} has a frame at {times[apart[0]]:.3f} s where {reference.path.name} has one at "
        f"{wanted[apart[0]]:.3f} s. Set DT_SL3D={STEP_S} and DT_BNDF={STEP_S} on &DUMP, and run FDS again."
    )


def _notes(files: Sequence[FrameFile], times: Float[np.ndarray, " frame"], start_s: float, end_s: float) -> list[str]:
    kept = f"{len(times)} frames were kept, from {times[0]:g} to {times[-1]:g} s"
    notes = []
    if replaced := max(int(superseded(file.times, start_s).sum()) for file in files):
        notes.append(f"The run was restarted, and the later pass replaces up to {replaced} frames of a file: {kept}.")
    if np.diff(_slots(np.array([times[-1], end_s]), start_s))[0] > 0:
        notes.append(f"The run stops before its T_END of {end_s:g} s. Of those complete in every file, {kept}.")
    if times[0] >= start_s + STEP_S:
        notes.append(f"The output starts at {times[0]:g} s, so fuel and dose leave out what happened before.")
    if gaps := int((np.diff(_slots(times, start_s)) > 1).sum()):
        notes.append(f"FDS skipped frames in {gaps} places. The longest step is {np.diff(times).max():.3g} s.")
    return notes
