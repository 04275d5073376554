"""What a designer changes on a lot, as changes to the records of its input."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import groupby

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.spatial import KDTree

from firenet.errors import FireNetError
from firenet.fds.input.bounds import Bounds, all_copies, enclosing, place_of
from firenet.fds.input.burning import is_burner
from firenet.fds.input.deck import Deck
from firenet.fds.input.materials import read_layers, thickness
from firenet.fds.input.obstructions import obstruction_names
from firenet.fds.input.particles import placements
from firenet.fds.input.record import FIRST, InputRecord
from firenet.fds.input.rewriting import Rewrite, Value
from firenet.fds.input.sources import plants, volume_sources
from firenet.grid.blocks import Cell
from firenet.grid.faces import Role
from firenet.scene.scenario import Scenario

WIDEST_PLANT_M = 15.0
_SAME_M = 1e-6
_NEAREST_FOOTPRINTS = 8


def _matching(deck: Deck, names: Sequence[str], pattern: str, kind: str) -> list[int]:
    found = [number for number, name in enumerate(names) if name == pattern or fnmatchcase(name, pattern)]
    if not found:
        known = ", ".join(f"'{name}'" for name in list(dict.fromkeys(names))[:12]) or "none"
        raise FireNetError(f"{deck.path} has no {kind} '{pattern}'. Its IDs include: {known}.")
    return found


def _building(deck: Deck, scenario: Scenario, pattern: str) -> list[InputRecord]:
    """Its obstructions, and the vents, holes and devices on it. The ground under it is not among them."""
    names = obstruction_names(deck)
    own, (boxes, source) = _matching(deck, names, pattern, "obstruction"), all_copies(deck, deck["OBST"])
    is_own, is_house = np.isin(source, own), np.isin(np.array(names)[source], scenario.house_names)
    extent, fittings = enclosing(boxes[is_own]), []
    cell_m = scenario.grid.cell_sizes[scenario.obstructions.block[np.isin(scenario.obstructions.name, own)]].max(
        initial=0
    )
    for record in (*deck["VENT"], *deck["HOLE"], *deck["DEVC"]):
        if (place := place_of(record)) is None or (record.group == "DEVC" and "IOR" not in record):
            continue
        # FDS snaps a vent to the nearest plane, and finds a device's wall from the cell that holds it.
        reach, centre = cell_m if record.group == "DEVC" else cell_m / 2, place.mean(axis=1)
        holds = ((boxes[..., 0] - reach <= centre) & (centre <= boxes[..., 1] + reach)).all(axis=1)
        holds &= place[2, 1] > boxes[:, 2, 0] - reach * (record.integer("IOR", 0) == -3)
        if 0 < abs(side := record.integer("IOR", 0)) <= 3:
            holds &= np.abs(boxes[:, abs(side) - 1, int(side > 0)] - centre[abs(side) - 1]) <= reach
        holds &= is_house if (holds & is_house).any() else True  # on a shared wall, it is the house's
        fits = ((extent[:, 0] - reach <= place[:, 0]) & (place[:, 1] <= extent[:, 1] + reach)).all()
        if (holds & is_own).any() and (fits or record.group == "HOLE"):
            fittings.append(record)
    return [deck["OBST"][number] for number in own] + fittings


def _transform(
    rewrite: Rewrite, record: InputRecord, offset: Float[np.ndarray, " 3"], factor: Float[np.ndarray, " 3"] | float = 1
) -> None:
    changes: dict[str, Value] = {}
    if "XB" in record:
        changes["XB"] = (np.reshape(record.numbers("XB", 6), (3, 2)).T * factor + offset).T
    if "XYZ" in record:
        changes["XYZ"] = np.multiply(record.numbers("XYZ", 3), factor) + offset
    if not changes:
        raise record.error("has neither XB nor XYZ, so it cannot be moved. Give it its place with XB.")
    rewrite.set(record, changes)


def move_building(deck: Deck, rewrite: Rewrite, scenario: Scenario, pattern: str, offset_m: Sequence[float]) -> None:
    for record in _building(deck, scenario, pattern):
        _transform(rewrite, record, np.array(offset_m))


def remove_building(deck: Deck, rewrite: Rewrite, scenario: Scenario, pattern: str) -> None:
    removed = _building(deck, scenario, pattern)
    first = deck["OBST"].index(removed[0])
    for record, name in zip(deck["OBST"][first:], obstruction_names(deck)[first:], strict=True):
        if "ID" not in record:  # its name counts the records before it, and must not pass to another
            rewrite.set(record, {"ID": name})
    for record in removed:
        rewrite.remove(record)


def add_building(deck: Deck, rewrite: Rewrite, name: str, xb: Sequence[float], surface: str) -> None:
    if len(xb) != 6:
        raise FireNetError(f"The building '{name}' has {len(xb)} bounds. Give six, as in XB: x, x, y, y, z, z in m.")
    if name in obstruction_names(deck):
        raise FireNetError(f"{deck.path} already has an obstruction '{name}'. Give the new building another name.")
    rewrite.add("OBST", {"ID": name, "XB": xb, "SURF_ID": surface})


def _face_bounds(scenario: Scenario, faces: Int[np.ndarray, " n"]) -> Bounds:
    return scenario.faces.bounds(scenario.grid)[faces].round(6)


def _ground_under_buildings(scenario: Scenario) -> Bounds:
    grid = scenario.grid
    solid = np.flatnonzero(grid.cell_kind == Cell.SOLID)
    centres, half = grid.cell_centres(solid), grid.size_of_cells(solid)[:, None] / 2
    below = grid.cells_at(centres - 1.01 * half * (0, 0, 1))
    stands = (below < 0) | (grid.cell_kind[below] == Cell.TERRAIN)
    return np.stack([centres - half, centres + half * (1, 1, -1)], axis=2)[stands].round(6)


def _near_house(scenario: Scenario, points: Float[np.ndarray, "n 3"], distance_m: float) -> Bool[np.ndarray, " n"]:
    """Seen from above, from the house's outline. What lies under its roof is near."""
    footprints = np.unique(_face_bounds(scenario, np.flatnonzero(scenario.faces.is_house))[:, :2], axis=0)
    count = list(range(1, 1 + min(_NEAREST_FOOTPRINTS, len(footprints))))
    nearest = footprints[KDTree(footprints.mean(axis=2)).query(points[:, :2], count)[1]]
    gaps = np.maximum(nearest[..., 0] - points[:, None, :2], points[:, None, :2] - nearest[..., 1]).clip(min=0)
    return np.linalg.norm(gaps, axis=2).min(axis=1) <= distance_m + _SAME_M


