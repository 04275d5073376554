"""Arguments, options and output that several commands share."""

import json
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from rich.console import Console

from firenet.errors import FireNetError
from firenet.files import claim_output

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
Weights = Annotated[str, typer.Option(help="A checkpoint, a training run's folder, or a shipped name.")]
Steps = Annotated[int | None, typer.Option(min=0, help="Steps of 0.5 s. By default the whole run.")]
Members = Annotated[int, typer.Option(help="Rollouts of each scenario, with the levels' lattices in different places.")]
Extrapolate = Annotated[
    bool, typer.Option("--extrapolate", help="Go on where the weights cannot know the answer, and mark the result.")
]
Storage = Annotated[Literal["lossless", "16-bit"], typer.Option(help="16-bit rounds the values.")]

# Markup is off because titles, IDs and paths are the user's own text.
console = Console(markup=False, highlight=False, emoji=False)


def say(text: str) -> None:
    console.print(text, soft_wrap=True)  # wrapping would break paths, and lines meant to be pasted


def print_json(values: Any) -> None:
    """JSON has no NaN and no infinity, so they become null."""
    print(json.dumps(json.loads(json.dumps(values), parse_constant=lambda _: None), indent=2))


@contextmanager
def claimed(outputs: Sequence[Path | None], overwrite: bool, inputs: Sequence[Path]) -> Iterator[None]:
    """So that a bad output is refused before the work, not after it."""
    given = [output for output in outputs if output]
    with ExitStack() as claims:
        for number, output in enumerate(given):
            if output.is_dir():
                raise FireNetError(f"{output} is a folder. Give a file name.")
            if any(output.resolve() == other.resolve() for other in given[:number]):
                raise FireNetError(f"Two results would both be written to {output}. Give each its own name.")
            claims.enter_context(claim_output(output, overwrite, inputs))
        yield
