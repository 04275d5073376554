"""The records that take part in the physics. Libraries of surfaces and materials hold many that a case never uses."""

from collections import defaultdict

from firenet.fds.input.deck import Deck
from firenet.fds.input.record import InputRecord

_ALWAYS_USED = "MESH TIME MISC WIND RADI COMB PRES CLIP DUMP REAC SPEC MULT OBST HOLE VENT INIT GEOM"
_REFERENCES = {"SURF_ID": "SURF", "SURF_IDS": "SURF", "SURF_ID6": "SURF", "PART_ID": "PART", "MATL_ID": "MATL"}


def used_records(deck: Deck) -> list[InputRecord]:
    """Those that always count, then whatever they name, and so on."""
    points = defaultdict(list)
    for point in deck["RAMP"]:
        points[point.text("ID")].append(point)
    used = [record for group in _ALWAYS_USED.split() for record in deck[group]]
    used += [surface for surface in deck["SURF"] if surface.flag("DEFAULT")]
    seen = set(used)
    for user in used:  # the list grows as it is walked
        for name in user.values if user.group != "DUMP" else ():
            if name in _REFERENCES:
                named = [deck.named(_REFERENCES[name]).get(value) for value in user.texts(name)]
            else:
                named = [point for value in user.texts(name) for point in points[value]] if "RAMP" in name else []
            for record in named:
                if record and record not in seen and not record.flag("MASSLESS"):
                    seen.add(record)
                    used.append(record)
    return used


def surface_names(record: InputRecord) -> set[str]:
    return {name for key, group in _REFERENCES.items() if group == "SURF" for name in record.texts(key)}


def releases_tracers(deck: Deck, record: InputRecord) -> bool:
    """Massless particles only show the flow."""
    particles = deck.named("PART").get(record.text("PART_ID"))
    return particles is not None and particles.flag("MASSLESS")
