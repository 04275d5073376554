"""The release that a &SURF prescribes."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from firenet.fds.input.deck import Deck
from firenet.fds.input.fuels import ASSUMED_HEAT_OF_COMBUSTION, read_fuels
from firenet.fds.input.ramps import Span, cut_off, integral, scaled, start_up, surface_ramp
from firenet.fds.input.record import FIRST, InputRecord
from firenet.scene.forcing import Ramp
from firenet.scene.surfaces import BurningLaw

SHORTEST_SUPPLY_S = 200.0
"""The fuel load is an input of the network, so that of an endless curve must not shrink with a short T_END."""
_NEVER_IGNITES_C = 5000.0
_FOR_EVER_S = 1e6


class Release(NamedTuple):
    vapour: str
    heat_of_combustion: float  # kJ/kg
    peak: float  # kg/m²/s
    ramp: Ramp
    """The share of the peak: over the time since ignition, or over the scenario's time for a burner."""
    ignition_c: float | None


def prescribed_release(deck: Deck, surface: InputRecord, spans: Sequence[Span] | None = None) -> Release | None:
    """`spans` are the times at which a burner is on, if it is not always."""
    fuels = read_fuels(deck)
    vapour = surface.text("SPEC_ID") or next(iter(fuels), "FUEL")
    heat = fuels.get(vapour, ASSUMED_HEAT_OF_COMBUSTION)
    peak, quantity = surface.number("HRRPUA", 0.0) / heat or surface.number("MLRPUA", 0.0), "Q"
    if not peak and vapour in fuels:
        peak, quantity = surface.number("MASS_FLUX", 0.0, FIRST), "MF"
    if peak <= 0:
        return None
    ignition_c = surface.number("IGNITION_TEMPERATURE", _NEVER_IGNITES_C)
    if ignition_c < _NEVER_IGNITES_C:
        return Release(vapour, heat, peak, start_up(deck, surface, quantity, 0.0), ignition_c)
    spans = [(deck.start_s, math.inf)] if spans is None else spans
    return Release(vapour, heat, peak, surface_ramp(deck, surface, quantity, spans), None)


def is_burner(deck: Deck, surface: InputRecord | None) -> bool:
    release = prescribed_release(deck, surface) if surface else None
    return release is not None and release.ignition_c is None


def burning_law(surface: InputRecord, release: Release) -> BurningLaw:
    law = _untimed_law(surface, release)
    if release.ignition_c is None or surface.number("BURN_DURATION", _FOR_EVER_S) >= _FOR_EVER_S:
        return law
    # BURN_DURATION counts real seconds, and the curve those of the test, which pass faster under a higher flux.
    end_s = surface.positive("BURN_DURATION") * law.highest_flux / law.reference_flux
    return law.model_copy(update={"curve": cut_off(law.curve, end_s)})


def _untimed_law(surface: InputRecord, release: Release) -> BurningLaw:
    if release.ignition_c is None or "REFERENCE_HEAT_FLUX" not in surface:
        return BurningLaw(curve=scaled(release.ramp, release.peak), ignition_c=release.ignition_c)
    thickness = surface.positive("THICKNESS", 1.0, FIRST)
    return BurningLaw(
        # A wall thicker than the test's sample takes that much longer over the same curve.
        curve=scaled(release.ramp, release.peak, thickness / surface.positive("REFERENCE_THICKNESS", thickness, FIRST)),
        ignition_c=release.ignition_c,
        reference_flux=surface.positive("REFERENCE_HEAT_FLUX", at=FIRST),
        lowest_flux=surface.number("MINIMUM_SCALING_HEAT_FLUX", 0.0),
        highest_flux=surface.number("MAXIMUM_SCALING_HEAT_FLUX", 1500.0),
        smoothing_s=max(surface.number("REFERENCE_HEAT_FLUX_TIME_INTERVAL", 1.0), 1e-3),
    )


def ends_at_unknown_point(deck: Deck, surface: InputRecord) -> bool:
    """Whether BURN_DURATION stops flux-scaled burning at a point of its curve that depends on the fire."""
    release, duration_s = prescribed_release(deck, surface), surface.number("BURN_DURATION", math.inf)
    if release is None or duration_s >= _FOR_EVER_S:
        return False
    law = _untimed_law(surface, release)
    is_over = law.curve.y[-1] <= 0 and law.curve.x[-1] <= duration_s * law.lowest_flux / law.reference_flux
    return law.lowest_flux < law.highest_flux and not is_over


def fuel_load(law: BurningLaw, duration_s: float) -> float:
    """kg/m² under the whole curve. One that never falls to zero gets as much as the run could burn."""
    if law.ignition_c is None:
        return 0.0
    longest = max(duration_s, SHORTEST_SUPPLY_S) * law.highest_flux / law.reference_flux if law.curve.y[-1] > 0 else 0.0
    return integral(law.curve, max(law.curve.x[-1], longest, 0.0))


def has_unknown_reference_flux(surface: InputRecord) -> bool:
    """Unless INERT_Q_REF is set, FDS adds a flame's flux from tables of its own to REFERENCE_HEAT_FLUX."""
    return "REFERENCE_HEAT_FLUX" in surface and not surface.flag("INERT_Q_REF")
