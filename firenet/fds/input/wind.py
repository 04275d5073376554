"""The &WIND records."""

import math

import numpy as np
from jaxtyping import Float

from firenet.fds.input.deck import Deck
from firenet.fds.input.ramps import named_ramp, scaled
from firenet.fds.input.record import InputRecord
from firenet.physics import KELVIN
from firenet.scene.forcing import Ramp, Wind

_VON_KARMAN = 0.41
_GRAVITY = 9.80665  # m/s²


def read_atmosphere(deck: Deck, top_m: float) -> tuple[Wind, float]:
    """The wind, and the ambient temperature in °C, which an Obukhov length shifts."""
    record, misc = deck.settings("WIND"), deck.settings("MISC")
    ambient_c = misc.number("TMPA", 20.0)
    if ambient_c <= -KELVIN:
        raise misc.error(f"has TMPA={ambient_c:g}, below absolute zero. Give it in °C.")
    speed, bearing = record.number("SPEED", 0.0), record.number("DIRECTION", 270.0)
    profile = named_ramp(deck, record, "RAMP_SPEED_Z")
    if record.number("L", 0.0):
        speed, profile, ambient_c = _surface_layer(record, ambient_c, top_m)
    turns = "RAMP_DIRECTION_T" in record or "RAMP_DIRECTION_Z" in record
    if speed <= 0:
        u, v = record.number("U0", 0.0), record.number("V0", 0.0)
        if turns and u != v:
            raise record.error("turns a wind given by unequal U0 and V0, which distorts it. Give SPEED instead.")
        speed = u if turns else math.hypot(u, v)
        bearing = math.degrees(math.atan2(-u, -v)) % 360 if speed else bearing
    if record.number("SIGMA_THETA", 0.0) > 0:  # FDS puts its random walk in the place of RAMP_DIRECTION_T
        direction = Ramp.constant(bearing)
    else:
        direction = named_ramp(deck, record, "RAMP_DIRECTION_T", 0.0 if turns else bearing)
    wind = Wind(
        speed=scaled(named_ramp(deck, record, "RAMP_SPEED_T"), speed),
        direction=direction,
        speed_profile=profile,
        direction_profile=named_ramp(deck, record, "RAMP_DIRECTION_Z", 0.0),
    )
    return wind, ambient_c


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
    potential = (record.number("TMP_REF", ambient_c) + KELVIN) * (1 + 1.2 * _GRAVITY * reference / 101325) ** 0.286
    if scale := record.number("THETA_STAR", 0.0):
        surface = potential - scale * heat / _VON_KARMAN
    else:
        surface = potential / (1 + friction**2 * heat / (_GRAVITY * _VON_KARMAN**2 * length))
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