def _merged(boxes: Bounds) -> list[list[float]]:
    """Rectangles that line up side by side, joined along each axis in turn."""
    rows = boxes.reshape(-1, 6).tolist()
    for low in (0, 2, 4):

        def across(row: list[float], low: int = low) -> list[float]:
            return row[:low] + row[low + 2 :]

        joined: list[list[float]] = []
        for _, line in groupby(sorted(rows, key=lambda row: (across(row), row[low])), across):
            first, *others = line
            joined.append(first)
            for row in others:
                if row[low] == joined[-1][low + 1] > joined[-1][low]:
                    joined[-1][low + 1] = row[low + 1]
                else:
                    joined.append(row)
        rows = joined
    return rows


def clear_fuel(deck: Deck, rewrite: Rewrite, scenario: Scenario, distance_m: float) -> None:
    if not scenario.house_area_m2:
        raise FireNetError(f"{deck.path} has no house to clear around. Say which obstructions it is, with --house.")
    grid, faces = scenario.grid, scenario.faces
    fuel = np.flatnonzero((faces.role == Role.GROUND_FUEL) & ~faces.is_house)
    built_on = _ground_under_buildings(scenario)  # which a later edit may lay open
    boxes = np.concatenate([_face_bounds(scenario, fuel), built_on])
    sides = np.concatenate([faces.orientation[fuel], np.full(len(built_on), 3)])
    near = _near_house(scenario, boxes.mean(axis=2), distance_m)
    for side in np.unique(sides[near]):
        for box in _merged(boxes[near & (sides == side)]):
            rewrite.add("VENT", {"XB": box, "IOR": side, "SURF_ID": "INERT"}, first=True)  # a face's first vent counts
    for record, plant in plants(deck, grid).items():
        near = _near_house(scenario, centres := grid.cell_centres(plant.cells), distance_m)
        if near.any() and not near.all() and np.ptp(centres[:, :2], axis=0).max() > WIDEST_PLANT_M:
            raise record.error(
                f"places vegetation over more than {WIDEST_PLANT_M:g} m, partly within {distance_m:g} m of the house. "
                "Split it into one record for each plant, or clear it in the file."
            )
        if near.any():
            rewrite.remove(record)


def _with_front_layer(surface: InputRecord, name: str, value: float) -> dict[str, Value]:
    layers = max((layer for layer, _ in surface.subscripts(name)), default=1)
    return {name: [value, *(surface.number(name, 0.0, (layer, 1)) for layer in range(2, layers + 1))]}


