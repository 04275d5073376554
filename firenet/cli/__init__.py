"""The command line. Commands import what they need when they run, so that `--help` does not wait for torch."""

import os
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from firenet.cli import designs, info, models, results, scenes, timing
from firenet.errors import FireNetError
from firenet.interrupts import exit_on_signals

app = typer.Typer(
    help="Learn FDS fire simulations around a house, and replay them 0.5 s a step.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(results.demo)
app.command("import")(scenes.import_)
app.command()(info.info)
app.command()(models.train)
app.command()(models.rollout)
app.command()(designs.predict)
app.command()(designs.edit)
app.command()(designs.calibrate)
app.command()(models.record_ranges)
app.command()(timing.compare)
app.command()(timing.bench)
app.command()(scenes.check)
app.command()(results.evaluate)
app.command()(results.export)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"firenet {version('firenet')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # With huge pages, PyTorch's large CPU tensors no longer spend a fifth of a step in page faults.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    # Once it has freed a block this large, glibc keeps smaller ones instead of faulting them in anew: see mallopt(3).
    bytes(30 << 20)
    try:
        with exit_on_signals():
            app()
    except FireNetError as error:
        message = str(error)
    except MemoryError as error:
        message = f"Out of memory{f' ({error})' if str(error) else ''}. Use a smaller case, or a machine with more."
    except OSError as error:
        message = f"Cannot use {error.filename or 'a file'}: {error.strerror or error}. Check names and permissions."
    print(f"error: {message}", file=sys.stderr)
    sys.exit(1)
