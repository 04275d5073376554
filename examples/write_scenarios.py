"""Write FDS input files for more training runs: `cabin.fds` with another wind, fireline and layout in each.

    python examples/write_scenarios.py runs/lots --first 0 --count 20 --seconds 60

Each number always gives the same scenario, in a folder of its own. Of every ten, one has no fire, and in one a strip of
bare ground starves it before the buildings. Run FDS in each folder, then `firenet import` them.
"""

import argparse
import re
from pathlib import Path

import numpy as np

CABIN = Path(__file__).with_name("cabin.fds")
REPLACED = re.compile(r"&(HEAD|TIME|MISC|MESH|WIND|INIT|OBST|TAIL|VENT XB|RAMP ID='(bearing|fireline)')")
MESHES = [
    ("16,16,16", (0, 16, 0, 16, 0, 16)),
    ("16,16,16", (16, 32, 0, 16, 0, 16)),
    ("16,4,8", (0, 32, -8, 0, 0, 16)),
    ("16,4,8", (0, 32, 16, 24, 0, 16)),
    ("16,16,8", (0, 32, -8, 24, 16, 32)),
    ("8,16,16", (32, 48, -8, 24, 0, 32)),
]
NO_FIRE, STARVED = 9, 4  # last digits


class Lot:
    """Positions are counted in fine cells, with the wind blowing roughly along +x."""

    def __init__(self, number: int) -> None:
        self.number, self.random = number, np.random.default_rng(number)
        self.cell_m = 0.8 if number % 5 == 2 else 1.0

    def pick(self, low: int, high: int) -> int:
        return int(self.random.integers(low, high + 1))

    def box(self, *cells: int) -> str:
        return "XB=" + ",".join(f"{self.cell_m * cell:g}" for cell in cells)

    def weather(self) -> list[str]:
        speed, turn = self.random.triangular(2, 4.5, 7.5), self.random.triangular(-50, 0, 50)
        return [f"&MISC TMPA={self.pick(15, 32)} /", f"&WIND SPEED={speed:.1f}, DIRECTION={270 + turn:.0f} /"]

    def fireline(self) -> list[str]:
        """As heat in a volume, a burning vent or burning particles, in turn, with a row of ignitors ahead of it."""
        span, end_s = (self.pick(1, 3), self.pick(13, 15)), self.pick(14, 22)
        strength, volume = self.random.uniform(0.75, 1.25), self.box(2, 4, *span, 0, 1)
        burner = "RAMP_Q='fireline', SPEC_ID='WOOD VAPOR'"
        in_each_cell = "N_PARTICLES_PER_CELL=1, CELL_CENTERED=T"
        kinds = [
            [f"&INIT {volume}, HRRPUV={900 * strength:.0f}, RADIATIVE_FRACTION=0.35, RAMP_Q='fireline' /"],
            [
                f"&SURF ID='burner', HRRPUA={1100 * strength:.0f}, {burner} /",
                f"&VENT {self.box(2, 4, *span, 0, 0)}, SURF_ID='burner' /",
            ],
            [
                f"&SURF ID='torch', HRRPUA={2200 * strength:.0f}, {burner}, GEOMETRY='SPHERICAL', RADIUS=0.1995 /",
                "&PART ID='fireline', SURF_ID='torch', STATIC=T, DRAG_COEFFICIENT=0.01 /",
                f"&INIT PART_ID='fireline', {volume}, {in_each_cell} /",
            ],
        ]
        ramp = [f"&RAMP ID='fireline', T={t}, F={f} /" for t, f in ((0, 0), (1, 1), (end_s - 1, 1), (end_s, 0))]
        ignitors = (
            f"&INIT PART_ID='ignitor', {self.box(4, 5, *span, 0, 1)}, {in_each_cell}, PARTICLE_WEIGHT_FACTOR=20 /"
        )
        return [*ramp, *kinds[self.number % 3], ignitors]

    def ground(self) -> list[str]:
        edge = 2 * self.pick(5, 8)
        grass_end, needles_start = (8, 22) if self.number % 10 == STARVED else (edge, edge)
        return [
            f"&VENT {self.box(2, grass_end, -4, 20, 0, 0)}, SURF_ID='grass' /",
            f"&VENT {self.box(needles_start, 32, -4, 20, 0, 0)}, SURF_ID='needles' /",
        ]

    def buildings(self) -> list[str]:
        x, y, length, width = self.pick(14, 18), self.pick(2, 8), self.pick(3, 5), self.pick(4, 5)
        house_x, house_y = x + length + self.pick(2, 4), self.pick(3, 7)
        house = house_x, min(31, house_x + self.pick(5, 7)), house_y, house_y + self.pick(6, 8)
        sheds = [(x, x + length, y, y + width, 0, self.pick(3, 4))]
        if self.random.random() < 0.4:
            side = y + width + self.pick(1, 3) if y < 6 else y - self.pick(4, 5)
            sheds.append((house_x - 5, house_x - 2, side, side + 3, 0, 2))
        return [
            *(f"&OBST ID='shed {n}', {self.box(*shed)}, SURF_ID='shed' /" for n, shed in enumerate(sheds, 1)),
            f"&OBST ID='house', {self.box(*house, 0, self.pick(4, 5))}, SURF_ID='INERT' /",
        ]

    def text(self, name: str, seconds: float) -> str:
        records = [
            f"&HEAD CHID='{name}' /",
            f"&TIME T_END={seconds} /",
            *(f"&MESH IJK={cells}, {self.box(*bounds)} /" for cells, bounds in MESHES),
            *(line for line in CABIN.read_text().splitlines() if line and not REPLACED.match(line)),
            *self.weather(),
            *([] if self.number % 10 == NO_FIRE else self.fireline()),  # first, since FDS keeps a face's first vent
            *self.ground(),
            *self.buildings(),
        ]
        return "\n".join([*records, "&TAIL /", ""])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--count", type=int, default=20)
    parser.add_argument("--seconds", type=float, default=60)
    options = parser.parse_args()
    for number in range(options.first, options.first + options.count):
        name = f"lot_{number:03}"
        if not (path := options.folder / name / f"{name}.fds").exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(Lot(number).text(name, options.seconds))
            print(path)
