"""Commands that evaluate results and take them elsewhere."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated

import typer

from firenet.cli.options import AsJson, Backend, Device, Overwrite, Precision, SceneArgument, console, print_json, say
from firenet.errors import FireNetError
from firenet.files import DATA, claim_output

OutputFolder = Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to write.")]


@contextmanager
def _claimed(outputs: Sequence[Path | None], overwrite: bool, inputs: Sequence[Path]) -> Iterator[None]:
    with ExitStack() as claims:
        for output in filter(None, outputs):
            if output.is_dir():
                raise FireNetError(f"{output} is a folder. Give a file name.")
            claims.enter_context(claim_output(output, overwrite, inputs))
        yield


def evaluate(
    prediction: Annotated[str, typer.Argument(help="The scene to evaluate: a prediction, or a twin.")],
    truth: Annotated[str, typer.Argument(help="The FDS run that it should match, or the name `cabin`.")],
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
    as_json: AsJson = False,
    overwrite: Overwrite = False,
) -> None:
    """Evaluate a prediction against FDS by the acceptance checks."""
    from firenet import evaluation
    from firenet.evaluation.evaluator import input_files

    if report and picture and report.resolve() == picture.resolve():
        raise FireNetError(f"The report and the picture would both be written to {report}. Give each its own name.")
    with _claimed([report, picture], overwrite, input_files(prediction, truth, *twin or (), weights, ablation, cost)):
        result = evaluation.evaluate(
            prediction,
            truth,
            twin or (),
            weights,
            phase_edges_s=phase_edge or evaluation.PHASE_EDGES_S,
            ablation=ablation,
            cost=cost,
            backend=backend,
            device=device,
            precision=precision,
        )
        if as_json:
            print_json(result.to_json())
        else:
            evaluation.print_table(result, console)
        if report:
            evaluation.write_report(result, report, overwrite)
        if picture:
            evaluation.write_picture(result, picture, overwrite)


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

    with _claimed([output / name for name in (PREDICTION, REPORT, PICTURE)], overwrite, list(DATA.iterdir())):
        print_table(run_demo(output, all_checks, backend, overwrite), console)
    say(f"Open {output / REPORT}")
