"""Write FDS input files for varied lots: any domain, meshes, fireline, buildings, fuel, trees and terrain.

    python examples/write_lots.py runs/lots --first 0 --count 250

A number always gives the same input, in a folder of its own. Numbers come in families of five that share a split:
three unrelated lots, a fourth lot, and that lot with one thing changed, which may be FDS's seed alone.

With `--known-to general`, every lot has the fuels and the fireline of `cabin`, and only unrelated lots that those
weights accept are written, all in one folder. Such runs calibrate the weights.
"""

import argparse
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count, islice, pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import firenet

CABIN = Path(__file__).with_name("cabin.fds")
KEPT = ("SPEC", "REAC", "MATL", "DUMP", "BNDF", "VENT DB", "SURF ID='(?:shed|hot rod)'", "RAMP ID='pmma", "PART")
QUANTITIES = ("TEMPERATURE", "U-VELOCITY", "V-VELOCITY", "W-VELOCITY", "MIXTURE FRACTION", "INTEGRATED INTENSITY")
FAMILY = 5
MOST_TRIES = 5000
SPLITS = ("train",) * 7 + ("calibration", "calibration", "test")

Box = tuple[float, ...]  # x, x, y, y, z, z in m. The fire runs along +x, and the fine cells start at the origin.


@dataclass(frozen=True)
class Lot:
    seconds: float
    meshes: list[tuple[float, Box]]
    cell_m: float
    ambient_c: int
    wind: tuple[float, float]
    fireline: Box
    fireline_kind: int
    strength: float
    fireline_s: int
    ground: Box
    grass_end_m: float
    loads: tuple[float, float]
    moisture: float
    bare: list[Box]
    house: list[Box]
    sheds: list[Box]
    trees: list[Box]
    steps: list[Box]
    seed: int = 0


def shell(outer: np.ndarray, inner: np.ndarray, random: np.random.Generator) -> list[np.ndarray]:
    """The boxes that fill `outer` around `inner`, cut along the axes in a random order."""
    boxes, rest = [], outer.copy()
    for axis in random.permutation(3):
        for side in (0, 1):
            if abs(rest[axis, side] - inner[axis, side]) > 1e-6:
                boxes.append(rest.copy())
                boxes[-1][axis, 1 - side] = rest[axis, side] = inner[axis, side]
    return boxes


def draw_meshes(random: np.random.Generator, cell_m: float, fine: np.ndarray) -> list[tuple[float, Box]]:
    """Fine cells over the lot, twice their size around it, and four times in a large domain."""
    unit, large = 4 * cell_m, random.random() < 0.35
    extents = random.uniform((36, 24, 20), (130, 100, 64) if large else (68, 48, 36)) * min(1, 1.5 * cell_m)

    def around(inner: np.ndarray, wanted: np.ndarray, least: int) -> np.ndarray:
        spare = np.rint((wanted - np.ptp(inner, axis=1)) / unit).clip(min=0)
        before = np.rint(spare * random.uniform(0, 1, 3)) * (1, 1, 0)
        margins = np.stack([before, spare - before], axis=1)
        margins[2, 1] = max(margins[2, 1], least)
        return inner + unit * np.where(margins > 0, margins.clip(min=least), 0) * (-1, 1)

    middle = around(fine, np.add(np.ptp(fine, axis=1), (16, 16, 8)) if large else extents, 2)
    cut = 2 * cell_m * random.integers(3, round(fine[0, 1] / cell_m / 2) - 2)
    meshes = [(cell_m, (*span, *fine[1:].ravel())) for span in pairwise((0, cut, fine[0, 1]))]
    meshes += [(2 * cell_m, tuple(box.ravel())) for box in shell(middle, fine, random)]
    if large:
        meshes += [(unit, tuple(box.ravel())) for box in shell(around(middle, extents, 3), middle, random)]
    return meshes


