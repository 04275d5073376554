"""FDS's `_hrr.csv`, as FDS wrote it or as a spreadsheet saved it again."""

import csv
import re
from pathlib import Path

import numpy as np
from jaxtyping import Float

from firenet.errors import FireNetError
from firenet.fds.output.timeline import SAME_INSTANT_S, superseded
from firenet.fds.text import read_text

_HEADING = re.compile(r'(?:^[ "]*Time[ "]*([,;\t]))|(?:([,;\t])[ "]*Time[ "]*(?:[,;\t]|$))')
"""The row of names. The group that matches is its delimiter, which is a semicolon under DECIMAL_SPECIFIER='COMMA'."""
_FDS_COLUMN = re.compile(r"Time|HRR|HRR_OX|Q_(RADI|CONV|COND|DIFF|PRES|PART|ENTH|TOTAL)|MLR_.+|ZONE_\d+")
_NUMBER = re.compile(r" *[-+]?[\d.,]+([eE][-+]?\d+)? *")


def _is_cut_short(rows: list[str]) -> bool:
    """Whether a kill left the last row unfinished. FDS's rows have one length; a spreadsheet's do not."""
    return len(set(map(len, rows[:-1]))) == 1 and len(rows[-1]) < len(rows[0])


def _columns(text: str) -> dict[str, Float[np.ndarray, " row"]]:
    """Only FDS's own. Raises a ValueError that says what is wrong."""
    lines = [line for line in text.replace("\xa0", " ").split("\n") if line.strip(' ,;\t"')]
    heading = next(
        ((number, found[1] or found[2]) for number, line in enumerate(lines) if (found := _HEADING.search(line))), None
    )
    if heading is None or "\0" in text:
        raise ValueError("it is not text with a row of names that has Time and HRR")
    lines = lines[heading[0] :]
    if not text.endswith("\n") and _is_cut_short(lines[1:]):
        lines.pop()
    names, *rows = csv.reader(lines, delimiter=heading[1], skipinitialspace=True)
    columns: dict[str, np.ndarray] = {}
    for place, name in enumerate(map(str.strip, names)):
        if _FDS_COLUMN.fullmatch(name) and name not in columns:
            columns[name] = np.array([_number(row, place, name) for row in rows])
    if "HRR" not in columns or not rows:
        raise ValueError("it has no values under the names Time and HRR")
    # A remark beside one row does no harm. A further number there may be a separator that shifts the columns.
    if len({any(_NUMBER.fullmatch(cell) for cell in row[len(names) :]) for row in rows}) > 1:
        raise ValueError("some rows hold more numbers than others")
    steps = np.diff(columns["Time"])
    if (steps <= 0).sum() > max(2, len(steps) / 10):  # each restart may go back once
        raise ValueError("its times do not rise, as if they had been sorted or rounded")
    return columns


def _number(row: list[str], place: int, name: str) -> float:
    text = row[place].strip() if place < len(row) else ""
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        value = np.nan
    if not abs(value) < 1e30:
        raise ValueError(f"{name} is {text[:30]!r} in the row that starts with {row[0].strip()[:30]!r}")
    return value


def read_totals(path: Path, start_s: float, last_s: float) -> dict[str, Float[np.ndarray, " row"]]:
    """The columns by name, up to the time `last_s`."""
    try:
        columns = _columns(read_text(path, "FDS writes it beside the .smv file: copy the whole run."))
    except (ValueError, csv.Error) as error:
        raise FireNetError(
            f"{path} is not a table of finite numbers over time: {error}. Copy it again from the run, as FDS wrote it."
        ) from error
    times = columns["Time"]
    kept = ~superseded(times, start_s) & (times <= last_s + SAME_INSTANT_S)
    if not kept.any():
        raise FireNetError(f"{path} has no row up to {last_s:g} s, where the frames end. Is it from another run?")
    return {name: column[kept] for name, column in columns.items()}
