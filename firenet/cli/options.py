"""Arguments, options and output that several commands share."""

import json
from typing import Annotated, Any

import typer
from rich.console import Console

SceneArgument = Annotated[str, typer.Argument(metavar="SCENE", help="A scene file, or the name `cabin`.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the output if it exists.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")]

# Markup is off because titles, IDs and paths are the user's own text.
console = Console(markup=False, highlight=False, emoji=False)


def print_json(values: Any) -> None:
    print(json.dumps(values, indent=2, allow_nan=False))
