"""The part of a `.smv` file that describes surfaces, meshes, obstructions and vents."""

from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from firenet.fds.export.escaping import one_line
from firenet.fds.export.patches import NO_FACE, Patch, rectangles
from firenet.fds.walls import ORIENTATIONS
from firenet.grid.blocks import CUBE, TOLERANCE, Block, Cell, Grid
from firenet.scene import Scenario
from firenet.scene.surfaces import Surface

_OPEN = 1
"""The number of the OPEN surface. INERT must be 0."""
_PLAIN, _BURNS, _PYROLYSES = "0.8 0.8 0.8", "1.0 0.5 0.0", "0.6 0.7 0.35"


class Box(NamedTuple):
    """An obstruction or a vent within one mesh."""

    low: Int[np.ndarray, " 3"]
    high: Int[np.ndarray, " 3"]
    """Corner indices within the block."""
    source: int
    """For an obstruction, its index in the scenario; for a vent, its surface number in the file."""


def numbers(values: Iterable[float]) -> str:
    return " ".join(f"{value:.12g}" for value in values)


def bounds(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """In FDS's order: x1 x2 y1 y2 z1 z2."""
    return np.stack([low, high], axis=1).ravel()


def _extent(block: Block, box: Box) -> str:
    return numbers(bounds(box.low * block.cell_size + block.origin, box.high * block.cell_size + block.origin))


def _surface_entry(surface: Surface) -> str:
    colour = _BURNS if surface.burning else _PYROLYSES if surface.fuel_load else _PLAIN
    kind = 2 if surface.name == "OPEN" else 0
    return f"SURFACE\n {one_line(surface.name)}\n 5000.0 {surface.emissivity:g}\n {kind} 1.0 1.0 {colour} 1.0\n null"


def _outline_entry(grid: Grid) -> str:
    """The domain's twelve edges. Without them Smokeview outlines every mesh."""
    corners = np.where(CUBE, grid.high, grid.low)
    edges = [numbers([*corners[a], *corners[b]]) for a, b in combinations(range(8), 2) if (a ^ b).bit_count() == 1]
    return "\n ".join(["OUTLINE", str(len(edges)), *edges])


class Geometry:
    """A scenario's surfaces, meshes, obstructions and vents, numbered as a `.smv` file numbers them."""

    def __init__(self, scenario: Scenario, patches: Sequence[Sequence[Patch]]) -> None:
        self._scenario, self._patches = scenario, patches
        surfaces = {name: Surface(name=name) for name in ("INERT", "OPEN")} | {s.name: s for s in scenario.surfaces}
        self._surfaces = list(surfaces.values())
        self._surface_numbers = np.array([list(surfaces).index(surface.name) for surface in scenario.surfaces])
        self._solids = [self._solids_of(number) for number in range(len(patches))]
        self._solid_numbers = [{box.source: n for n, box in enumerate(boxes, 1)} for boxes in self._solids]

    def _solids_of(self, block: int) -> list[Box]:
        """The block's own obstructions, and a flat one for each neighbour's that its gas touches, as FDS has it."""
        boxes = self._scenario.obstructions
        own = [Box(boxes.low[box], boxes.high[box], box) for box in np.flatnonzero(boxes.block == block).tolist()]
        return own + [
            Box(patch.low, patch.high, patch.obstruction)
            for patch in self._patches[block]
            if patch.obstruction >= 0 and boxes.block[patch.obstruction] != block
        ]

    def obstruction_number(self, patch: Patch) -> int:
        """Counted from 1 within the patch's mesh; 0 for the mesh's own side."""
        return self._solid_numbers[patch.block].get(patch.obstruction, 0)

    def _vents_on(self, number: int, orientation: int) -> Iterable[Box]:
        """One side of a block: its walls by surface, and the rest open where it lies on the domain's boundary."""
        grid, axis, is_low = self._scenario.grid, abs(orientation) - 1, orientation > 0
        block = grid.blocks[number]
        gap = (block.origin - grid.low if is_low else grid.high - block.high)[axis]
        gas = grid.cell_view(grid.cell_kind, number).take(0 if is_low else -1, axis) == Cell.GAS
        labels = np.where(gas & (gap < TOLERANCE * block.cell_size), _OPEN, NO_FACE)
        plane = 0 if is_low else block.cells[axis]
        for patch in self._patches[number]:
            if patch.orientation == orientation and patch.low[axis] == plane:
                table = patch.faces.squeeze(axis)
                cells = tuple((np.argwhere(table != NO_FACE) + np.delete(patch.low, axis)).T)
                surfaces = self._surface_numbers[self._scenario.faces.surface[table[table != NO_FACE]]]
                labels[cells] = surfaces if patch.obstruction < 0 else NO_FACE
        for surface, low, high in rectangles(labels):
            yield Box(np.insert(low, axis, plane), np.insert(high, axis, plane), surface)

    def _obstruction_entry(self, number: int) -> str:
        block, boxes, lines = self._scenario.grid.blocks[number], self._scenario.obstructions, []
        for box in self._solids[number]:
            name, sides = boxes.name[box.source], self._surface_numbers[boxes.surfaces[box.source]]
            label = one_line(self._scenario.obstruction_names[name]).replace("!", "_")[:30]
            lines.append(f"{_extent(block, box)} {name + 1} {numbers(sides)}" + (f" ! {label}" if label else ""))
        # Unless it is told which sides are exposed and which have patches, Smokeview paints over their data.
        exposed = {(patch.obstruction, patch.orientation) for patch in self._patches[number]}
        for box in self._solids[number]:
            flags = numbers((box.source, side) in exposed for side in ORIENTATIONS)
            lines.append(f"{numbers(bounds(box.low, box.high))} -1 -1 ! F {flags} {flags}")
        return "\n ".join(["OBST", str(len(self._solids[number])), *lines])

    def _vent_entry(self, number: int, vents: Sequence[Box], first_ordinal: int) -> str:
        block = self._scenario.grid.blocks[number]
        lines = [f"{_extent(block, v)} {n} {v.source} 0.0 0.0 0.0" for n, v in enumerate(vents, first_ordinal)]
        lines += [f"{numbers(bounds(v.low, v.high))} {'-99 -2' if v.source == _OPEN else '99 0'}" for v in vents]
        return "\n ".join(["VENT", f"{len(vents)} 0", *lines])

    def entries(self) -> Iterable[str]:
        """In the order that fdsreader requires."""
        yield from map(_surface_entry, self._surfaces)
        yield _outline_entry(self._scenario.grid)
        yield "TOFFSET\n 0.0 0.0 0.0"
        vent_count = 0
        for number, block in enumerate(self._scenario.grid.blocks):
            yield "OFFSET\n 0.0 0.0 0.0"
            yield f"GRID MESH_{number + 1:07d}\n {numbers(block.cells)} 0"
            yield f"PDIM\n {numbers(bounds(np.array(block.origin), block.high))} 0.0 0.0 0.0"
            for axis, origin, count in zip("XYZ", block.origin, block.corners, strict=True):
                nodes = (numbers([node, origin + node * block.cell_size]) for node in range(count))
                yield "\n ".join([f"TRN{axis}", "0", *nodes])
            yield self._obstruction_entry(number)
            vents = [vent for side in ORIENTATIONS for vent in self._vents_on(number, side)]
            yield self._vent_entry(number, vents, vent_count + 1)
            vent_count += len(vents)
            yield "CVENT\n 0"
