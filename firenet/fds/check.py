"""Whether a run will be usable for training, judged from its input file before FDS is run."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from firenet.fds.input.bounds import block_bounds, clip_to, enclosing, in_cells, nearest_node, read_bounds
from firenet.fds.input.deck import Deck
from firenet.fds.input.namelist import skipped_records
from firenet.fds.input.unmodelled import find_unmodelled
from firenet.fds.scenario import Names, build_scenario, read_walls
from firenet.fields import CORE, STEP_S
from firenet.grid.blocks import Block
from firenet.scene.scenario import Scenario
from firenet.scene.writer import estimate_bytes

_VELOCITIES = [field.quantity for field in CORE.gas if field.name in "uvw"]


@dataclass(frozen=True)
class InputCheck:
    usable: bool
    problems: list[str]
    """Why import would refuse the run."""
    lines_to_add: list[str]
    warnings: list[str]
    """What import accepts, and the user should know."""
    corners: int
    faces: int
    frames: int
    scene_bytes: int


def check_input(path: Path | str, house: Names = ()) -> InputCheck:
    """Input that cannot be read at all, such as meshes that overlap, raises as it does in `read_scenario`."""
    deck = Deck(path)
    scenario = build_scenario(deck, read_walls(deck), house, find_unmodelled(deck).values())
    found = [*_intervals(deck), *_volumes(deck, scenario.grid.blocks), *_walls(deck)]
    frames = max(int((deck.end_s - deck.start_s) / STEP_S + 1e-6), 0) + 1
    if frames == 1:
        found.append((f"The run is shorter than one step of {STEP_S} s: raise T_END on &TIME.", ""))
    if not deck["REAC"]:
        found.append(("Without a &REAC, FDS has no MIXTURE FRACTION to write: add the fuel's reaction.", ""))
    return InputCheck(
        usable=not found,
        problems=[problem for problem, _ in found],
        lines_to_add=[line for _, line in found if line],
        warnings=[*scenario.notes, *_warnings(deck, scenario)],
        corners=scenario.grid.corner_count,
        faces=len(scenario.faces),
        frames=frames,
        scene_bytes=estimate_bytes(scenario, frames),
    )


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
