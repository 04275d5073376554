"""Arguments, options and output that several commands share."""

import json
from typing import Annotated, Any, Literal

import typer
from rich.console import Console

SceneArgument = Annotated[str, typer.Argument(metavar="SCENE", help="A scene file, or the name `cabin`.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the output if it exists.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")]
Backend = Annotated[str, typer.Option(help="dense, sparse, graph, or the name of your own.")]
Device = Annotated[str | None, typer.Option(help="cpu, cuda or cuda:N. By default the GPU, where there is one.")]
Precision = Annotated[str, typer.Option(help="Of the hidden layers: auto, fp32, tf32 or bf16.")]
House = Annotated[
    list[str] | None,
    typer.Option(
        metavar="ID",
        help="An obstruction that is the house; wildcards work. Repeat for more. By default, all without fuel.",
    ),
]
Ignore = Annotated[list[str] | None, typer.Option(help="Physics in FILE.fds that may be left out, by name.")]
Storage = Annotated[Literal["lossless", "16-bit"], typer.Option(help="16-bit rounds the values.")]

# Markup is off because titles, IDs and paths are the user's own text.
console = Console(markup=False, highlight=False, emoji=False)


def say(text: str) -> None:
    console.print(text, soft_wrap=True)  # wrapping would break paths, and lines meant to be pasted


def print_json(values: Any) -> None:
    print(json.dumps(values, indent=2, allow_nan=False))
