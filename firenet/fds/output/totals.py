"""FDS's `_hrr.csv`."""

import csv
from pathlib import Path

import numpy as np
from jaxtyping import Float

from firenet.errors import FireNetError
from firenet.fds.output.timeline import SAME_INSTANT_S, superseded
from firenet.fds.text import read_text


def _is_cut_short(rows: list[str]) -> bool:
    """Whether a kill left the last row unfinished. FDS's rows have one length; a spreadsheet's do not."""
    return len(set(map(len, rows[:-1]))) == 1 and len(rows[-1]) < len(rows[0])


def read_totals(path: Path, start_s: float, last_s: float) -> dict[str, Float[np.ndarray, " row"]]:
    """The columns by name, up to the time `last_s`."""
    text = read_text(path, "FDS writes it beside the .smv file: copy the whole run.")
    lines = [line for line in text.split("\n") if line.strip(" ,;")]
    try:
        if not text.endswith("\n") and _is_cut_short(lines[2:]):
            lines.pop()
        delimiter = ";" if ";" in lines[0] else ","  # with DECIMAL_SPECIFIER='COMMA'
        _, names, *rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        table = np.array([[value.replace(",", ".") for value in row] for row in rows], float)
        columns = dict(zip(map(str.strip, names), table.T, strict=True))
        times = columns["Time"]
        if "HRR" not in columns or "\0" in lines[1] or not (np.abs(table) < 1e30).all():
            raise ValueError("no HRR, or not finite")
    except (ValueError, IndexError, KeyError, csv.Error) as error:
        raise FireNetError(
            f"{path} is not a table of finite numbers under a row of units and a row of names with Time and HRR. "
            "Copy it again from the run, as FDS wrote it."
        ) from error
    kept = ~superseded(times, start_s) & (times <= last_s + SAME_INSTANT_S)
    if not kept.any():
        raise FireNetError(f"{path} has no row up to {last_s:g} s, where the frames end. Is it from another run?")
    return {name: column[kept] for name, column in columns.items()}
