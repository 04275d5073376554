"""FDS's dialect of Fortran namelists: records among free commentary."""

import re
from collections.abc import Collection, Iterator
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

_START = re.compile(r"^ {0,71}+&([A-Z0-9]{4})", re.MULTILINE)  # FDS looks no further than column 72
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
_IS_TEXT = re.compile(
    r"(\w+_)?ID[S6]?|RAMP_\w+|\w+_RAMP|CHID|TITLE|FYI|COLOR|QUANTITY|BACKING|GEOMETRY|SHAPE|PROFILE|FUEL|FORMULA|MB|DB"
    r"|SIMULATION_MODE|DRAG_LAW|FUNCTION_TYPE|OTHER_FILES|BULK_DENSITY_FILE"
)
_GEOM_SURFACES = re.compile(rf"\b(SURF_ID[S6]?)\s*+(?:\([^()]*+\))?\s*+=((?:[\s,]*+(?:{_STRING}))++)", re.IGNORECASE)
_SECTION = re.compile(r"([+-]?\d{1,6})?(?:(:)([+-]?\d{1,6})?)?", re.ASCII)


def parse(text: str, file_name: str) -> Iterator[InputRecord]:
    """The records that FDS would read, in order."""
    return (record for record, _ in parse_with_lines(text, file_name))


def parse_with_lines(text: str, file_name: str) -> Iterator[tuple[InputRecord, slice]]:
    """Each record, and the lines that it takes up as a slice of the text."""
    position, line, counted = 0, 1, 0
    while start := _START.search(text, position):
        position = start.end()
        if start[1] not in GROUPS:
            continue
        line, counted = line + text.count("\n", counted, position), position
        record = InputRecord(start[1], f"{file_name}, line {line}")
        if record.group != "TAIL" and (after := text[position : position + 1].strip(" \r\n")):
            raise record.error(f"is followed by {after!r}, on which FDS stops. Put a space after the group's name.")
        if record.group == "GEOM":
            _read_surface_names(record, text, position)
        elif record.group != "TAIL":  # which needs no closing slash
            position = _read_body(record, text, position)
        yield record, slice(start.start(), text.find("\n", position) + 1 or len(text))


def assignments(source: str) -> list[tuple[str, slice]]:
    """In the text of one record: each parameter's name, and where it stands with its values, up to the last of them."""
    start = source.index("&") + len("&OBST")
    body = _BODY.match(source, start)
    assert body  # the pattern also matches nothing
    found: list[tuple[str, slice]] = []
    for token in _TOKEN.finditer(source, start, body.end()):
        if token["name"]:
            found.append((token["name"].upper(), slice(token.start("name"), token.end())))
        elif token["value"] or token["nulls"]:
            found[-1] = found[-1][0], slice(found[-1][1].start, token.end())
    return found


def _read_surface_names(record: InputRecord, text: str, start: int) -> None:
    """All that is read of a &GEOM, which can hold millions of vertices."""
    body = _BODY.match(text, start)
    assert body  # the pattern also matches nothing
    names = [name[1:-1] for _, values in _GEOM_SURFACES.findall(body[0]) for name in re.findall(_STRING, values)]
    record.values["SURF_ID"] = {(number, 1): name for number, name in enumerate(names, 1)}


def skipped_records(text: str, groups: Collection[str] = GROUPS - {"TAIL"}) -> list[int]:
    """The lines that look like records, but that FDS takes for commentary: behind a tab, or in lower case."""
    return [
        number
        for number, line in enumerate(text.split("\n"), 1)
        if (start := _NEARLY_A_START.match(line)) and start[1].upper() in groups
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
        record.quoted.add(name)
    elif value and (not value.isascii() or (_IS_TEXT.fullmatch(name) and not value[0].isdigit())):
        raise record.error(f"has {name}={value[:40]}, on which FDS stops. Put text in straight quotes, like 'this'.")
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
