"""The boxes that records describe, and the copies that &MULT makes of them."""

import math
from collections.abc import Sequence

import numpy as np
from jaxtyping import Float, Int

from firenet.fds import limits
from firenet.fds.input.deck import Deck
from firenet.fds.input.record import InputRecord
from firenet.grid.blocks import Block, lattice_indices

Bounds = Float[np.ndarray, "*box 3 2"]
"""The low and the high end along each axis, in m."""
_SIDES = ("XMIN", "XMAX", "YMIN", "YMAX", "ZMIN", "ZMAX")


def read_bounds(record: InputRecord) -> Bounds:
    return np.sort(np.reshape(record.numbers("XB", 6), (3, 2)))


def place_of(record: InputRecord) -> Bounds | None:
    if "XB" in record:
        return read_bounds(record)
    return np.transpose([record.numbers("XYZ", 3)] * 2) if "XYZ" in record else None


def vent_plane(record: InputRecord, within: Bounds) -> Bounds:
    bounds = within.copy()
    if planes := [axis for axis, letter in enumerate("XYZ") if f"PB{letter}" in record]:
        bounds[planes[0]] = record.number(f"PB{'XYZ'[planes[0]]}")
    elif side := record.text("MB") or record.text("DB"):
        if side not in _SIDES:
            raise record.error(f"is on the side '{side}'. Give one of {', '.join(_SIDES)}.")
        axis, end = divmod(_SIDES.index(side), 2)
        bounds[axis] = within[axis, end]
    else:
        bounds = read_bounds(record)
        if (bounds[:, 1] > bounds[:, 0]).all():
            raise record.error("is not flat. Make two of its XB values equal.")
    return bounds


def block_bounds(blocks: Sequence[Block]) -> Bounds:
    low = np.array([block.origin for block in blocks])
    return np.stack([low, low + [[count * block.cell_size for count in block.cells] for block in blocks]], axis=2)


def enclosing(bounds: Bounds) -> Bounds:
    return np.stack([bounds[..., 0].min(axis=0), bounds[..., 1].max(axis=0)], axis=1)


def in_cells(bounds: Bounds, block: Block) -> Float[np.ndarray, "*box 3 2"]:
    """Measured in cells from the block's origin. Rounding removes the noise that map coordinates bring."""
    return ((bounds - np.array(block.origin)[:, None]) / block.cell_size).round(6)


def clip_to(position: Float[np.ndarray, "*box 3 2"], block: Block) -> Float[np.ndarray, "*box 3 2"]:
    return position.clip(0, np.array(block.cells)[:, None])


def nearest_node(position: Float[np.ndarray, "..."]) -> Int[np.ndarray, "..."]:
    return np.floor(position + 0.5).astype(int)


def all_copies(
    deck: Deck, records: Sequence[InputRecord], bounds: Sequence[Bounds] | None = None, limit: int = limits.BOXES
) -> tuple[Bounds, Int[np.ndarray, " box"]]:
    """Every copy of every record's box (its XB unless given), and the record that each comes from."""
    copies, total = [np.zeros((0, 3, 2))], 0
    for number, record in enumerate(records):
        box = read_bounds(record) if bounds is None else bounds[number]
        multiplier = deck.find("MULT", record.text("MULT_ID"), record) if "MULT_ID" in record else None
        total += math.prod(map(len, _index_ranges(multiplier).values())) if multiplier else 1
        if total > limit:
            raise record.error(f"brings the &{record.group} boxes to {total:,}. The limit is {limit:,}: use fewer.")
        copies.append(np.sort(box + _shifts(multiplier)) if multiplier else box[None])
    return np.concatenate(copies), np.repeat(np.arange(len(records)), [len(boxes) for boxes in copies[1:]])


def _index_ranges(multiplier: InputRecord) -> dict[str, range]:
    ranges = {
        letter: range(multiplier.integer(f"{letter}_LOWER", 0), multiplier.integer(f"{letter}_UPPER", 0) + 1)
        for letter in "IJKN"
    }
    if not all(ranges.values()):
        raise multiplier.error("has an upper index below its lower one. Swap them.")
    sequence = ranges.pop("N")
    return ranges if sequence == range(1) else {"N": sequence}


def _shifts(multiplier: InputRecord) -> Bounds:
    ranges = _index_ranges(multiplier)
    shape = [len(indices) for indices in ranges.values()]
    indices = lattice_indices([*shape, 1, 1][:3])[:, : len(shape)] + [indices.start for indices in ranges.values()]
    skips = [(f"{letter}_LOWER_SKIP", f"{letter}_UPPER_SKIP") for letter in ranges]
    low, high = np.transpose([(multiplier.number(a, -np.inf), multiplier.number(b, np.inf)) for a, b in skips])
    if (low >= indices[0]).any() or (high <= indices[-1]).any():
        indices = indices[~((indices >= low) & (indices <= high)).all(axis=1)]
    steps = np.reshape(multiplier.numbers("DXB", 6, 0.0), (3, 2))
    for axis, letter in enumerate("XYZ"):
        steps[axis] = multiplier.number(f"D{letter}", 0.0) or steps[axis]
    offset = np.array([multiplier.number(f"D{letter}0", 0.0) for letter in "XYZ"])
    return offset[:, None] + indices[:, :, None] * steps
