"""The command line. Commands import what they need when they run, so that `--help` does not wait for torch."""

import signal
import sys

import typer

from firenet.cli import models, results, scenes, timing
from firenet.errors import FireNetError

app = typer.Typer(
    help="Learn FDS fire simulations around a house, and replay them 0.5 s a step.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(results.demo)
app.command("import")(scenes.import_)
app.command()(scenes.info)
app.command()(models.train)
app.command()(models.rollout)
app.command()(timing.compare)
app.command()(timing.bench)
app.command()(scenes.check)
app.command()(results.evaluate)
app.command()(results.export)


def main() -> None:
    # A scheduler's time limit then unwinds as Ctrl-C does, and takes half-written results with it.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app()
    except FireNetError as error:
        message = str(error)
    except OSError as error:
        message = f"Cannot use {error.filename or 'a file'}: {error.strerror or error}. Check names and permissions."
    print(f"error: {message}", file=sys.stderr)
    sys.exit(1)
