"""Rows of figures, for the terminal and for spreadsheets."""

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

Rows = Sequence[Mapping[str, Any]]
_UNWRAPPED_WIDTH = 200


def value_text(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return "–" if value is None else f"{value:,}" if type(value) is int else str(value)


def rows_text(rows: Rows, columns: Sequence[str] | Mapping[str, str]) -> str:
    headings = columns.values() if isinstance(columns, Mapping) else (key.replace("_", " ") for key in columns)
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for heading in headings:
        table.add_column(heading, overflow="fold")
    for row in rows:
        table.add_row(*(value_text(row.get(key)) for key in columns))
    width = None if Console().is_terminal else _UNWRAPPED_WIDTH  # a log or a pipe gets each row on one line
    console = Console(markup=False, highlight=False, emoji=False, color_system=None, force_jupyter=False, width=width)
    with console.capture() as captured:
        console.print(table)
    return captured.get()


def print_rows(rows: Rows, columns: Sequence[str] | Mapping[str, str]) -> None:
    """`columns` are the keys to show, optionally with a heading for each."""
    print(rows_text(rows, columns), end="")


def write_csv(path: Path, columns: Mapping[str, Sequence[Any]]) -> None:
    """Text that a spreadsheet would take for a formula goes behind an apostrophe."""

    def cell(value: Any) -> Any:
        return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value

    with path.open("w", newline="", encoding="utf-8") as file:
        # Quoted, so that a semicolon in an ID starts no new cell where semicolons are the separator.
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        file.write(",".join(columns) + writer.dialect.lineterminator)
        writer.writerows(map(cell, row) for row in zip(*columns.values(), strict=True))
