"""Do the verdicts on `cabin` hold from its input file alone, and from first frames that differ by rounding?

python examples/other_starts.py [WEIGHTS]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

import firenet
from firenet.scene import write_scene

TRIES = 5
ROUNDING = 2 * np.finfo(np.float32).eps
CHECKS = ["1", "2", "4", "5", "6", "7", "living_plume"]
RATIOS = ["heat_released_ratio", "house_dose_ratio", "time_above_40_ratio"]


def perturbed_start(cabin: firenet.Scene, seed: int, path: Path) -> Path:
    random = np.random.default_rng(seed)
    frame = {name: v[None] * random.normal(1, ROUNDING, len(v)) for name, v in cabin.frame(0).items()}
    with write_scene(path, cabin.scenario, 1, "prediction") as writer:
        writer.append(cabin.times[:1], frame)
    return path


def main(weights: str = "cabin") -> None:
    cabin, rows = firenet.open_scene("cabin"), []
    options = {"precision": "fp32", "overwrite": True}  # bf16 would round most of the noise away
    with tempfile.TemporaryDirectory() as folder:
        starts = [perturbed_start(cabin, seed, Path(folder, f"noise_{seed}.h5")) for seed in range(TRIES)]
        for start in (Path(__file__).with_name("cabin.fds"), *starts):
            with firenet.rollout(start, weights, Path(folder, "out.h5"), len(cabin) - 1, **options) as prediction:
                found = firenet.evaluate(prediction, cabin, ["cabin_twins"])
            failed = [key for key in CHECKS if found.checks[key].status != "passed"]
            rows.append({"start": start.name, "not_passed": ", ".join(failed) or None} | found.ratios)
    firenet.print_rows(rows, ["start", "not_passed", *RATIOS])


if __name__ == "__main__":
    main(*sys.argv[1:])
