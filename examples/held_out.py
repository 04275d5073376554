"""The error on scenes left out of training, beside that of guessing the training scenes' mean.

    python examples/held_out.py general --held-out 'held_out/*.h5' --training 'scenes/*.h5'

Each rollout starts from the scenario alone. The mean covers the same time, in the training scenes that have a fireline
and last as long.
"""

import argparse
import sys
from statistics import fmean

import firenet
from firenet.data.windows import find_scenes
from firenet.evaluation import measure
from firenet.prediction import outcome

METRICS = ["heat_released_mj", "house_dose_mj", "time_above_40_m2_s", "first_ignition_s"]


def mean_outcome(outcomes: list[dict]) -> dict:
    known = {key: [found[key] for found in outcomes if found[key] is not None] for key in METRICS}
    return {key: fmean(values) if values else None for key, values in known.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("weights")
    parser.add_argument("--held-out", nargs="+", required=True, help="scene files, folders or patterns")
    parser.add_argument("--training", nargs="+", required=True)
    options = parser.parse_args()
    scenes = map(firenet.Scene, find_scenes(options.training))
    known = [measure(scene) for scene in scenes if scene.scenario.sources]

    rows = []
    for scene in map(firenet.Scene, find_scenes(options.held_out)):
        simulator = firenet.Simulator(options.weights, scene.scenario, extrapolate=True)  # FDS is there to judge it
        guesses = {
            "FDS": outcome(measure(scene)),
            "FireNet": firenet.predict_outcome(simulator, len(scene) - 1),
            "training mean": mean_outcome([outcome(run, len(scene)) for run in known if len(run) >= len(scene)]),
        }
        rows += [{"scene": scene.path.stem, "by": name} | found for name, found in guesses.items()]
    firenet.print_rows(rows, ["scene", "by", *METRICS])


if __name__ == "__main__":
    try:
        main()
    except firenet.FireNetError as error:
        sys.exit(f"error: {error}")
