"""Tables on disk, for training that comes back to the same scenes."""

import hashlib
from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile

from firenet.archive import load_archive, save_archive
from firenet.errors import FireNetError
from firenet.files import require_free_space
from firenet.grid.blocks import Grid
from firenet.grid.faces import Faces
from firenet.grid.halo import Stencil
from firenet.grid.symmetry import Symmetry
from firenet.grid.tables import LevelTables, Tables, build_tables

SPARE_BYTES = 2 * 10**9
"""The cache stops growing when less is free, so that checkpoints still fit."""


def cached_tables(grid: Grid, faces: Faces, symmetry: Symmetry, folder: Path) -> Tables:
    """Keyed by the geometry and by this package's own source, so a stale entry is never used."""
    key = hashlib.sha256(repr((grid.blocks, symmetry)).encode())
    for part in (grid.cell_kind, faces.cell, faces.orientation):
        key.update(part.tobytes())
    for source in sorted(Path(__file__).parent.glob("*.py")):
        key.update(source.read_bytes())
    path = folder / f"{key.hexdigest()[:32]}.npz"
    with suppress(OSError, BadZipFile, KeyError, ValueError, EOFError):
        return load_archive(path, (Tables, LevelTables, Stencil))
    tables = build_tables(grid, faces, symmetry)
    with suppress(FireNetError):  # a cache that cannot be written, or would fill the disk, only costs time
        require_free_space(path, SPARE_BYTES)
        save_archive(path, tables)
    return tables
