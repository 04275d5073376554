"""Train on the shipped `cabin` run from scratch, roll out its 200 s freely, and judge the result.

    python examples/overfit_one_scene.py                  # the default recipe
    python examples/overfit_one_scene.py config=cpu       # a smoke run of a few minutes
    python examples/overfit_one_scene.py backend=sparse   # any setting can be changed

Run it again to resume after a stop, or with --overwrite to start afresh.
"""

import os
import sys
from pathlib import Path

os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # huge pages, which torch reads as it loads

import torch

import firenet
from firenet.training.config import parse_overrides
from firenet.training.split import split_scenes


def main(arguments: list[str]) -> None:
    changes = parse_overrides([argument for argument in arguments if argument != "--overwrite"])
    config = changes.pop("config", "cabin").replace("passing", "cabin")
    name = f"overfit_{Path(config).stem}_{changes.get('backend', 'dense')}"
    settings = firenet.load_settings(config, {"output": f"runs/{name}"} | changes)

    # On a scene this small, two cores do more on a window each than together on one.
    shares = settings.torch_device().type == "cpu" and torch.get_num_threads() > 1 and not settings.windows_per_update
    result = firenet.train(settings, overwrite="--overwrite" in arguments, ranks=2 if shares else 1)
    if not result.finished:
        sys.exit("Stopped and saved. Run the same command to go on.")

    scene, folder = split_scenes(settings).training[0], Path(settings.output)
    twins = settings.twins or (["cabin_twins"] if settings.scenes == ("cabin",) else [])
    runtime = {"backend": settings.backend, "device": settings.device, "precision": settings.precision}
    prediction = firenet.rollout(scene, result.weights, folder / "prediction.h5", overwrite=True, **runtime)
    evaluation = firenet.evaluate(prediction, scene, twins, result.weights, **runtime)
    firenet.write_report(evaluation, folder / "report.html", overwrite=True)
    firenet.write_picture(evaluation, folder / "fds_and_model.png", overwrite=True)
    print(f"Weights: {result.weights}\nEvery figure: {folder / 'report.html'}")
    firenet.print_checks(evaluation)


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except firenet.FireNetError as error:
        sys.exit(f"error: {error}")
