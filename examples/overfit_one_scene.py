"""Train on the shipped `cabin` run, roll out its 200 s freely, and judge the result.

    python examples/overfit_one_scene.py                  # every stage of the curriculum, briefly
    python examples/overfit_one_scene.py backend=sparse   # any setting can be changed
    python examples/overfit_one_scene.py config=passing   # the three parts of the shipped weights' recipe

Run it again to resume after a stop, or with --overwrite to start afresh.
"""

import sys
from pathlib import Path

import firenet
from firenet.training.config import parse_overrides
from firenet.training.loop import TrainResult
from firenet.training.split import split_scenes
from firenet.training.validation import one_step_errors

PASSING = ["cabin", "cabin_refine", "cabin_detail"]


def train_in_parts(configs: list[str], changes: dict, overwrite: bool) -> TrainResult:
    """Each part starts from the weights of the one before."""
    for config in configs:
        name = f"overfit_{Path(config).stem}_{changes.get('backend', 'dense')}"
        output = changes.get("output", f"runs/{name}")
        if "output" in changes and len(configs) > 1:
            output = f"{output}/{config}"
        result = firenet.train(config, changes | {"output": output}, overwrite)
        if not result.finished:
            sys.exit("Stopped and saved. Run the same command to go on.")
        changes = changes | {"initial_weights": str(result.weights)}
    return result


def main(arguments: list[str]) -> None:
    changes = parse_overrides([argument for argument in arguments if argument != "--overwrite"])
    config = changes.pop("config", "cpu")
    result = train_in_parts(PASSING if config == "passing" else [config], changes, "--overwrite" in arguments)
    settings, weights = result.settings, result.weights
    scene, folder = split_scenes(settings).training[0], Path(settings.output)
    twins = settings.twins or (["cabin_twins"] if settings.scenes == ("cabin",) else [])
    runtime = {"backend": settings.backend, "device": settings.device, "precision": settings.precision}

    errors = one_step_errors(weights, scene, settings, every=3)
    print('Error after one step, over that of "no change" (below 1 is better):')
    firenet.print_rows([errors], list(errors))

    prediction = firenet.rollout(scene, weights, folder / "prediction.h5", overwrite=True, **runtime)
    evaluation = firenet.evaluate(prediction, scene, twins, weights, **runtime)
    firenet.print_table(evaluation)
    firenet.write_report(evaluation, folder / "report.html", overwrite=True)
    firenet.write_picture(evaluation, folder / "fds_and_model.png", overwrite=True)
    print(f"Wrote {folder / 'report.html'} and {folder / 'fds_and_model.png'}")


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except firenet.FireNetError as error:
        sys.exit(f"error: {error}")