def draw_lot(number: int) -> Lot:
    random = np.random.default_rng([2027, number])
    cell_m = float(random.choice([1.0, 0.8, 0.5], p=[0.6, 0.34, 0.06]))
    small = cell_m == 0.5  # which costs FDS sixteen times as much for each m³

    def length(low: float, high: float, cells: int = 1) -> float:
        return cells * cell_m * round(random.uniform(low, high) / cell_m / cells)

    line_m, run_up_m = length(8, 10 if small else 24, 2), length(5, 7 if small else 20)
    line_x = length(1, 3)
    shed_count, (house_x, house_y, house_z) = (
        random.choice([0, 1, 1, 1, 2, 2, 3]),
        (length(5, 9), length(5, 11), length(3, 6)),
    )
    shed, gap_m = (length(2, 5), length(3, 6), length(2, 4)), length(1, 3 if small else 8)
    front = line_x + 2 + run_up_m
    x = front + (shed[0] + gap_m if shed_count else 0)
    sizes = np.array(
        [x + house_x + 2, max(line_m + 2, house_y + 4, 12 if small else 16), length(8, 8 if small else 16)]
    )
    fine = np.stack([np.zeros(3), 4 * cell_m * np.ceil(sizes / cell_m / 4 - 1e-6)], axis=1)
    meshes, width_m = draw_meshes(random, cell_m, fine), fine[1, 1]

    y = length(1, width_m - house_y - 1)
    house = [(x, x + house_x, y, y + house_y, 0, house_z)]
    if (shape := random.integers(3)) == 1:  # a stepped roof
        house.append((x + cell_m, x + house_x - cell_m, y, y + house_y, house_z, house_z + cell_m))
    elif shape == 2:  # an L
        notch_x, notch_y = x + length(2, house_x - 2), y + length(2, house_y - 2)
        house = [(notch_x, *house[0][1:]), (x, notch_x, y, notch_y, 0, house_z)]
    shed_y = min(max(y + length(-3, house_y - 1), cell_m), width_m - shed[1] - cell_m)
    sheds = [(front, front + shed[0], shed_y, shed_y + shed[1], 0, shed[2])][:shed_count]
    for side in random.permutation(2)[: max(shed_count - 1, 0)]:
        start, apart, depth = x + length(0, 3), length(1, 5), length(2, 3)
        low = y + house_y + apart if side else y - apart - depth
        if 0 <= low <= width_m - depth:
            sheds.append((start, start + length(2, 4), low, low + depth, 0, length(2, 3)))

    bare, trees, steps = [], [], []
    if random.random() < 0.25:
        margin = length(1, 5)
        bare.append((x - margin, x + house_x + margin, y - margin, y + house_y + margin, 0, 0))
    if random.random() < 0.15:
        start = length(line_x + 5, front)
        bare.append((start, start + length(1, 6), -8, width_m + 8, 0, 0))
    for _ in range(random.choice([0, 0, 0, 0, 1, 2])):
        low_x, low_y, crown = length(line_x + 4, x - 3), length(0, width_m - 3), length(2, 3)
        trees.append((low_x, low_x + crown, low_y, low_y + crown, 4, 4 + length(2, 4)))
    floor = 0.0
    if random.random() < 0.12 and run_up_m > 7:  # the fire starts on a terrace, and runs down its steps
        ends = sorted((length(line_x + 4, front - 2) for _ in range(random.integers(1, 3))), reverse=True)
        steps = [(0, end, 0, width_m, n * cell_m, (n + 1) * cell_m) for n, end in enumerate(ends)]
        floor = len(steps) * cell_m
    line_y, margin = length(0, width_m - line_m), length(0, 6, 2)
    return Lot(
        seconds=float(random.choice([60, 200, 420], p=[0.78, 0.19, 0.03])) if not small else 60.0,
        meshes=meshes,
        cell_m=cell_m,
        ambient_c=int(random.integers(10, 36)),
        wind=(round(random.uniform(2, 7), 1), round(270 + random.triangular(-45, 0, 45))),
        fireline=(line_x, line_x + length(2, 2), line_y, line_y + line_m, floor, floor + length(1, 1)),
        fireline_kind=int(random.integers(3)),
        strength=float(3 ** random.triangular(-1, 0.3, 1)) * (random.random() > 0.02),
        fireline_s=int(random.integers(14, 25)),
        ground=(line_x, fine[0, 1], -margin, width_m + margin, 0, 0),
        grass_end_m=length(line_x + 4, x + house_x, 2),
        loads=(round(1.5 * random.uniform(0.7, 1.5), 2), round(2.5 * random.uniform(0.7, 1.4), 2)),
        moisture=round(random.triangular(0.02, 0.05, 0.12), 3),
        bare=bare,
        house=house,
        sheds=sheds,
        trees=trees,
        steps=steps,
    )


