"""Mistakes on which FDS stops before its first step, although FireNet can read the input."""

import re
from collections import Counter
from collections.abc import Iterator
from difflib import get_close_matches

from firenet.fds.input.burning import prescribed_release
from firenet.fds.input.deck import Deck
from firenet.fds.input.fuels import fuel_name, is_simple_chemistry
from firenet.fds.input.inlet import moves_air
from firenet.fds.input.materials import thickness
from firenet.fds.input.record import InputRecord
from firenet.fds.input.usage import used_records
from firenet.fds.input.vocabulary import FDS_PARAMETERS

_IS_WHOLE = re.compile(r"IJK|IOR|N_PARTICLES(_PER_CELL)?|N_REACTIONS|RND_SEED|[IJKN]_(LOWER|UPPER)(_SKIP)?")
_SWITCHED_GROUPS = ("OBST", "HOLE", "VENT", "INIT")


def causes_to_stop(deck: Deck) -> Iterator[str]:
    """The common ones. FDS checks unused surfaces and materials too."""
    for record, cause in (*_misspelt(deck), *_dangling(deck), *_incomplete(deck), *_contradictory(deck)):
        yield f"FDS will stop at {record.error(cause)}"


def _misspelt(deck: Deck) -> Iterator[tuple[InputRecord, str]]:
    for group, known in FDS_PARAMETERS.items():
        for record in deck[group]:
            for name in sorted(record.values.keys() - known):
                close = get_close_matches(name, known, 1)
                yield (
                    record,
                    f"has {name}, which FDS 6.10 does not take. " + (f"Is it {close[0]}?" if close else "Remove it."),
                )
            for name in sorted(filter(_IS_WHOLE.fullmatch, record.values)):
                if not all(text.lstrip("+-").isdigit() for text in record.texts(name)):
                    yield record, f"has a decimal point or an exponent in {name}. Give whole numbers."


def _dangling(deck: Deck) -> Iterator[tuple[InputRecord, str]]:
    references = [(record, group) for kind in _SWITCHED_GROUPS for record in deck[kind] for group in ("DEVC", "CTRL")]
    references += [(record, "MATL") for record in (*deck["SURF"], *deck["MATL"])]
    for record, group in references:
        for name in set(record.texts(f"{group}_ID")) - deck.named(group).keys() - {"MOISTURE"}:
            yield record, f"names '{name}', and no &{group} has that ID. Add one, or mend the name."


def _incomplete(deck: Deck) -> Iterator[tuple[InputRecord, str]]:
    for surface in deck["SURF"]:
        if "ID" not in surface:
            yield surface, "has no ID. Add one."
        is_sized_by_its_obstruction = surface.flag("HT3D") or surface.flag("VARIABLE_THICKNESS")
        for layer in sorted({layer for layer, _ in surface.subscripts("MATL_ID")}):
            if not (thickness(surface, layer) or is_sized_by_its_obstruction):
                yield surface, f"has no THICKNESS for layer {layer}. Add it."
    for material in deck["MATL"]:
        for name in ("DENSITY", "CONDUCTIVITY", "SPECIFIC_HEAT"):
            if name not in material and f"{name}_RAMP" not in material:
                yield material, f"has no {name}. Add it."
    points = [record for record in used_records(deck) if record.group == "RAMP"]
    counts = Counter(point.text("ID") for point in points)
    for point in points:
        is_driven = point.flag("EXTERNAL_FILE") or "DEVC_ID_DEP" in point or "CTRL_ID_DEP" in point
        if counts[point.text("ID")] == 1 and not is_driven:
            yield point, "has one point. Add a second."


def _contradictory(deck: Deck) -> Iterator[tuple[InputRecord, str]]:
    for surface in deck["SURF"]:
        materials = [deck.named("MATL").get(name) for name in surface.texts("MATL_ID")]
        reacts = any(material and "HEAT_OF_REACTION" in material for material in materials)
        if prescribed_release(deck, surface) and (reacts or surface.number("VEL", 0.0)):
            other = "VEL" if moves_air(surface) else "a material that reacts"
            yield surface, f"has both a prescribed release and {other}. Remove one."
    for record in deck["INIT"]:
        if record.integer("N_PARTICLES", 0) > 0 and record.integer("N_PARTICLES_PER_CELL", 0) > 0:
            yield record, "has both N_PARTICLES and N_PARTICLES_PER_CELL. Remove one."
    fuels = [fuel_name(reaction) for reaction in deck["REAC"]]
    for number, reaction in enumerate(deck["REAC"]):
        if is_simple_chemistry(reaction) and fuels[number] in fuels[:number]:
            yield reaction, f"burns '{fuels[number]}' a second time. Remove one of its reactions."
