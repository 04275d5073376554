"""FDS's dialect of Fortran namelists: records among free commentary."""

import re
from collections.abc import Iterator
from itertools import count

from firenet.fds import limits
from firenet.fds.input.record import FIRST, InputRecord, Subscript

# fmt: off
GROUPS = frozenset({
    "BACK", "BNDF", "CATF", "CLIP", "COMB", "CSVF", "CTRL", "DEVC", "DUMP", "GEOM", "HEAD", "HOLE", "HVAC", "INIT",
    "ISOF", "MATL", "MESH", "MISC", "MOVE", "MULT", "OBST", "PART", "PRES", "PROF", "PROP", "RADF", "RADI", "RAMP",
    "REAC", "SLCF", "SM3D", "SPEC", "SURF", "TABL", "TAIL", "TIME", "TRNX", "TRNY", "TRNZ", "VENT", "WIND", "ZONE",
})
# fmt: on
_BODY_UNREAD = ("TAIL", "GEOM")  # one needs no closing slash, and the other can hold millions of vertices

_START = re.compile(r"^ *+&([A-Z0-9]{4})\b", re.MULTILINE)
_NEARLY_A_START = re.compile(r"^[^\S\n]*+&([A-Za-z0-9]{4})\b", re.MULTILINE)
_STRING = r"""'(?:[^']|'')*+'|"(?:[^"]|"")*+\""""
_BODY = re.compile(rf"""(?:[^'"!/&]++|{_STRING}|![^\n]*+)*+""")
_TOKEN = re.compile(
    rf"""(?:\s++|![^\n]*+)*+(?:
        (?P<name>[A-Za-z]\w*+)\s*+(?:\((?P<subscript>[^()]*+)\))?\s*+=
        | (?P<comma>,)
        | (?:(?P<repeat>\d{{1,9}})\*)?(?!\d++\*)(?P<value>{_STRING}|[^\s,!='"*]++)
        | (?P<nulls>\d{{1,9}})\*
        | (?P<stray>.)
        | \Z
    )""",
    re.VERBOSE | re.ASCII,
)
_SECTION = re.compile(r"([+-]?\d{1,6})?(?:(:)([+-]?\d{1,6})?)?", re.ASCII)


def parse(text: str, file_name: str) -> Iterator[InputRecord]:
    """The records that FDS would read, in order."""
    position, line, counted = 0, 1, 0
    while start := _START.search(text, position):
        position = start.end()
        if start[1] not in GROUPS:
            continue
        line, counted = line + text.count("\n", counted, position), position
        record = InputRecord(start[1], f"{file_name}, line {line}")
        if record.group not in _BODY_UNREAD:
            position = _read_body(record, text, position)
        yield record


def skipped_records(text: str) -> list[int]:
    """The lines that look like records, but that FDS takes for commentary: behind a tab, or in lower case."""
    return [
        number
        for number, line in enumerate(text.split("\n"), 1)
        if (start := _NEARLY_A_START.match(line)) and start[1].upper() in GROUPS - {"TAIL"}
        if not (start[1] in GROUPS and _START.match(line))
    ]


def _read_body(record: InputRecord, text: str, start: int) -> int:
    """Fill in the record's values, and return where it ends."""
    body = _BODY.match(text, start, start + limits.RECORD_CHARACTERS)
    assert body  # the pattern also matches nothing
    if body.end() - start == limits.RECORD_CHARACTERS:
        raise record.error(f"is longer than the limit of {limits.RECORD_CHARACTERS:,} characters. Is its / missing?")
    if text[body.end() : body.end() + 1] != "/":
        raise record.error("never ends. Close its quotes, and end it with /.")
    elements: Iterator[Subscript] = iter(())
    name, after_value = "", False
    for token in _TOKEN.finditer(body[0]):
        if token["name"]:
            name, elements, after_value = token["name"].upper(), _elements(record, token["subscript"]), False
            record.values.setdefault(name, {})
        elif token["comma"]:
            if not after_value:  # an empty place in a list leaves its element alone
                next(elements, None)
            after_value = False
        elif token.lastgroup:
            if token["stray"] or not name:
                raise record.error(f"has a stray {token[token.lastgroup][:40]}. Write parameters as NAME=value.")
            _assign(record, name, elements, token["value"], int(token["repeat"] or token["nulls"] or 1))
            after_value = True
    return body.end()


def _assign(record: InputRecord, name: str, elements: Iterator[Subscript], value: str | None, repeat: int) -> None:
    if repeat + len(record.values[name]) > limits.ARRAY_LENGTH:
        raise record.error(f"has more values for {name} than the limit of {limits.ARRAY_LENGTH:,}. Give fewer.")
    if value and (quote := value[0]) in "'\"":
        value = value[1:-1].replace(2 * quote, quote).replace("\n", "").rstrip(" ")
    for _ in range(repeat):
        element = next(elements, None)
        if element is None:
            raise record.error(f"has more values than {name} has room for. Check its subscript and its values.")
        if value is not None:
            record.values[name][element] = value


def _elements(record: InputRecord, subscript: str | None) -> Iterator[Subscript]:
    """The elements that a list of values fills, the first index running fastest."""
    sections = [_SECTION.fullmatch(part) for part in "".join((subscript or "").split()).split(",")]
    if not all(sections):
        raise record.error(f"has the subscript ({subscript}). Write it like (1), (1:2) or (1,1:2).")
    bounds = [section.groups() for section in sections if section][: len(FIRST)]
    spans = [
        range(int(low or 1), int(high or limits.ARRAY_LENGTH if colon else low or 1) + 1) for low, colon, high in bounds
    ]
    rows, columns = (*spans, range(1, 2))[:2]
    if not any(colon for _, colon, _ in bounds):  # values run on from a single element
        return ((row, columns.start) for row in count(rows.start))
    return ((row, column) for column in (columns if rows else ()) for row in rows)