def with_one_change(lot: Lot, number: int) -> Lot:
    (x, _, y, _, *_), (_, far_x, _, far_y, *_) = np.min(lot.house, axis=0), np.max(lot.house, axis=0)
    margin = 3 * lot.cell_m
    changes = [
        {"sheds": lot.sheds[1:]},
        {"sheds": [(box[0] - margin, box[1] - margin, *box[2:]) for box in lot.sheds]},
        {"bare": [*lot.bare, (x - margin, far_x + margin, y - margin, far_y + margin, 0, 0)]},
        {"wind": (lot.wind[0] + (1.5 if lot.wind[0] < 5 else -1.5), lot.wind[1])},
        {"moisture": lot.moisture + 0.04},
        {"seed": 1},
    ]
    changed = replace(lot, **changes[number // FAMILY % len(changes)])
    return replace(lot, seed=1) if changed == lot else changed


def xb(box: Box) -> str:
    return "XB=" + ",".join(f"{value + 0:.6g}" for value in box)


def fireline_records(lot: Lot) -> list[str]:
    """As heat in a volume, a burning vent or burning particles, with a row of ignitors ahead of it."""
    (_, end_x, *span, floor, top), end_s = lot.fireline, lot.fireline_s
    burner, in_each_cell = "RAMP_Q='fireline', SPEC_ID='WOOD VAPOR'", "N_PARTICLES_PER_CELL=1, CELL_CENTERED=T"
    per_cell = lot.cell_m**3
    kinds = [
        [f"&INIT {xb(lot.fireline)}, HRRPUV={900 * lot.strength:.0f}, RADIATIVE_FRACTION=0.35, RAMP_Q='fireline' /"],
        [
            f"&SURF ID='burner', HRRPUA={1100 * lot.strength:.0f}, {burner} /",
            f"&VENT {xb((*lot.fireline[:5], floor))}, SURF_ID='burner' /",
        ],
        [
            f"&SURF ID='torch', HRRPUA={2200 * lot.strength:.0f}, {burner}, GEOMETRY='SPHERICAL', RADIUS=0.1995 /",
            "&PART ID='fireline', SURF_ID='torch', STATIC=T, DRAG_COEFFICIENT=0.01 /",
            f"&INIT PART_ID='fireline', {xb(lot.fireline)}, {in_each_cell}, PARTICLE_WEIGHT_FACTOR={per_cell:.3g} /",
        ],
    ]
    ramp = [f"&RAMP ID='fireline', T={t}, F={f} /" for t, f in ((0, 0), (1, 1), (end_s - 1, 1), (end_s, 0))]
    row = xb((end_x, end_x + top - floor, *span, floor, top))
    ignitors = f"&INIT PART_ID='ignitor', {row}, {in_each_cell}, PARTICLE_WEIGHT_FACTOR={20 * per_cell:.3g} /"
    return [*ramp, *kinds[lot.fireline_kind], ignitors] if lot.strength else []


def ground_records(lot: Lot) -> list[str]:
    """Bare ground comes first, since FDS keeps a face's first vent."""
    beds = [
        f"&SURF ID='{name}', MATL_ID(1,1)='dry plant', MATL_ID(2,1)='soil', THICKNESS(1:2)={depth},0.1, "
        f"MASS_PER_VOLUME(1)={load}, MOISTURE_CONTENT(1)={lot.moisture:.3g}, SURFACE_VOLUME_RATIO(1)={ratio}, "
        "DRAG_COEFFICIENT=2.8, TIME_STEP_FACTOR=15 /"
        for (name, depth, ratio), load in zip((("grass", 0.43, 9000), ("needles", 0.35, 7000)), lot.loads, strict=True)
    ]
    start, end, *rest = lot.ground
    return [
        *beds,
        *(f"&VENT {xb(box)}, SURF_ID='INERT' /" for box in lot.bare),
        f"&VENT {xb((start, lot.grass_end_m, *rest))}, SURF_ID='grass' /",
        f"&VENT {xb((lot.grass_end_m, end, *rest))}, SURF_ID='needles' /",
        *(f"&OBST {xb(box)}, SURF_IDS='grass','INERT','INERT' /" for box in lot.steps),
    ]


def tree_records(lot: Lot) -> list[str]:
    foliage = [
        "&SURF ID='foliage', MATL_ID='dry plant', MOISTURE_CONTENT=0.9, SURFACE_VOLUME_RATIO=4000., LENGTH=0.05, "
        "GEOMETRY='CYLINDRICAL' /",
        "&PART ID='foliage', SURF_ID='foliage', STATIC=T, DRAG_COEFFICIENT=2.8 /",
    ]
    crown = "N_PARTICLES_PER_CELL=1, CELL_CENTERED=T, MASS_PER_VOLUME=0.1, DRY=T"
    return [*foliage, *(f"&INIT PART_ID='foliage', {xb(box)}, {crown} /" for box in lot.trees)] if lot.trees else []


def input_text(name: str, lot: Lot) -> str:
    records = [
        f"&HEAD CHID='{name}' /",
        f"&TIME T_END={lot.seconds} /",
        f"&MISC TMPA={lot.ambient_c}{f', RND_SEED={lot.seed}' if lot.seed else ''} /",
        f"&WIND SPEED={lot.wind[0]:.1f}, DIRECTION={lot.wind[1]} /",
        *(
            f"&MESH IJK={','.join(f'{cells:.0f}' for cells in np.diff(box)[::2] / size)}, {xb(box)} /"
            for size, box in lot.meshes
        ),
        *re.findall(rf"^&(?:{'|'.join(KEPT)})[^/]*/", CABIN.read_text(), re.MULTILINE),
        *fireline_records(lot),
        *ground_records(lot),
        *tree_records(lot),
        *(f"&OBST ID='shed {n}', {xb(box)}, SURF_ID='shed' /" for n, box in enumerate(lot.sheds, 1)),
        *(f"&OBST ID='house {n}', {xb(box)}, SURF_ID='INERT' /" for n, box in enumerate(lot.house, 1)),
        *(f"&SLCF DB='WHOLE DOMAIN', QUANTITY='{quantity}' /" for quantity in (*QUANTITIES, "HRRPUV")),
    ]
    return "\n".join([*records, "&TAIL /", ""])


def split_lots(first: int) -> Iterator[tuple[str, str]]:
    """Each input's path within the folder, and its text."""
    for number in count(first):
        lot = with_one_change(draw_lot(number - 1), number) if number % FAMILY == FAMILY - 1 else draw_lot(number)
        name = f"lot_{number:04}"
        yield f"{SPLITS[number // FAMILY % len(SPLITS)]}/{name}/{name}.fds", input_text(name, lot)


def known_lots(first: int, weights: str) -> Iterator[tuple[str, str]]:
    ranges = firenet.load_model(weights).trained_ranges
    with TemporaryDirectory() as folder:
        for number in range(first, first + MOST_TRIES):
            lot, name, trial = draw_lot(number), f"lot_{number:04}", Path(folder) / "trial.fds"
            lot = replace(lot, fireline_kind=0, strength=lot.strength**0.2, loads=(1.5, 2.5), moisture=0.05)
            trial.write_text(text := input_text(name, lot))
            if lot.strength and not ranges.beyond(firenet.read_scenario(trial), lot.seconds):
                yield f"{name}/{name}.fds", text


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--count", type=int, default=250)
    parser.add_argument("--known-to", metavar="WEIGHTS")
    options = parser.parse_args()
    lots = known_lots(options.first, options.known_to) if options.known_to else split_lots(options.first)
    for name, text in islice(lots, options.count):
        if not (path := options.folder / name).exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
