"""What does the house receive in other winds? A table and a plot, from an input file that FDS has never run.

python examples/wind_sweep.py                                  # cabin.fds in nine winds
python examples/wind_sweep.py my.fds --weights runs/mine --speeds 2 4 6 8 --directions 240 270 300
"""

import argparse
import sys
from pathlib import Path

from matplotlib.figure import Figure

import firenet
from firenet.files import atomic_path, refuse_existing

PLOTTED = {"house_dose_mj": "Dose on the house, MJ", "time_above_40_m2_s": "Time above 40 kW/m², m²·s"}


def plot(rows: list[dict], path: Path) -> None:
    figure = Figure((9, 3.4), layout="constrained")
    for axes, (key, title) in zip(figure.subplots(1, 2), PLOTTED.items(), strict=True):
        for direction in dict.fromkeys(row["direction_deg"] for row in rows):
            points = sorted((row["speed_m_s"], row[key]) for row in rows if row["direction_deg"] == direction)
            axes.plot(*zip(*points, strict=True), marker="o", label=f"from {direction:g}°")
        axes.set(title=title, xlabel="wind speed, m/s", ylim=(0, None))
        axes.legend(frameon=False)
    if any(row["extrapolated"] for row in rows):
        figure.suptitle("Extrapolated: beyond what the weights were trained on", color="firebrick")
    figure.savefig(path, dpi=120)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("input_file", nargs="?", default=Path(__file__).with_name("cabin.fds"))
    parser.add_argument("--weights", default="general")
    parser.add_argument("--speeds", nargs="+", type=float, default=[3.5, 4.5, 6], help="m/s")
    parser.add_argument("--directions", nargs="+", type=float, default=[250, 270, 295], help="as FDS's DIRECTION")
    parser.add_argument("--steps", type=int, help="of 0.5 s; by default the whole run")
    parser.add_argument("--house", action="append", default=[], help="as in `firenet rollout`")
    parser.add_argument("--ignore", action="append", default=[], help="as in `firenet rollout`")
    parser.add_argument("--extrapolate", action="store_true", help="as in `firenet rollout`")
    parser.add_argument("-o", "--output", type=Path, default=Path("wind_sweep.png"))
    parser.add_argument("--overwrite", action="store_true")
    options = parser.parse_args()
    refuse_existing(options.output, options.overwrite)

    scenario = firenet.read_scenario(options.input_file, options.house, options.ignore)
    winds = options.speeds, options.directions
    rows = firenet.sweep_wind(scenario, options.weights, *winds, options.steps, extrapolate=options.extrapolate)

    firenet.print_rows(rows, ["speed_m_s", "direction_deg", *PLOTTED, "heat_released_mj", "first_ignition_s"])
    with atomic_path(options.output, options.overwrite) as scratch:
        plot(rows, scratch)
    print(f"Wrote {options.output}")


if __name__ == "__main__":
    try:
        main()
    except firenet.FireNetError as error:
        sys.exit(f"error: {error}")
