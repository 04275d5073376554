"""&MESH records as blocks."""

import math
from collections.abc import Sequence

import numpy as np
from jaxtyping import Int

from firenet.errors import FireNetError
from firenet.fds import limits
from firenet.fds.input.bounds import Bounds, all_copies
from firenet.fds.input.deck import Deck
from firenet.grid.blocks import TOLERANCE, Block, refuse_overlaps


def read_blocks(deck: Deck) -> tuple[Block, ...]:
    records = deck["MESH"]
    bounds, source = all_copies(deck, records, limit=limits.MESHES)
    if not len(source):
        raise FireNetError(f"{deck.path} has no &MESH record. Is it an FDS input file, saved as plain text or UTF-8?")
    stretched = [n + 1 for n, s in enumerate(source) if any(f"TRN{axis}_ID" in records[s] for axis in "XYZ")]
    stretched += [r.integer("MESH_NUMBER", 1) or 1 for axis in "XYZ" for r in deck[f"TRN{axis}"] if "ID" not in r]
    if stretched:
        raise stretched_cells(str(deck.path), stretched[0])
    for record in records:
        record.numbers("IJK", 3, 10.0)
    counts = np.array([[record.integer("IJK", 10, (axis, 1)) for axis in (1, 2, 3)] for record in records])
    return cubic_blocks(str(deck.path), bounds, counts[source])


def stretched_cells(file_name: str, mesh: int) -> FireNetError:
    return FireNetError(
        f"{file_name}: mesh {mesh} has stretched cells, which are not cubic. "
        "Remove its &TRNX, &TRNY and &TRNZ, and use meshes of different cell sizes instead."
    )


def cubic_blocks(file_name: str, bounds: Bounds, counts: Int[np.ndarray, "mesh 3"]) -> tuple[Block, ...]:
    """Refuses meshes that FireNet's grid cannot hold."""
    if (total := sum(math.prod(map(abs, cells)) for cells in counts.tolist())) > limits.CELLS:
        raise FireNetError(f"{file_name} has {total:,} cells. The limit is {limits.CELLS:,}: use coarser meshes.")
    blocks = []
    for number, (box, cells) in enumerate(zip(bounds, counts, strict=True), 1):
        sizes = (box[:, 1] - box[:, 0]) / cells.clip(min=1)
        if cells.min() < 1 or sizes.min() < 1e-6:
            raise FireNetError(f"{file_name}: mesh {number} has no volume. Mend its IJK and XB.")
        size = float(f"{sizes[cells.argmax()]:.8g}")  # so that equal cells compare equal, wherever the mesh lies
        if (np.abs(sizes - size) * cells > TOLERANCE * size).any():
            shape = " × ".join(f"{side:.6g}" for side in sizes)
            raise FireNetError(
                f"{file_name}: the cells of mesh {number} are {shape} m, not cubic. Change its IJK or its XB."
            )
        blocks.append(Block(tuple(box[:, 0].round(9).tolist()), tuple(cells.tolist()), size))
    _refuse_overlaps_in(file_name, blocks)
    return tuple(blocks)


def _refuse_overlaps_in(file_name: str, blocks: Sequence[Block]) -> None:
    try:
        refuse_overlaps(blocks)
    except FireNetError as error:
        raise FireNetError(f"{file_name}: {error}") from error
