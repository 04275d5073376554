"""Devices and controls that depend on the time alone, so that it is known beforehand when they switch."""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import NamedTuple

from firenet.fds.input.deck import Deck
from firenet.fds.input.ramps import Span, named_ramp
from firenet.fds.input.record import InputRecord

_PLAIN_TIMER = {"ID", "FYI", "QUANTITY", "XYZ", "XB", "IOR", "SETPOINT", "INITIAL_STATE", "LATCH", "TRIP_DIRECTION"}
_PLAIN_TIMER |= {"OUTPUT", "UNITS", "TIME_AVERAGED", "HIDE_COORDINATES", "ORIENTATION"}
_DEEPEST = 16
"""Of controls that feed controls. It also ends a cycle."""


class _Signal(NamedTuple):
    initial: bool
    flips: list[float]  # s, rising

    def at(self, time_s: float) -> bool:
        return self.initial != bool(bisect_right(self.flips, time_s) % 2)


def is_switched(record: InputRecord) -> bool:
    return "DEVC_ID" in record or "CTRL_ID" in record


def active_spans(deck: Deck, record: InputRecord) -> tuple[Span, ...] | None:
    """When the record's DEVC_ID or CTRL_ID is true: always if it has neither. None if that depends on the fire."""
    if not is_switched(record):
        return ((deck.start_s, math.inf),)
    group = "DEVC" if "DEVC_ID" in record else "CTRL"
    signal = _signal(deck, deck.named(group).get(record.text(f"{group}_ID")), _DEEPEST)
    if signal is None:
        return None
    times = sorted({deck.start_s, *signal.flips, math.inf})
    return tuple((on, off) for on, off in pairwise(times) if signal.at(on))


def _is_clock(device: InputRecord) -> bool:
    plain = device.values.keys() <= _PLAIN_TIMER and device.number("TRIP_DIRECTION", 1.0) > 0
    return device.group == "DEVC" and device.text("QUANTITY") == "TIME" and plain


def _signal(deck: Deck, record: InputRecord | None, depth: int) -> _Signal | None:
    if record is None or not depth:
        return None
    flips = _device_flips(deck, record) if record.group == "DEVC" else _control_flips(deck, record, depth)
    return None if flips is None else _Signal(record.flag("INITIAL_STATE"), flips)


def _device_flips(deck: Deck, device: InputRecord) -> list[float] | None:
    if not _is_clock(device):
        return None
    return [max(device.number("SETPOINT"), deck.start_s)] if "SETPOINT" in device else []


def _control_flips(deck: Deck, control: InputRecord, depth: int) -> list[float] | None:
    kind, latches = control.text("FUNCTION_TYPE"), control.flag("LATCH", True)
    inputs = [deck.named("CTRL").get(name) or deck.named("DEVC").get(name) for name in control.texts("INPUT_ID")]
    signals = [signal for each in inputs if (signal := _signal(deck, each, depth - 1))]
    if not inputs or len(signals) < len(inputs):
        return None
    if kind == "CUSTOM" and inputs[0] and _is_clock(inputs[0]):
        ramp = named_ramp(deck, control, "RAMP_ID")
        segments = pairwise(zip(ramp.x, ramp.y, strict=True))
        zeros = [x + (next_x - x) * y / (y - next_y) for (x, y), (next_x, next_y) in segments if y * next_y < 0]
        return _flips(deck, [*ramp.x, *zeros], lambda time_s: bool(ramp(time_s) > 0))
    if kind == "TIME_DELAY" and latches and len(signals[0].flips) < 2:
        return [flip + control.number("DELAY", 0.0) for flip in signals[0].flips]
    needed, count = control.integer("N", 1), len(signals)
    gates = {"ALL": (count, count), "ANY": (1, count), "AT_LEAST": (needed, count), "ONLY": (needed, needed)}
    if kind not in gates:
        return None
    least, most = gates[kind]
    changes = (flip for signal in signals for flip in signal.flips)
    flips = _flips(deck, changes, lambda time_s: least <= sum(signal.at(time_s) for signal in signals) <= most)
    return flips[:1] if latches else flips


def _flips(deck: Deck, candidates: Iterable[float], is_true: Callable[[float], bool]) -> list[float]:
    """The times at which a condition changes, which it can do only at `candidates`. It counts as false at first."""
    times = sorted({max(time_s, deck.start_s) for time_s in (deck.start_s, *candidates)})
    states = [False, *(is_true((early + late) / 2) for early, late in pairwise([*times, times[-1] + 1]))]
    return [time_s for time_s, (before, after) in zip(times, pairwise(states), strict=True) if before != after]
