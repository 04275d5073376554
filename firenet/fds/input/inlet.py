"""Wind that is blown in through a side of the domain."""

import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from firenet.fds.input.bounds import Bounds, all_copies, enclosing, vent_plane
from firenet.fds.input.deck import Deck
from firenet.fds.input.ramps import named_ramp, scaled, surface_ramp
from firenet.fds.input.record import InputRecord
from firenet.fds.input.timers import active_spans
from firenet.fds.input.usage import surface_names
from firenet.scene.forcing import Ramp, Wind
from firenet.scene.scenario import WIND_HEIGHT_M

_WHOLE_SIDE = 0.9
"""The share of a side that vents must cover for their flow to count as the wind."""


class Inlet(NamedTuple):
    wind: Wind
    surfaces: frozenset[str]
    """The IDs of those that blow. Their faces are open, not walls."""


def moves_air(surface: InputRecord) -> bool:
    return any(surface.numbers("VEL_T", 2, 0.0)) or any(surface.number(name, 0.0) for name in ("VEL", "VOLUME_FLOW"))


def read_inlet(deck: Deck) -> Inlet | None:
    """None unless all that moves air blows one and the same wind in through whole upright sides of the domain."""
    moving = {name: surface for name, surface in deck.named("SURF").items() if moves_air(surface)}
    vents = [vent for vent in deck["VENT"] if vent.text("SURF_ID") in moving]
    if not (vents and deck["MESH"]) or deck.settings("WIND").number("SPEED", 0.0) > 0:
        return None
    on_walls = {name for box in deck["OBST"] for name in surface_names(box)}
    if any(name in on_walls or surface.flag("DEFAULT") for name, surface in moving.items()):
        return None
    domain = enclosing(all_copies(deck, deck["MESH"])[0])
    planes, source = all_copies(deck, deck["VENT"], [vent_plane(vent, domain) for vent in deck["VENT"]])
    planes = planes.clip(domain[:, :1], domain[:, 1:])
    covered: dict[tuple[int, int], float] = defaultdict(float)
    winds = set()
    for copy in np.flatnonzero([deck["VENT"][number] in vents for number in source]):
        plane, vent = planes[copy], deck["VENT"][source[copy]]
        sides = [(axis, end) for axis, end in np.ndindex(2, 2) if np.abs(plane[axis] - domain[axis, end]).max() < 1e-4]
        if not sides or _overlaps(plane, planes[:copy], sides[0][0]):  # FDS keeps the earlier of two vents
            return None
        axis, end = sides[0]
        area = _area(plane, axis)
        covered[axis, end] += area / max(_area(domain, axis), 1e-12)
        winds.add(_wind(deck, vent, moving[vent.text("SURF_ID")], domain, axis, 1 - 2 * end, area) if area else None)
    wind = winds.pop()
    if wind is None or winds or min(covered.values()) < _WHOLE_SIDE:
        return None
    return Inlet(wind, frozenset(vent.text("SURF_ID") for vent in vents))


def _area(box: Bounds, axis: int) -> float:
    return float(np.delete(np.ptp(box, axis=1), axis).prod())


def _overlaps(plane: Bounds, others: Bounds, axis: int) -> bool:
    shared = np.minimum(others[..., 1], plane[:, 1]) - np.maximum(others[..., 0], plane[:, 0])
    in_plane = (np.abs(others[:, axis] - plane[axis]) < 1e-4).all(axis=1)
    return bool((in_plane & (np.delete(shared, axis, axis=1) > 1e-4).all(axis=1)).any())


def _wind(
    deck: Deck, vent: InputRecord, surface: InputRecord, domain: Bounds, axis: int, inward: int, area: float
) -> Wind | None:
    """None where the flow is not ambient air that enters horizontally, alike along the whole side."""
    inflow = -(surface.number("VOLUME_FLOW", 0.0) / area or surface.number("VEL", 0.0))
    sideways, upward = surface.numbers("VEL_T", 2, 0.0)
    spans, profile = active_spans(deck, vent), _profile(deck, surface, domain)
    ambient_c = deck.settings("MISC").number("TMPA", 20.0)
    is_air = surface.number("TMP_FRONT", ambient_c) == ambient_c and not {"HRRPUA", "MLRPUA"} & surface.values.keys()
    # FDS gives the sideways part no atmospheric profile, so such a wind would turn with height.
    turns = sideways and surface.text("PROFILE") == "ATMOSPHERIC"
    has_known_speed = inflow > 0 and not ("VOLUME_FLOW" in surface and "PROFILE" in surface)
    if upward or turns or not (has_known_speed and is_air) or spans is None or profile is None:
        return None
    u, v = (inward * inflow, sideways) if axis == 0 else (sideways, inward * inflow)
    return Wind(
        speed=scaled(surface_ramp(deck, surface, "V", spans), math.hypot(u, v)),
        direction=Ramp.constant(math.degrees(math.atan2(-u, -v)) % 360),
        speed_profile=profile,
    )


def _profile(deck: Deck, surface: InputRecord, domain: Bounds) -> Ramp | None:
    kind = surface.text("PROFILE")
    if kind == "ATMOSPHERIC":
        ground = deck.settings("WIND").number("GROUND_LEVEL", 0.0)
        top = max(domain[2, 1], domain[2, 0] + WIND_HEIGHT_M, ground + 1)
        heights = np.geomspace(0.01, top - ground, 100)
        shape = (heights / surface.positive("Z0", 10.0)) ** surface.number("PLE", 0.3)
        return Ramp(x=tuple(ground + heights), y=tuple(shape))
    if kind == "RAMP":
        return named_ramp(deck, surface, "RAMP_V_Z")
    return None if kind else Ramp.constant(1.0)
