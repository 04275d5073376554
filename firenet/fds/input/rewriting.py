"""Changing some records of an input, while all else stays as its author wrote it."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from firenet.errors import FireNetError
from firenet.fds.input.deck import Deck
from firenet.fds.input.namelist import assignments, parse_with_lines
from firenet.fds.input.record import InputRecord

Value = str | float | Sequence[float] | np.ndarray | None
"""None removes the parameter."""


def assignment(name: str, value: Value) -> str:
    if isinstance(value, str):
        if not value.isprintable() or value != value.strip():
            raise FireNetError(f"{value!r} cannot stand in an input file. Give one line, without spaces at its ends.")
        return "{}='{}'".format(name, value.replace("'", "''"))
    if not np.isfinite(numbers := np.ravel(np.asarray(value, float))).all():
        raise FireNetError(f"{name} would be {value}. Give finite numbers.")
    return f"{name}={','.join(f'{round(number, 9) + 0:.12g}' for number in numbers.tolist())}"


class Rewrite:
    """Collects changes to a deck's records, and gives the text that has them."""

    def __init__(self, deck: Deck) -> None:
        self._deck, self._lines, counts = deck, {}, dict[str, int]()
        for record, lines in parse_with_lines(deck.text, str(deck.path)):
            counts[record.group] = counts.get(record.group, -1) + 1
            self._lines[deck[record.group][counts[record.group]]] = lines
        self._sources: dict[InputRecord, str] = {}
        self._added: list[tuple[int, str]] = []

    def set(self, record: InputRecord, values: Mapping[str, Value]) -> None:
        source = self._sources.get(record, self._deck.text[self._lines[record]])
        for name, value in values.items():
            given = assignments(source)
            places, new = [place for own, place in given if own == name], ""
            if value is not None:
                new = assignment(name, value)
            if not places and new:
                start = source.index("&") + len("&OBST")
                source = f"{source[:start]} {new}{',' if given else ''}{source[start:]}"
            for place in reversed(places):
                rest = source[place.stop :]
                keeps = new and place is places[0]
                source = source[: place.start] + (new + rest if keeps else re.sub(r"^[ ,]*", "", rest))
        self._sources[record] = source

    def remove(self, record: InputRecord) -> None:
        self._sources[record] = ""

    def add(self, group: str, values: Mapping[str, Value], first: bool = False) -> None:
        """After the other records of its group, or before them all."""
        places = [self._lines[record] for record in self._deck[group]]
        anchor = (places or [self._lines[self._deck["MESH"][-1]]])[-1].stop
        line = f"&{group} {', '.join(assignment(*given) for given in values.items())} /\n"
        self._added.append((places[0].start if first and places else anchor, line))

    def text(self) -> str:
        old, parts, copied = self._deck.text, [], 0
        changes = [(slice(place, place), line) for place, line in self._added]
        changes += [(self._lines[record], source) for record, source in self._sources.items()]
        for place, new in sorted(changes, key=lambda change: (change[0].start, change[0].stop)):
            parts += [old[copied : place.start], new]
            copied = place.stop
        return "".join([*parts, old[copied:]])
