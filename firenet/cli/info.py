"""The command that describes a scene, an input file or weights."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.table import Table

from firenet.cli.options import AsJson, House, Ignore, console, print_json, say
from firenet.errors import FireNetError


def _describe(source: str, house: list[str], ignore: list[str]) -> dict[str, Any]:
    path = Path(source)
    if path.suffix.lower() == ".fds":
        from firenet.fds import describe_input

        return describe_input(source, house, ignore)
    if house or ignore:
        raise FireNetError("--house and --ignore apply to a .fds file. Give them where that is read or imported.")
    from firenet.files import DATA
    from firenet.scene import describe

    shipped = [DATA / f"{source}{suffix}" for suffix in (".h5", ".safetensors") if not path.exists()]
    is_run = any((path / f"{name}.safetensors").exists() for name in ("best", "last")) if path.is_dir() else False
    has_scene, has_weights = [file.is_file() for file in shipped] or [False, False]
    if not (is_run or has_weights or path.suffix == ".safetensors"):
        return describe(source)
    from firenet.prediction import describe_weights

    return describe(source) | {"weights": describe_weights(source)} if has_scene else describe_weights(source)


def _text(key: str, value: Any) -> str:
    if isinstance(value, list):
        parts = [_text(key, part) for part in value]
        return " to ".join(dict.fromkeys(parts)) if key == "trained_ranges" else ", ".join(parts)
    return f"{value:,.7g}" if isinstance(value, float) else str(value)


def _print(summary: Mapping[str, Any], title: str = "") -> None:
    table = Table(show_header=False, box=None)
    for key, value in summary.items():
        if not isinstance(value, dict) and key not in ("notes", "extrapolated"):
            table.add_row(key, _text(title, value))
    if title:
        say(f"\n{title}:")
    console.print(table)
    for key, label in (("notes", "note"), ("extrapolated", "extrapolated")):
        for line in summary.get(key) or ():
            say(f"{label}: {line}")
    for key, value in summary.items():
        if isinstance(value, dict) and value:
            _print(value, key)


def info(
    source: Annotated[str, typer.Argument(metavar="SCENE|FILE.fds|WEIGHTS", help="A file, a run's folder or a name.")],
    house: House = None,
    ignore: Ignore = None,
    as_json: AsJson = False,
) -> None:
    """Describe a scene, an FDS input file, or weights with the ranges that they were trained on."""
    (print_json if as_json else _print)(_describe(source, house or [], ignore or []))