def change_fuel(deck: Deck, rewrite: Rewrite, pattern: str, moisture: float | None, load_kg_m2: float | None) -> None:
    beds = [surface for surface in deck["SURF"] if any(layer.is_bed for layer in read_layers(deck, surface)[:1])]
    if pattern != "*" and load_kg_m2 is None:  # live plants are far wetter than beds, and so change only by name
        beds += dict.fromkeys(own.surface for own in placements(deck) if own.is_vegetation and own.surface not in beds)
    for number in _matching(deck, [bed.text("ID") for bed in beds], pattern, "fuel bed"):
        bed = beds[number]
        if moisture is not None:
            name = "MOISTURE_FRACTION" if "MOISTURE_FRACTION" in bed else "MOISTURE_CONTENT"
            rewrite.set(bed, _with_front_layer(bed, name, moisture))
        if load_kg_m2 is not None:
            if not thickness(bed):
                raise bed.error("has no depth to spread a load over. Give it a THICKNESS.")
            rewrite.set(bed, _with_front_layer(bed, "MASS_PER_VOLUME", load_kg_m2 / thickness(bed)))


def _surfaces_of(deck: Deck, record: InputRecord) -> Iterator[InputRecord]:
    holder = deck.named("PART").get(record.text("PART_ID")) if record.group == "INIT" else record
    names = [name for key in ("SURF_ID", "SURF_IDS", "SURF_ID6") for name in holder.texts(key)] if holder else []
    return (surface for name in names if (surface := deck.named("SURF").get(name)) and is_burner(deck, surface))


def _fireline(deck: Deck, scenario: Scenario) -> tuple[list[InputRecord], list[InputRecord]]:
    """The records that place heat, ignitors or burners, and the burners' surfaces."""
    placed = [*volume_sources(deck, scenario.grid)]
    placed += [record for record in (*deck["VENT"], *deck["OBST"]) if any(_surfaces_of(deck, record))]
    if not placed:
        raise FireNetError(f"{deck.path} has no fireline to change. Add a heat source or a burner.")
    return placed, list(dict.fromkeys(surface for record in placed for surface in _surfaces_of(deck, record)))


def change_fireline(
    deck: Deck, rewrite: Rewrite, scenario: Scenario, offset_m: Sequence[float], strength: float, length: float
) -> None:
    placed, burners = _fireline(deck, scenario)
    if any(offset_m) or length != 1:
        places = np.array([place for place in map(place_of, placed) if place is not None] or np.zeros((1, 3, 2)))
        extent, factor = enclosing(places), np.ones(3)
        factor[np.ptp(extent[:2], axis=1).argmax()] = length
        for record in (*placed, *(burner for burner in burners if "XYZ" in burner)):
            if length != 1 and ("MULT_ID" in record or "N_PARTICLES" in record or "SHAPE" in record):
                raise record.error("cannot be stretched, for its MULT_ID, N_PARTICLES or SHAPE. Change it in the file.")
            _transform(rewrite, record, offset_m + extent.mean(axis=1) * (1 - factor), factor)
    if strength != 1:
        for record in (*placed, *burners):
            for name in ("HRRPUV", "HRRPUA", "MLRPUA"):
                if name in record:
                    rewrite.set(record, {name: strength * record.number(name)})
            if "MASS_FLUX" in record:
                flux = strength * record.number("MASS_FLUX", 0.0, FIRST)
                rewrite.set(record, _with_front_layer(record, "MASS_FLUX", flux))


def change_wind(deck: Deck, rewrite: Rewrite, scenario: Scenario, speed_m_s: float, direction_deg: float) -> None:
    if "RAMP_DIRECTION_Z" in deck.settings("WIND") or any("VEL" in surface for surface in deck["SURF"]):
        raise FireNetError(
            f"The wind of {deck.path} comes from an inlet or turns with height, and cannot be rewritten. Change it in "
            "the file, or use the scenario's own with_wind."
        )
    steady = scenario.with_wind(speed_m_s, direction_deg).wind
    values: dict[str, Value] = {"SPEED": steady.speed.y[0], "DIRECTION": direction_deg}
    replaced = ("RAMP_SPEED_T", "RAMP_DIRECTION_T", "U0", "V0", "U_STAR", "SIGMA_THETA", *values)
    for record in deck["WIND"]:
        rewrite.set(record, dict.fromkeys(replaced) | (values if record is deck["WIND"][-1] else {}))
    if not deck["WIND"]:
        rewrite.add("WIND", values)
