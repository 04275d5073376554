"""The shipped weights on the shipped scene, from rollout to report."""

from pathlib import Path

from firenet.evaluation import Evaluation, evaluate, write_picture, write_report
from firenet.evaluation.twins import SHIPPED
from firenet.files import refuse_existing
from firenet.prediction import rollout

PREDICTION, REPORT, PICTURE = "prediction.h5", "report.html", "fds_and_model.png"


def run_demo(
    folder: Path | str = "firenet_demo", all_checks: bool = False, backend: str = "dense", overwrite: bool = False
) -> Evaluation:
    """Roll out 200 s of `cabin`, judge it beside FDS's twins, and write the prediction, a report and a picture.

    `all_checks` adds the short windows and the cold start, which take three times the rollout's steps.
    """
    folder = Path(folder)
    for name in (PREDICTION, REPORT, PICTURE):
        refuse_existing(folder / name, overwrite)
    prediction = rollout("cabin", "cabin", folder / PREDICTION, backend=backend, overwrite=overwrite)
    evaluation = evaluate(prediction, "cabin", [SHIPPED], "cabin" if all_checks else None, backend=backend)
    write_report(evaluation, folder / REPORT, overwrite)
    write_picture(evaluation, folder / PICTURE, overwrite)
    return evaluation
