"""The conservation penalty off and on, and long rollouts against input noise, two seeds each.

    python examples/ablation.py [key=value ...]     # curriculum.scale=10 gives each arm ten times the budget

Any setting can be varied in the same way: `vary={"backend": ["dense", "sparse"], "loss.overlap": [0, 0.1]}` runs all
four combinations. Stop it at any time; the same command goes on from there.
"""

import sys
from pathlib import Path

import firenet

METRICS = ["heat_released_ratio", "heat_last_20s_ratio", "house_dose_ratio", "time_above_40_ratio"]
COLUMNS = ["seed", "updates", "seconds", "score", *METRICS]
# A long rollout costs more than a short window, so that arm gets fewer updates for the same time.
LONG_ROLLOUTS = {"curriculum.stages": [{"updates": 38, "steps": 4, "free_steps": 40, "gradient_steps": 2}]}
INPUT_NOISE = {"curriculum.stages": [{"updates": 80, "steps": 4}], "curriculum.input_noise": 0.3}


def main(overrides: list[str]) -> None:
    base = firenet.load_settings(Path(__file__).with_suffix(".yaml"), overrides)

    # This table.json is what `firenet evaluate --ablation` reads for check 8.
    rows = firenet.ablate(base, {"loss.conservation": [0, 0.08]}, f"{base.output}/conservation")
    firenet.print_rows(rows, ["loss.conservation", *COLUMNS])

    rows = firenet.ablate(base, [LONG_ROLLOUTS, INPUT_NOISE], f"{base.output}/stability")
    firenet.print_rows(rows, ["curriculum.input_noise", *COLUMNS])


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except firenet.FireNetError as error:
        sys.exit(f"error: {error}")
