"""The conservation penalty off and on, and long rollouts against input noise, two seeds each.

    python examples/ablation.py [key=value ...]

Any setting can be varied in the same way: `vary={"backend": ["dense", "sparse"], "loss.overlap": [0, 0.1]}` runs all
four combinations. Stop it at any time; the same command goes on from there.
"""

import sys

import firenet

COLUMNS = ["seed", "seconds", "score", "heat_released_ratio", "house_dose_ratio", "time_above_40_ratio"]


def main(overrides: list[str]) -> None:
    base = firenet.load_settings("cpu", ["output=runs/ablation", *overrides])

    # This table.json is what `firenet evaluate --ablation` reads for check 8.
    rows = firenet.ablate(base, {"loss.conservation": [0, 0.1]}, f"{base.output}/conservation")
    firenet.print_rows(rows, ["loss.conservation", *COLUMNS])

    arms = [
        {"curriculum.long_share": 0.5, "curriculum.input_noise": 0},
        {"curriculum.long_share": 0, "curriculum.input_noise": 0.3},
    ]
    rows = firenet.ablate(base, arms, f"{base.output}/stability")
    firenet.print_rows(rows, [*arms[0], *COLUMNS])


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except firenet.FireNetError as error:
        sys.exit(f"error: {error}")
