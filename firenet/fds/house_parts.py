"""The parts of the house that a designer asks about: its walls, its roof, and the named vents and gauges on it."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np
from jaxtyping import Int

from firenet.fds.input.bounds import all_copies, enclosing, place_of
from firenet.fds.input.deck import Deck
from firenet.fds.input.record import InputRecord
from firenet.scene.scenario import Scenario

SIDES = {-1: "west wall", 1: "east wall", -2: "south wall", 2: "north wall", 3: "roof", -3: "undersides"}
"""By FDS's IOR. North is +y, as in FDS's wind direction."""
_SAME_M = 1e-6


class HousePart(NamedTuple):
    name: str
    kind: Literal["wall", "roof", "vent", "gauge"]
    faces: Int[np.ndarray, " n"]


def house_parts(scenario: Scenario) -> list[HousePart]:
    """The walls, the roof and the undersides share out all its faces. Vents and gauges lie on those."""
    house = np.flatnonzero(scenario.faces.is_house)
    orientation = scenario.faces.orientation[house]
    parts = [
        HousePart(name, "roof" if side == 3 else "wall", house[orientation == side]) for side, name in SIDES.items()
    ]
    return [part for part in (*parts, *_named_parts(scenario, house)) if len(part.faces)]


def _is_gauge(record: InputRecord) -> bool:
    return any(word in record.text("QUANTITY") for word in ("HEAT FLUX", "RADIOMETER"))


def unplaced_names(scenario: Scenario) -> list[str]:
    """Of the named vents and gauges at the house that are none of its parts, since they are on none of its faces."""
    if not (is_house := scenario.faces.is_house).any():
        return []
    deck, placed = Deck(scenario.name, scenario.input_text), {part.name for part in house_parts(scenario)}
    extent, reach = (
        enclosing(scenario.faces.bounds(scenario.grid)[is_house]),
        np.sqrt(scenario.face_areas[is_house].max()),
    )
    names = []
    for record in (*deck["VENT"], *filter(_is_gauge, deck["DEVC"])):
        if "ID" in record and record.text("ID") not in placed and (place := place_of(record)) is not None:
            near = (extent[:, 0] - reach <= place[:, 0]) & (place[:, 1] <= extent[:, 1] + reach)
            names += [record.text("ID")] * bool(near.all() and place[2, 1] > extent[2, 0])
    return names


def _named_parts(scenario: Scenario, house: Int[np.ndarray, " n"]) -> Iterator[HousePart]:
    deck, faces = Deck(scenario.name, scenario.input_text), scenario.faces
    centres, across = faces.centres(scenario.grid)[house], faces.normals[house] != 0
    half = np.sqrt(scenario.face_areas[house])[:, None] / 2
    vents = [record for record in deck["VENT"] if "ID" in record and "XB" in record]
    covered: dict[str, np.ndarray] = {}
    for box, number in zip(*all_copies(deck, vents), strict=True):
        # FDS moves each edge to the nearest node, and upward from a tie.
        low, high = box.T + _SAME_M
        inside = np.where(across, (centres - half <= low) & (high < centres + half), (low < centres) & (centres < high))
        name = vents[number].text("ID")
        covered[name] = covered.get(name, False) | inside.all(axis=1)
    yield from (HousePart(name, "vent", house[on]) for name, on in covered.items())
    for number, record in enumerate(deck["DEVC"], 1):
        if _is_gauge(record) and "XYZ" in record and "IOR" in record:
            offsets = np.abs(centres - record.numbers("XYZ", 3))
            on = (offsets <= half * (1 + across) + _SAME_M).all(axis=1)
            on &= faces.orientation[house] == record.integer("IOR")
            nearest = np.linalg.norm(offsets[on], axis=1).argsort(kind="stable")[:1]
            yield HousePart(record.text("ID", f"DEVC-{number}"), "gauge", house[on][nearest])
