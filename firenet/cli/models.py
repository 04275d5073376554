"""Commands that train and run the model."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer

from firenet.cli.options import Backend, Device, House, Ignore, Overwrite, Precision, Storage, say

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
    ignore: Ignore = None,
    extrapolate: Annotated[
        bool, typer.Option("--extrapolate", help="Go on where the weights cannot know the answer, and mark the result.")
    ] = False,
    overwrite: Overwrite = False,
) -> None:
    """Predict a run freely from its first frame, or from ambient air."""
    from firenet import prediction

    options: dict[str, Any] = {"backend": backend, "device": device, "precision": precision, "storage": storage}
    options |= {"house": house or (), "ignore": ignore or (), "overwrite": overwrite, "extrapolate": extrapolate}
    scene = prediction.rollout(source, weights, output, steps, **options)
    say(f"Wrote {output}: {len(scene)} frames")
    if scene.ended_early:
        say(f"It ends at {scene.times[-1]:g} s, since the fire is out by then.")


def record_ranges(
    weights: Annotated[str, typer.Argument(help="A checkpoint, or a training run's folder.")],
    scenes: Annotated[list[str], typer.Argument(help="The scenes that trained it: files, folders or patterns.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The checkpoint to write.")],
    overwrite: Overwrite = False,
) -> None:
    """Copy weights with the ranges of their training scenes, against which predictions are checked."""
    from firenet import prediction

    say(f"Wrote {prediction.record_ranges(weights, scenes, output, overwrite)}")
