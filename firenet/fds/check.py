"""Whether a run will be usable for training, judged from its input file before FDS is run."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from firenet.fds.input.bounds import block_bounds, clip_to, enclosing, in_cells, nearest_node, read_bounds
from firenet.fds.input.deck import Deck
from firenet.fds.input.namelist import skipped_records
from firenet.fds.input.stops import causes_to_stop
from firenet.fds.input.unmodelled import find_unmodelled, find_unrepresented_forcing
from firenet.fds.input.wind import GRAVITY
from firenet.fds.scenario import Names, assemble, ignored_names, read_walls
from firenet.fields import CORE, STEP_S
from firenet.grid.blocks import Block
from firenet.scene.scenario import Scenario
from firenet.scene.writer import estimate_bytes

_VELOCITIES = [field.quantity for field in CORE.gas if field.name in "uvw"]


@dataclass(frozen=True)
class InputCheck:
    usable: bool
    problems: list[str]
    """Why FDS would stop, the run would lack its fire, or import would refuse it."""
    lines_to_add: list[str]
    warnings: list[str]
    """What import accepts, and the user should know."""
    corners: int
    faces: int
    frames: int
    scene_bytes: int
    scene_bytes_16_bit: int
    """An upper estimate."""


def check_input(path: Path | str, house: Names = (), ignore: Names = ()) -> InputCheck:
    """Input that cannot be read at all, such as meshes that overlap, raises as it does in `read_scenario`."""
    deck = Deck(path)
    scenario, missing_fires, _ = assemble(deck, read_walls(deck), house, find_unmodelled(deck).values())
    found = [(problem, "") for problem in (*causes_to_stop(deck), *missing_fires)]
    for name, description in find_unrepresented_forcing(deck).items():
        if name not in ignored_names(ignore):
            found.append((f"FireNet cannot represent {description}: remove it, or import with --ignore {name}.", ""))
    blocks = scenario.grid.blocks
    found += [*_time_step(deck, scenario), *_intervals(deck), *_volumes(deck, blocks), *_walls(deck)]
    frames = max(int((deck.end_s - deck.start_s) / STEP_S + 1e-6), 0) + 1
    if frames == 1:
        found.append((f"With T_END={deck.end_s:g} the run is shorter than one step of {STEP_S} s: raise it.", ""))
    if not deck["REAC"]:
        found.append(("Without a &REAC, FDS has no MIXTURE FRACTION to write: add the fuel's reaction.", ""))
    return InputCheck(
        usable=not found,
        problems=[problem for problem, _ in found],
        lines_to_add=[line for _, line in found if line],
        warnings=[
            *(note for note in scenario.notes if not any(fire.endswith(note) for fire in missing_fires)),
            *_warnings(deck, scenario),
        ],
        corners=scenario.grid.corner_count,
        faces=len(scenario.faces),
        frames=frames,
        scene_bytes=estimate_bytes(scenario, frames),
        scene_bytes_16_bit=estimate_bytes(scenario, frames, "16-bit"),
    )


def _time_step(deck: Deck, scenario: Scenario) -> Iterator[tuple[str, str]]:
    """FDS writes at most one frame a step. No step exceeds its first estimate, unless RESTRICT_TIME_STEP is off."""
    time, wind = deck.settings("TIME"), deck.settings("WIND")
    grid = scenario.grid
    speed = float(np.hypot(*scenario.wind.velocity(deck.start_s + STEP_S, grid.high[2])))
    if wind.number("SPEED", 0.0) > 0:  # a wind that turns is held as two components of the full speed
        turns = "RAMP_DIRECTION_T" in wind or "RAMP_DIRECTION_Z" in wind or wind.number("SIGMA_THETA", 0.0) > 0
        speed = max(speed, wind.number("SPEED") * math.sqrt(1 + turns))
    buoyant = 0.2 * math.sqrt(GRAVITY * (grid.high[2] - grid.low[2]))
    crossing_s = grid.cell_sizes.min() / max(0.1, buoyant, speed)
    step_s = max(time.number("DT", 0.0), 0.0) or deck.settings("MISC").number("CFL_MAX", 1.0) * crossing_s
    line = f"&TIME DT={STEP_S / 2}, RESTRICT_TIME_STEP=T /"
    if step_s > STEP_S:
        yield (
            f"FDS's own time step is up to {step_s:.2g} s, too long for frames of {STEP_S} s: set DT on &TIME.",
            line,
        )
    elif crossing_s > STEP_S and not time.flag("RESTRICT_TIME_STEP", True):
        yield f"With RESTRICT_TIME_STEP=F, FDS's own time step can grow from DT to beyond {STEP_S} s.", line


def _intervals(deck: Deck) -> Iterator[tuple[str, str]]:
    dump, duration = deck.settings("DUMP"), max(deck.end_s - deck.start_s, STEP_S)
    defaults = {"SL3D": duration / 5, "BNDF": duration / dump.positive("NFRAMES", 1000)}
    for kind, what in (("SL3D", "Volumes"), ("BNDF", "Walls")):
        interval = dump.positive(f"DT_{kind}", defaults[kind])
        if f"RAMP_{kind}" in dump:
            yield f"{what} are written on a schedule of their own: remove RAMP_{kind}.", f"&DUMP DT_{kind}={STEP_S} /"
        elif not np.isclose(STEP_S / interval, max(round(STEP_S / interval), 1)):
            yield f"{what} are written every {interval:g} s, not {STEP_S} s (DT_{kind}).", f"&DUMP DT_{kind}={STEP_S} /"


def _volumes(deck: Deck, blocks: tuple[Block, ...]) -> Iterator[tuple[str, str]]:
    domain = enclosing(block_bounds(blocks))
    filled = {field.quantity: np.zeros(len(blocks), bool) for field in CORE.gas}
    for record in deck["SLCF"]:
        if record.flag("CELL_CENTERED") or any(f"PB{axis}" in record for axis in "XYZ"):
            continue
        if "XB" in record or record.text("DB") == "WHOLE DOMAIN":
            bounds = read_bounds(record) if "XB" in record else domain
            spans = [np.ptp(nearest_node(clip_to(in_cells(bounds, block), block)), axis=1) for block in blocks]
            fills = (np.array(spans) == [block.cells for block in blocks]).all(axis=1)
            for quantity in filled.keys() & {record.text("QUANTITY"), *_VELOCITIES * record.flag("VECTOR")}:
                filled[quantity] |= fills
    extent = ",".join(f"{value:.12g}" for value in domain.ravel())
    for quantity, meshes in filled.items():
        if not meshes.all():
            where = f"mesh {meshes.argmin() + 1}" if meshes.any() else "the domain"
            yield f"No {quantity} volume on nodes fills {where}.", f"&SLCF XB={extent}, QUANTITY='{quantity}' /"


def _walls(deck: Deck) -> Iterator[tuple[str, str]]:
    written = {record.text("QUANTITY") for record in deck["BNDF"]}
    for quantity in (field.quantity for field in CORE.wall if field.quantity not in written):
        yield f"{quantity} is not written on the walls.", f"&BNDF QUANTITY='{quantity}', CELL_CENTERED=T /"
    shown = any(record.flag("BNDF_OBST") or "BNDF_FACE" in record for record in deck["OBST"])
    if not (shown or deck.settings("MISC").flag("BNDF_DEFAULT", True)):
        yield "BNDF_DEFAULT=F leaves every wall out of the wall files.", "&MISC BNDF_DEFAULT=T /"


def _warnings(deck: Deck, scenario: Scenario) -> Iterator[str]:
    on_cells = {record.text("QUANTITY") for record in deck["BNDF"] if record.flag("CELL_CENTERED")}
    on_nodes = {record.text("QUANTITY") for record in deck["BNDF"]} - on_cells
    if on_nodes & {field.quantity for field in CORE.wall}:
        yield "Wall data on nodes has to be converted. CELL_CENTERED=T on each &BNDF is exact."
    if not deck.settings("MISC").flag("BNDF_DEFAULT", True):
        yield "BNDF_DEFAULT=F leaves the ground out of the wall files, so training cannot see it burn."
    for group, switch in (("OBST", "BNDF_OBST"), ("MESH", "BNDF_MESH")):
        if hidden := [record for record in deck[group] if not record.flag(switch, True)]:
            yield f"{switch}=F leaves walls out of the wall files ({hidden[0].place})."
    if not scenario.faces.is_house.any():
        yield "No obstruction counts as the house, so there is no dose to learn."
    if not scenario.sources:
        yield "There is no fireline and no ignitor."
    for line in skipped_records(deck.texts[0]):
        yield f"FDS takes line {line} for a comment: a record needs upper case, and no tab before its &."
