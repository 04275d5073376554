"""Commands that train and run the model."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer

from firenet.cli.options import Backend, Device, House, Overwrite, Precision, Storage, say

STOPPED = 75
"""The exit status of a run that was stopped and can be resumed (EX_TEMPFAIL), so that a script does not go on."""


def train(
    config: Annotated[str, typer.Argument(help="A YAML file, or the name of a preset, such as full or cpu.")],
    overrides: Annotated[list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="Settings to change.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Start afresh instead of resuming.")] = False,
) -> None:
    """Train a model. The same command resumes a run that was stopped."""
    from firenet import training

    result = training.train(config, overrides or (), overwrite)
    if os.environ.get("RANK", "0") != "0":  # the leading rank speaks for all
        raise typer.Exit(0 if result.finished else STOPPED)
    if not result.finished:
        say(f"Stopped and saved after {result.progress.update} updates. Run the same command to go on.")
        raise typer.Exit(STOPPED)
    skipped = ", ".join(f"{count} {why}" for why, count in result.progress.skipped.items())
    say(f"Trained for {result.progress.update} updates (skipped: {skipped}). Weights: {result.weights}")


def rollout(
    source: Annotated[str, typer.Argument(metavar="SCENE|FILE.fds", help="A scene, `cabin`, or an FDS input file.")],
    weights: Annotated[str, typer.Option(help="A checkpoint, a training run's folder, or a shipped name.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The scene file to write.")],
    steps: Annotated[int | None, typer.Option(min=0, help="Steps of 0.5 s. By default the whole run.")] = None,
    backend: Backend = "dense",
    precision: Precision = "auto",
    device: Device = None,
    storage: Storage = "lossless",
    house: House = None,
    ignore: Annotated[list[str] | None, typer.Option(help="Physics in FILE.fds that may be left out, by name.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Predict a run freely from its first frame, or from ambient air."""
    from firenet import model

    options: dict[str, Any] = {"backend": backend, "device": device, "precision": precision, "storage": storage}
    scene = model.rollout(
        source, weights, output, steps, house=house or (), ignore=ignore or (), overwrite=overwrite, **options
    )
    say(f"Wrote {output}: {len(scene)} frames")
