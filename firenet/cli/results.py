"""Commands that evaluate results and take them elsewhere."""

from pathlib import Path
from typing import Annotated, Any

import typer

from firenet.cli.options import (
    AsJson,
    Backend,
    Device,
    Members,
    Overwrite,
    Precision,
    SceneArgument,
    claimed,
    console,
    print_json,
    say,
)
from firenet.errors import FireNetError
from firenet.files import DATA

HELD_OUT_COLUMNS = {
    "scene": "scene",
    "fds_house_dose_mj": "dose, MJ: FDS",
    "house_dose_mj": "FireNet",
    "low_house_dose_mj": "from",
    "high_house_dose_mj": "to",
    "fds_heat_released_mj": "heat, MJ: FDS",
    "heat_released_mj": "FireNet",
    "fds_first_ignition_s": "ignition, s: FDS",
    "first_ignition_s": "FireNet",
    "note": "note",
}
OutputFolder = Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to write.")]


def evaluate(
    prediction: Annotated[str, typer.Argument(help="The scene to evaluate: a prediction, or a twin. Or weights.")],
    truth: Annotated[
        str | None, typer.Argument(help="The FDS run that it should match, or `cabin`. For weights, a folder of runs.")
    ] = None,
    twin: Annotated[
        list[str] | None,
        typer.Option(metavar="SCENE", help="FDS run again with another seed, or `cabin_twins`. Repeat for more."),
    ] = None,
    weights: Annotated[str | None, typer.Option(help="The model, for the short windows and the cold start.")] = None,
    backend: Backend = "dense",
    device: Device = None,
    precision: Precision = "auto",
    phase_edge: Annotated[
        list[float] | None,
        typer.Option(metavar="SECONDS", help="Where a new phase begins. Repeat for more. By default 20 and 60."),
    ] = None,
    ablation: Annotated[Path | None, typer.Option(metavar="FILE.json", help="The table for check 8.")] = None,
    cost: Annotated[Path | None, typer.Option(metavar="FILE.json", help="The measurements for check 9.")] = None,
    report: Annotated[Path | None, typer.Option(metavar="FILE.html", help="Write a self-contained report.")] = None,
    picture: Annotated[Path | None, typer.Option(metavar="FILE.png", help="Draw FDS beside the prediction.")] = None,
    csv: Annotated[Path | None, typer.Option(metavar="FILE.csv", help="For weights: write each scene's row.")] = None,
    training: Annotated[
        list[str] | None, typer.Option(metavar="SCENES", help="For weights: the runs whose mean is the baseline.")
    ] = None,
    members: Members = 4,
    as_json: AsJson = False,
    overwrite: Overwrite = False,
) -> None:
    """Evaluate a prediction against FDS by the acceptance checks, or weights on many held-out runs."""
    from firenet import evaluation
    from firenet.evaluation.evaluator import input_files

    options: dict[str, Any] = {"backend": backend, "device": device, "precision": precision}
    is_weights = Path(prediction).suffix == ".safetensors" or any(Path(prediction).glob("*.safetensors"))
    is_weights |= (DATA / f"{prediction}.safetensors").is_file() and not (DATA / f"{prediction}.h5").is_file()
    if truth is None or is_weights or Path(truth).is_dir():
        weights, scenes = (weights, prediction) if truth is None else (weights or prediction, truth)
        if not weights or (truth and weights != prediction) or twin or phase_edge or ablation or cost or report:
            raise FireNetError(
                "Give a prediction and the scene that it should match, or weights and a folder of held-out scenes. "
                "--twin, --phase-edge, --ablation, --cost and --report go with the first. `firenet import` makes a "
                "scene of an FDS run's folder."
            )
        with claimed([csv, picture], overwrite, input_files(weights)):
            _evaluate_weights(weights, scenes, training or [], members, options, csv, picture, as_json, overwrite)
        return
    if csv or training:
        raise FireNetError("--csv and --training go with weights and a folder of held-out scenes. Give those instead.")
    with claimed([report, picture], overwrite, input_files(prediction, truth, *twin or (), weights, ablation, cost)):
        result = evaluation.evaluate(
            prediction,
            truth,
            twin or (),
            weights,
            phase_edges_s=phase_edge or evaluation.PHASE_EDGES_S,
            ablation=ablation,
            cost=cost,
            **options,
        )
        if as_json:
            print_json(result.to_json())
        else:
            evaluation.print_table(result, console)
        if report:
            evaluation.write_report(result, report, overwrite)
        if picture:
            evaluation.write_picture(result, picture, overwrite)


def _evaluate_weights(
    weights: str,
    scenes: str,
    training: list[str],
    members: int,
    options: dict[str, Any],
    csv: Path | None,
    picture: Path | None,
    as_json: bool,
    overwrite: bool,
) -> None:
    from firenet.prediction import evaluate_weights
    from firenet.prediction.report import write_parity_plot
    from firenet.tables import print_rows

    errors = evaluate_weights(weights, scenes, training, members, **options)
    if as_json:
        print_json(errors.to_json())
    else:
        print_rows(errors.rows, HELD_OUT_COLUMNS)
        print(repr(errors))
    if csv:
        errors.write_csv(csv, overwrite)
    if picture:
        write_parity_plot(errors, picture, overwrite)


def export(
    scene: SceneArgument,
    format: Annotated[
        str, typer.Option(metavar="fds|vtk|csv", help="For Smokeview, for ParaView, or a table of the house's faces.")
    ],
    output: OutputFolder,
    overwrite: Overwrite = False,
) -> None:
    """Write a scene or a prediction for other programs."""
    from firenet.fds.export import export_scene

    for path in export_scene(scene, format, output, overwrite):
        say(f"Wrote {path}")


def demo(
    output: OutputFolder = Path("firenet_demo"),
    all_checks: Annotated[
        bool, typer.Option("--all-checks", help="Also run the short windows and the cold start.")
    ] = False,
    backend: Backend = "dense",
    overwrite: Overwrite = False,
) -> None:
    """Roll out the shipped weights on the shipped scene, evaluate the result, and write the report."""
    from firenet.demo import PICTURE, PREDICTION, REPORT, run_demo
    from firenet.evaluation import print_table

    with claimed([output / name for name in (PREDICTION, REPORT, PICTURE)], overwrite, list(DATA.iterdir())):
        print_table(run_demo(output, all_checks, backend, overwrite), console)
    say(f"Open {output / REPORT}")
