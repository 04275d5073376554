"""The wind and the ambient air, from &WIND records or from an inlet."""

import math

import numpy as np
from jaxtyping import Float

from firenet.fds.input.bounds import Bounds, all_copies, enclosing
from firenet.fds.input.deck import Deck
from firenet.fds.input.inlet import read_inlet
from firenet.fds.input.ramps import named_ramp, scaled
from firenet.fds.input.record import InputRecord
from firenet.physics import KELVIN
from firenet.scene.forcing import Ramp, Wind
from firenet.scene.scenario import WIND_HEIGHT_M

_VON_KARMAN = 0.41
GRAVITY = 9.80665  # m/s²
_PASSAGES_TO_CALM = 5
"""Air that nothing drives stood still after 3.6 and 5.2 passages through the domain, in two FDS runs."""


def read_atmosphere(deck: Deck) -> tuple[Wind, float]:
    """The wind, and the ambient temperature in °C, which an Obukhov length shifts."""
    record, misc = deck.settings("WIND"), deck.settings("MISC")
    ambient_c = misc.number("TMPA", 20.0)
    if ambient_c <= -KELVIN:
        raise misc.error(f"has TMPA={ambient_c:g}, below absolute zero. Give it in °C.")
    speed, bearing = record.number("SPEED", 0.0), record.number("DIRECTION", 270.0)
    profile = named_ramp(deck, record, "RAMP_SPEED_Z")
    if record.number("L", 0.0) and record.flag("STRATIFICATION", True) and misc.flag("STRATIFICATION", True):
        floor_m, top_m = _domain(deck)[2]
        speed, profile, ambient_c = _surface_layer(record, ambient_c, max(top_m, floor_m + WIND_HEIGHT_M))
    if inlet := read_inlet(deck):
        return inlet.wind, ambient_c
    turns = "RAMP_DIRECTION_T" in record or "RAMP_DIRECTION_Z" in record
    over_time = named_ramp(deck, record, "RAMP_SPEED_T")
    if speed <= 0:
        u, v = record.number("U0", 0.0), record.number("V0", 0.0)
        if turns and u != v:
            raise record.error("turns a wind given by unequal U0 and V0, which distorts it. Give SPEED instead.")
        speed = u if turns else math.hypot(u, v)
        bearing = math.degrees(math.atan2(-u, -v)) % 360 if speed else bearing
        over_time = scaled(_coasting(deck), float(over_time(deck.start_s)))
    if record.number("SIGMA_THETA", 0.0) > 0:  # FDS puts its random walk in the place of RAMP_DIRECTION_T
        direction = Ramp.constant(bearing)
    else:
        direction = named_ramp(deck, record, "RAMP_DIRECTION_T", 0.0 if turns else bearing)
    wind = Wind(
        speed=scaled(over_time, speed),
        direction=direction,
        speed_profile=profile,
        direction_profile=named_ramp(deck, record, "RAMP_DIRECTION_Z", 0.0),
    )
    return wind, ambient_c


def is_driven(record: InputRecord) -> bool:
    """Whether &WIND keeps the air moving at the open sides. U0 and V0 only set the first field."""
    return record.number("SPEED", 0.0) > 0 or (record.number("U_STAR", 0.0) > 0 and record.number("L", 0.0) != 0)


def dies_away(deck: Deck) -> bool:
    """Whether the run outlasts a wind that only U0 and V0 give."""
    return (
        not is_driven(deck.settings("WIND")) and _passage_s(deck) < deck.end_s - deck.start_s and not read_inlet(deck)
    )


def _domain(deck: Deck) -> Bounds:
    return enclosing(all_copies(deck, deck["MESH"])[0])


def _passage_s(deck: Deck) -> float:
    """The time in which the first field's air leaves the domain. Until then it keeps most of its speed."""
    speeds = [abs(deck.settings("WIND").number(name, 0.0)) for name in ("U0", "V0")]
    return min((np.ptp(_domain(deck)[axis]) / speeds[axis] for axis in (0, 1) if speeds[axis]), default=math.inf)


def _coasting(deck: Deck) -> Ramp:
    if not dies_away(deck):
        return Ramp.constant(1.0)
    return Ramp(x=tuple(deck.start_s + _passage_s(deck) * passages for passages in (1, _PASSAGES_TO_CALM)), y=(1, 0))


def _surface_layer(record: InputRecord, ambient_c: float, top_m: float) -> tuple[float, Ramp, float]:
    """Monin–Obukhov similarity: the speed at the reference height, its profile, and the ground's temperature."""
    length, ground = record.number("L"), record.number("GROUND_LEVEL", 0.0)
    roughness, reference = record.positive("Z_0", 0.03), record.positive("Z_REF", 10.0)
    momentum, heat = map(float, _log_laws(np.array(reference), roughness, length))
    if min(momentum, heat) <= 0 or top_m - ground <= 2 * roughness:
        raise record.error("gives no wind profile. Z_REF and the domain's top must lie well above Z_0.")
    friction = record.number("U_STAR", _VON_KARMAN * record.number("SPEED", 0.0) / momentum)
    heights = np.geomspace(roughness, top_m - ground, 51)
    shape = (_log_laws(heights, roughness, length)[0] / momentum).clip(min=0)
    reference_c = record.number("TMP_REF") if record.number("TMP_REF", -1.0) >= 0 else ambient_c
    potential = (reference_c + KELVIN) * (1 + 1.2 * GRAVITY * reference / 101325) ** 0.286
    if scale := record.number("THETA_STAR", 0.0):
        surface = potential - scale * heat / _VON_KARMAN
    else:
        surface = potential / (1 + friction**2 * heat / (GRAVITY * _VON_KARMAN**2 * length))
    return friction * momentum / _VON_KARMAN, Ramp(x=tuple(ground + heights), y=tuple(shape)), surface - KELVIN


def _log_laws(
    height: Float[np.ndarray, "..."], roughness: float, length: float
) -> tuple[Float[np.ndarray, "..."], Float[np.ndarray, "..."]]:
    """ln(z/z₀) − ψ for momentum and for heat, with the Businger–Dyer corrections ψ."""
    neutral = np.log(height / roughness)
    if length > 0:
        return neutral + 5 * height / length, neutral + 5 * height / length
    x = (1 - 16 * height / length) ** 0.25
    half_heat = np.log((1 + x**2) / 2)
    return neutral - 2 * np.log((1 + x) / 2) - half_heat + 2 * np.arctan(x) - np.pi / 2, neutral - 2 * half_heat
