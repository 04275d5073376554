"""Commands that train and run the model."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer

from firenet.cli.options import (
    Backend,
    Device,
    Extrapolate,
    House,
    Ignore,
    Overwrite,
    Precision,
    Steps,
    Storage,
    Weights,
    print_json,
    say,
)

STOPPED = 75
"""The exit status of a run that was stopped and can be resumed (EX_TEMPFAIL), so that a script does not go on."""


def train(
    config: Annotated[str, typer.Argument(help="A YAML file, or the name of a preset, such as full or cpu.")],
    overrides: Annotated[list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="Settings to change.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Start afresh instead of resuming.")] = False,
    ranks: Annotated[int, typer.Option(min=1, help="Processes, each with a GPU or its share of the cores.")] = 1,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what the run will take.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="With --dry-run, print JSON.")] = False,
) -> None:
    """Train a model. The same command resumes a run that was stopped."""
    from firenet import training

    if dry_run:
        (print_json if as_json else _print_plan)(training.plan_training(config, overrides or (), ranks))
        return
    result = training.train(config, overrides or (), overwrite, ranks=ranks)
    if os.environ.get("RANK", "0") != "0":  # the leading rank speaks for all
        raise typer.Exit(0 if result.finished else STOPPED)
    if not result.finished:
        say(f"Stopped and saved after {result.progress.update} updates. Run the same command to go on.")
        raise typer.Exit(STOPPED)
    skipped = ", ".join(f"{count} {why}" for why, count in result.progress.skipped.items())
    say(f"Trained for {result.progress.update} updates (skipped: {skipped}). Weights: {result.weights}")


def _print_plan(plan: dict[str, Any]) -> None:
    windows, on_device = plan["windows_per_scene"], plan["device_gib"]
    lines = {
        "Device": f"{plan['device']}, {plan['precision']}",
        "Updates": f"{plan['updates']:,}, of {plan['windows_per_update']} windows each",
        "Time": f"{plan['hours']:,.2f} hours",
        "Validation": f"{plan['validations']} times, {plan['validation_hours']:,.2f} of those hours",
        "Peak memory": f"{plan['host_gib']:,.1f} GiB on the host"
        + ("" if on_device is None else f", {on_device:,.1f} GiB on each GPU"),
        "Disk": f"{plan['disk_gib']:,.2f} GiB",
        "Scenes": f"{plan['scenes']}, {plan['cached_scenes']} at a time, and {plan['held_out_scenes']} held out",
        "Each scene": f"gets {windows['fewest']:,} to {windows['most']:,} windows, at the median {windows['median']:,}",
        "The stages": f"draw from {', '.join(map(str, plan['scenes_by_stage']))} scenes",
    }
    for label, text in lines.items():
        say(f"{label:12} {text}")


def rollout(
    source: Annotated[str, typer.Argument(metavar="SCENE|FILE.fds", help="A scene, `cabin`, or an FDS input file.")],
    weights: Weights,
    output: Annotated[Path, typer.Option("--output", "-o", help="The scene file to write.")],
    steps: Steps = None,
    backend: Backend = "dense",
    precision: Precision = "auto",
    device: Device = None,
    storage: Storage = "lossless",
    house: House = None,
    ignore: Ignore = None,
    extrapolate: Extrapolate = False,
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
