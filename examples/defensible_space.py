"""How far from the house should the shed stand, and how much ground should be cleared?

    python examples/defensible_space.py [FOLDER]

It prints a table, and writes a plot, a report and the best design's input file, so that FDS can check the answer.
"""

import sys
from pathlib import Path

from matplotlib.figure import Figure

import firenet

LOT = Path(__file__).with_name("cabin.fds")
PRESENT_GAP_M, GAPS_M, CLEARED_M = 2, [2, 4, 6], [0, 6]
STEPS = 120  # the first minute


def plot(rows: list[dict], path: Path) -> None:
    figure = Figure((7, 4.2), layout="constrained")
    axes = figure.subplots()
    for number, cleared_m in enumerate(CLEARED_M):
        own = [row for row in rows if row["cleared_m"] == cleared_m]
        gaps = [row["gap_m"] + 0.12 * (number - 0.5) for row in own]
        (line,) = axes.plot(gaps, [row["house_dose_mj"] for row in own], "o-", label=f"cleared to {cleared_m} m")
        axes.vlines(
            gaps, *zip(*(row["house_dose_interval_mj"] for row in own), strict=True), line.get_color(), alpha=0.5
        )
    axes.set(xlabel="from the shed to the house, m", ylabel="dose in 60 s, MJ, with its 90% interval", xticks=GAPS_M)
    axes.set_yscale("symlog", linthresh=1)
    axes.legend(frameon=False)
    figure.savefig(path, dpi=130)


def main(folder: Path) -> None:
    lot = firenet.Design(LOT)

    def design(gap_m: float, cleared_m: float) -> firenet.Design:
        changed = lot.move("shed*", dx_m=PRESENT_GAP_M - gap_m).clear_fuel(cleared_m)
        return changed.named(f"shed at {gap_m} m, cleared to {cleared_m} m")

    rows = firenet.sweep_designs(design, {"gap_m": GAPS_M, "cleared_m": CLEARED_M}, "general", steps=STEPS)
    print(rows)
    firenet.write_design_report(rows, folder / "report.html", overwrite=True)
    plot(rows, folder / "dose.png")
    best = min(rows, key=lambda row: row["house_dose_mj"])
    design(best["gap_m"], best["cleared_m"]).write(folder / "best.fds", overwrite=True)
    print(f"Wrote dose.png, report.html and best.fds in {folder}")


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1] if len(sys.argv) > 1 else "runs/defensible_space"))
    except firenet.FireNetError as error:
        sys.exit(f"error: {error}")
