"""&RAMP records, and the ramps that FDS applies where none is named."""

import numpy as np

from firenet.fds.input.deck import Deck
from firenet.fds.input.record import FIRST, InputRecord
from firenet.scene.forcing import Ramp

_INSTANT_S = 1e-3


def named_ramp(deck: Deck, user: InputRecord, parameter: str, default: float = 1.0) -> Ramp:
    """The ramp that a parameter names, or a constant if it is not given."""
    name = user.text(parameter)
    if not name:
        return Ramp.constant(default)
    deck.find("RAMP", name, user)
    x: list[float] = []
    y: list[float] = []
    for point in deck["RAMP"]:
        if point.text("ID") == name:
            x.append(point.number(next((key for key in "XZ" if key in point), "T")))
            y.append(point.number("F"))
            if len(x) > 1 and x[-1] <= x[-2]:
                raise point.error(f"goes from {x[-2]:g} to {x[-1]:g}. List its points in rising order.")
    return Ramp(x=tuple(x), y=tuple(y))


def start_up(deck: Deck, surface: InputRecord, quantity: str, start_s: float) -> Ramp:
    """A surface's RAMP_<quantity>, or else the rise from `start_s` that its TAU_<quantity> sets."""
    if f"RAMP_{quantity}" in surface:
        return named_ramp(deck, surface, f"RAMP_{quantity}")
    tau = surface.number(f"TAU_{quantity}", deck.settings("MISC").number("TAU_DEFAULT", 1.0), FIRST)
    if abs(tau) < _INSTANT_S:
        return Ramp.constant(1.0)
    share = np.linspace(0, 4 if tau > 0 else 1, 21)
    rise = np.tanh(share) if tau > 0 else share**2
    return Ramp(x=tuple(start_s + abs(tau) * share), y=(*rise[:-1], 1.0))


def scaled(ramp: Ramp, factor: float, stretch: float = 1.0) -> Ramp:
    return Ramp(x=tuple(x * stretch for x in ramp.x), y=tuple(y * factor for y in ramp.y))


def cut_off(ramp: Ramp, end: float) -> Ramp:
    """The same until `end`, and zero after it."""
    x = (*(x for x in ramp.x if x < end), end)
    return Ramp(x=(*x, end + _INSTANT_S), y=(*ramp(np.array(x)), 0.0))


def integral(ramp: Ramp, end: float) -> float:
    """Of the ramp's positive values, from zero to `end`."""
    x = np.clip([0.0, *ramp.x, end], 0, end)
    return float(np.trapezoid(ramp(x).clip(min=0), x))
