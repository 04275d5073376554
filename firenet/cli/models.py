"""Commands that train and run the model."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from firenet.cli.options import Overwrite, console

Backend = Annotated[str, typer.Option(help="dense, sparse, graph, or the name of your own.")]
Device = Annotated[str | None, typer.Option(help="cpu, cuda or cuda:N. By default the GPU, where there is one.")]
Precision = Annotated[str, typer.Option(help="Of the convolutions: auto, fp32, tf32 or bf16.")]

STOPPED = 75
"""The exit status of a run that was stopped and can be resumed (EX_TEMPFAIL), so that a script does not go on."""


def train(
    config: Annotated[str, typer.Argument(help="A YAML file, or the name of a preset: full or cpu.")],
    overrides: Annotated[list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="Settings to change.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Start afresh instead of resuming.")] = False,
) -> None:
    """Train a model. The same command resumes a run that was stopped."""
    from firenet import training

    result = training.train(config, overrides or (), overwrite)
    if not result.finished:
        console.print(f"Stopped and saved after {result.progress.update} updates. Run the same command to go on.")
        raise typer.Exit(STOPPED)
    skipped = ", ".join(f"{count} {why}" for why, count in result.progress.skipped.items())
    console.print(
        f"Trained for {result.progress.update} updates (skipped: {skipped}). Weights: {result.weights}", soft_wrap=True
    )


def rollout(
    source: Annotated[str, typer.Argument(metavar="SCENE|FILE.fds", help="A scene, `cabin`, or an FDS input file.")],
    weights: Annotated[str, typer.Option(help="A checkpoint, a training run's folder, or a shipped name.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The scene file to write.")],
    steps: Annotated[int | None, typer.Option(min=0, help="Steps of 0.5 s. By default the whole run.")] = None,
    backend: Backend = "dense",
    precision: Precision = "auto",
    device: Device = None,
    storage: Annotated[Literal["lossless", "16-bit"], typer.Option(help="16-bit rounds the values.")] = "lossless",
    ignore: Annotated[list[str] | None, typer.Option(help="Physics in FILE.fds that may be left out, by name.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Predict a run freely from its first frame, or from ambient air."""
    from firenet import model

    options: dict[str, Any] = {"precision": precision, "storage": storage}
    scene = model.rollout(
        source, weights, output, steps, backend, device, ignore=ignore or (), overwrite=overwrite, **options
    )
    console.print(f"Wrote {len(scene)} frames to {output}", soft_wrap=True)
