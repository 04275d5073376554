"""&RAMP records, and the ramps that FDS applies where none is named."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from firenet.arrays import trapezoid
from firenet.fds.input.deck import Deck
from firenet.fds.input.record import FIRST, InputRecord, Subscript
from firenet.scene.forcing import Ramp

Span = tuple[float, float]
"""When something is switched on, and off again, in s."""

_INSTANT_S = 1e-3
_FRONT_STEP_S, _MOST_FRONTS = 0.25, 400


def named_ramp(deck: Deck, user: InputRecord, parameter: str, default: float = 1.0, at: Subscript = FIRST) -> Ramp:
    """The ramp that a parameter names, or a constant if it is not given."""
    name = user.text(parameter, at=at)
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


def surface_ramp(deck: Deck, surface: InputRecord, quantity: str, spans: Sequence[Span]) -> Ramp:
    """`start_up` over the scenario's time. It begins anew with each span, and is zero between them."""
    duration = surface.positive("BURN_DURATION") if "BURN_DURATION" in surface and quantity in ("Q", "MF") else np.inf
    points: list[tuple[float, float]] = []
    for on, off in (span for span in spans if span[1] > span[0]):
        ramp = start_up(deck, surface, quantity, on)
        if on > deck.start_s:
            # FDS reads a named ramp at the time since the switch, unless the surface is on from the start.
            x = np.add(ramp.x, on if f"RAMP_{quantity}" in surface else 0.0)
            later = [on + _INSTANT_S, *x[x > on + _INSTANT_S]]
            ramp = Ramp(x=(on, *later), y=(0.0, *np.interp(later, x, ramp.y)))
        if (end := min(off, on + duration)) < np.inf:
            ramp = cut_off(ramp, end)
        points += [point for point in zip(ramp.x, ramp.y, strict=True) if not points or point[0] > points[-1][0]]
    return Ramp(x=tuple(x for x, _ in points), y=tuple(y for _, y in points)) if points else Ramp.constant(0.0)


def in_fronts(delays_s: Float[np.ndarray, " n"]) -> Float[np.ndarray, " n"]:
    """Delays that lie close together get their mean, so that a spreading fire needs a bounded number of ramps."""
    step_s = max(_FRONT_STEP_S, np.ptp(delays_s) / _MOST_FRONTS)
    front = ((delays_s - delays_s.min()) / step_s).astype(int)
    return np.bincount(front, delays_s)[front] / np.bincount(front)[front]


def scaled(ramp: Ramp, factor: float, stretch: float = 1.0) -> Ramp:
    return Ramp(x=tuple(x * stretch for x in ramp.x), y=tuple(y * factor for y in ramp.y))


def cut_off(ramp: Ramp, end: float) -> Ramp:
    """The same until `end`, and zero after it."""
    x = (*(x for x in ramp.x if x < end), end)
    return Ramp(x=(*x, end + _INSTANT_S), y=(*ramp(np.array(x)), 0.0))


def integral(ramp: Ramp, end: float) -> float:
    """Of the ramp's positive values, from zero to `end`."""
    x = np.clip([0.0, *ramp.x, end], 0, end)
    return trapezoid(ramp(x).clip(min=0), x)
