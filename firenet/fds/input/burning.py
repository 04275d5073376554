"""Fuels, and the release that a &SURF prescribes."""

from typing import NamedTuple

from firenet.fds.input.deck import Deck
from firenet.fds.input.ramps import cut_off, integral, scaled, start_up
from firenet.fds.input.record import FIRST, InputRecord
from firenet.scene.forcing import Ramp
from firenet.scene.surfaces import BurningLaw

ASSUMED_HEAT_OF_COMBUSTION = 20_000.0
"""kJ/kg, for a fuel whose &REAC leaves it to FDS's own tables."""
SHORTEST_SUPPLY_S = 200.0
"""The fuel load is an input of the network, so that of an endless curve must not shrink with a short T_END."""
_NEVER_IGNITES_C = 5000.0


class Release(NamedTuple):
    vapour: str
    heat_of_combustion: float  # kJ/kg
    peak: float  # kg/m²/s
    ramp: Ramp
    """The share of the peak: over the time since ignition, or over the scenario's time for a burner."""
    ignition_c: float | None


def read_fuels(deck: Deck) -> dict[str, float]:
    """The heat of combustion, in kJ/kg, of each species that burns."""
    fuels: dict[str, float] = {}
    for reaction in deck["REAC"]:
        heat = reaction.positive("HEAT_OF_COMBUSTION", ASSUMED_HEAT_OF_COMBUSTION)
        fuels.setdefault(reaction.text("FUEL") or reaction.text("ID", "FUEL"), heat)
    return fuels


def prescribed_release(deck: Deck, surface: InputRecord) -> Release | None:
    fuels = read_fuels(deck)
    vapour = surface.text("SPEC_ID") or next(iter(fuels), "FUEL")
    heat = fuels.get(vapour, ASSUMED_HEAT_OF_COMBUSTION)
    peak, quantity = surface.number("HRRPUA", 0.0) / heat or surface.number("MLRPUA", 0.0), "Q"
    if not peak and vapour in fuels:
        peak, quantity = surface.number("MASS_FLUX", 0.0, FIRST), "MF"
    if peak <= 0:
        return None
    ignition_c = surface.number("IGNITION_TEMPERATURE", _NEVER_IGNITES_C)
    ignites = ignition_c < _NEVER_IGNITES_C
    start_s = 0.0 if ignites else deck.start_s
    ramp = start_up(deck, surface, quantity, start_s)
    if "BURN_DURATION" in surface:
        ramp = cut_off(ramp, start_s + surface.positive("BURN_DURATION"))
    return Release(vapour, heat, peak, ramp, ignition_c if ignites else None)


def burning_law(surface: InputRecord, release: Release) -> BurningLaw:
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


def fuel_load(law: BurningLaw, duration_s: float) -> float:
    """kg/m² under the whole curve. One that never falls to zero gets as much as the run could burn."""
    if law.ignition_c is None:
        return 0.0
    longest = max(duration_s, SHORTEST_SUPPLY_S) * law.highest_flux / law.reference_flux if law.curve.y[-1] > 0 else 0.0
    return integral(law.curve, max(law.curve.x[-1], longest, 0.0))


def has_unknown_reference_flux(surface: InputRecord) -> bool:
    """Unless INERT_Q_REF is set, FDS adds a flame's flux from tables of its own to REFERENCE_HEAT_FLUX."""
    return "REFERENCE_HEAT_FLUX" in surface and not surface.flag("INERT_Q_REF")
