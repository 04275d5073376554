"""Commands that measure speed and memory."""

from typing import Annotated

import typer

from firenet.cli.options import AsJson, Device, Precision, SceneArgument, console, print_json
from firenet.tables import print_rows

_COMPARED = {
    "backend": "backend",
    "scatter": "scatter",
    "output_difference": "output vs dense",
    "gradient_difference": "gradient vs dense",
    "forward_s": "forward s",
    "with_backward_s": "with backward s",
    "peak_memory_mib": "peak MiB",
    "setup_s": "set-up s",
}
_ROLLOUT = {
    "scene": "scene",
    "corners": "corners",
    "faces": "faces",
    "setup_s": "set-up s",
    "rollout_step_s": "rollout step s",
    "plain_rollout_step_s": "plain s",
    "rollout_speedup": "speed-up",
    "conv_floor_s": "floor s",
    "conv_floor_share": "floor share",
    "conv3d_alone_s": "conv3d alone s",
}
_TRAINING = {
    "scene": "scene",
    "training_step_s": "training step s",
    "plain_training_step_s": "plain s",
    "training_speedup": "speed-up",
}


def compare(
    scene: SceneArgument,
    weights: Annotated[str | None, typer.Option(help="The weights to run. By default random ones.")] = None,
    preset: Annotated[str, typer.Option(help="The size of the random model: small or full.")] = "small",
    device: Device = None,
    as_json: AsJson = False,
) -> None:
    """Run one step on every installed backend, with the same weights."""
    from firenet import benchmark

    rows = benchmark.compare(scene, weights, preset, device)
    if as_json:
        print_json(rows)
        return
    print_rows([row for row in rows if "missing" not in row], _COMPARED)
    for row in rows:
        if "missing" in row:
            console.print(f"Not run: {row['missing']}")


def bench(
    scenes: Annotated[
        list[str] | None,
        typer.Argument(metavar="[SCENE]...", help="Scenes, or generated layouts: 30k, 100k, 500k, 2M or 4M."),
    ] = None,
    quick: Annotated[bool, typer.Option("--quick", help="Step times alone, by default of the 500k layout.")] = False,
    device: Device = None,
    precision: Precision = "auto",
    as_json: AsJson = False,
) -> None:
    """Time FireNet beside plain PyTorch and the convolutions alone."""
    from firenet import benchmark

    figures = benchmark.bench(scenes or (), quick, device, precision)  # type: ignore[arg-type]
    if as_json:
        print_json(figures)
        return
    console.print(f"{figures['device']}; {figures['precision']}; torch {figures['torch']}; the full preset")
    print_rows(figures["scenes"], _ROLLOUT)
    print_rows([row for row in figures["scenes"] if "training_step_s" in row], _TRAINING)
    if quick:
        return
    how = "extrapolated" if figures["window_memory_is_extrapolated"] else "measured"
    for size, gib in figures["window_peak_memory_gib_by_size"].items():
        console.print(f"Peak memory of a 20-step window at {size} corners: {gib:.1f} GiB ({how})")
    console.print(
        f"200 s of cabin, shipped weights, one core: {figures['cabin_rollout_s']:.2f} s, "
        f"{figures['cabin_speedup_over_fds']:.0f}× FDS on a Zen 5 core"
    )
