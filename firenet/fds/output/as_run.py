"""Checking the input file's geometry against the `.smv`, which is what FDS ran."""

import numpy as np
from jaxtyping import Float, Int

from firenet.errors import FireNetError
from firenet.fds.geometry import OPEN, Geometry, Piece, Vent, area_factor
from firenet.fds.input.bounds import block_bounds, in_cells
from firenet.fds.input.catalogue import SurfaceCatalogue
from firenet.fds.input.deck import Deck
from firenet.fds.input.meshes import cubic_blocks, stretched_cells
from firenet.fds.output.smv import Smv
from firenet.fds.scenario import read_walls
from firenet.fds.walls import Walls, find_walls
from firenet.grid.blocks import TOLERANCE, Block

_PRINTED_TO_M = 1e-5


def walls_as_run(deck: Deck, smv: Smv) -> tuple[Walls, list[str]]:
    """The input's walls if the `.smv` agrees with them. Otherwise the `.smv`'s, and a note on what differs."""
    planned = read_walls(deck)
    blocks = _blocks(smv, planned.grid.blocks)
    geometry = _geometry(smv, deck, blocks)
    if _layout(geometry) == _layout(planned.geometry):
        return planned, []
    ran = find_walls(geometry)  # other boxes may still make the same walls, as around a hole
    if blocks is not planned.grid.blocks:
        differences = ["the meshes"]
    else:
        cells = np.count_nonzero(planned.grid.cell_kind != ran.grid.cell_kind)
        faces = _count_different_faces(planned, ran)
        differences = [f"{count:,} {what}" for count, what in ((cells, "solid cells"), (faces, "wall faces")) if count]
    if not differences:
        return planned, []
    return ran, [f"{smv.path.name} differs from {deck.path.name} in {' and '.join(differences)}, and is followed."]


def _layout(geometry: Geometry) -> tuple[object, ...]:
    boxes = geometry.obstructions
    vents = [(vent.block, vent.nodes.tolist(), vent.surface) for vent in geometry.vents]
    table = np.column_stack([boxes.block, boxes.low, boxes.high, boxes.surfaces])
    return geometry.blocks, table.tobytes(), vents, geometry.default_surface


def _count_different_faces(first: Walls, second: Walls) -> int:
    keys = [8 * walls.faces.cell + walls.faces.orientation for walls in (first, second)]
    _, in_first, in_second = np.intersect1d(keys[0], keys[1], assume_unique=True, return_indices=True)
    resurfaced = np.count_nonzero(first.faces.surface[in_first] != second.faces.surface[in_second])
    return len(keys[0]) + len(keys[1]) - 2 * len(in_first) + int(resurfaced)


def _blocks(smv: Smv, planned: tuple[Block, ...]) -> tuple[Block, ...]:
    """`planned` itself where they agree, since the `.smv` rounds its coordinates."""
    for number, mesh in enumerate(smv.meshes, 1):
        for steps in map(np.diff, mesh.nodes.values()):
            if len(steps) and np.ptp(steps) > TOLERANCE * steps.mean() + 2 * _PRINTED_TO_M:
                raise stretched_cells(str(smv.path), number)
    bounds = np.array([mesh.bounds for mesh in smv.meshes])
    counts = np.array([mesh.cells for mesh in smv.meshes], int)
    if np.array_equal(counts, [block.cells for block in planned]) and np.allclose(
        bounds, block_bounds(planned), rtol=0, atol=10 * _PRINTED_TO_M
    ):
        return planned
    return cubic_blocks(str(smv.path), bounds, counts)


def _geometry(smv: Smv, deck: Deck, blocks: tuple[Block, ...]) -> Geometry:
    catalogue, names = SurfaceCatalogue(deck), smv.names["SURFACE"]

    def edited(cause: str) -> FireNetError:
        return FireNetError(f"{smv.path} has {cause} that {deck.path.name} lacks. Restore the input file that was run.")

    def surface(number: float) -> int:
        if not 0 <= number < len(names):
            raise smv.damaged(f"it uses surface {number:g} of {len(names)}")
        if names[int(number)] not in catalogue.numbers:
            raise edited(f"a surface '{names[int(number)]}'")
        return catalogue.numbers[names[int(number)]]

    def nodes(row: Float[np.ndarray, " column"], block: Block) -> Int[np.ndarray, "3 2"]:
        low, high = row[-6:].reshape(3, 2).T
        if not ((low >= 0) & (low <= high) & (high <= block.cells)).all():
            raise smv.damaged("an obstruction or a vent lies outside its mesh")
        return row[-6:].reshape(3, 2).astype(int)

    pieces, vents = [], []
    for number, (mesh, block) in enumerate(zip(smv.meshes, blocks, strict=True)):
        for row, position in zip(
            mesh.obstructions, in_cells(mesh.obstructions[:, :6].reshape(-1, 3, 2), block), strict=True
        ):
            name, sides = abs(int(row[6])) - 1, [surface(side) for side in row[7:13]]
            if not 0 <= name < len(deck["OBST"]):
                raise edited(f"an obstruction, number {name + 1},")
            if OPEN in sides:
                raise smv.damaged("an obstruction has an open side")
            pieces.append(Piece(number, nodes(row, block), position, sides, name))
        for row in mesh.vents:
            snapped = nodes(row, block)
            factor = area_factor(snapped, in_cells(row[:6].reshape(3, 2), block))
            vents.append(Vent(number, snapped, surface(row[7]), factor))
    default = next((catalogue.numbers.get(name, OPEN) for name in smv.names["SURFDEF"]), OPEN)
    return Geometry.of(blocks, pieces, vents, catalogue.default if default == OPEN else default)
