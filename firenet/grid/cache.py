"""Tables on disk, for training that comes back to the same scenes. Plain arrays only: reading them runs no code."""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, get_args, get_origin
from zipfile import BadZipFile

import numpy as np
from scipy import sparse

from firenet.files import atomic_path
from firenet.grid.blocks import Grid
from firenet.grid.faces import Faces
from firenet.grid.levels import LEVEL_SIZES
from firenet.grid.symmetry import Symmetry
from firenet.grid.tables import Tables, build_tables

_CSR_PARTS = ("data", "indices", "indptr", "shape")


def _flatten(value: Any, name: str) -> dict[str, np.ndarray]:
    if isinstance(value, sparse.csr_array):
        return {f"{name}.{part}": np.asarray(getattr(value, part)) for part in _CSR_PARTS}
    if isinstance(value, np.ndarray):
        return {name: value}
    parts = vars(value).items() if is_dataclass(value) else enumerate(value)
    return {key: array for part, inner in parts for key, array in _flatten(inner, f"{name}.{part}").items()}


def _rebuild(kind: Any, name: str, arrays: Mapping[str, np.ndarray]) -> Any:
    if kind is sparse.csr_array:
        *parts, shape = (arrays[f"{name}.{part}"] for part in _CSR_PARTS)
        return sparse.csr_array(tuple(parts), shape=tuple(shape))
    if get_origin(kind) is tuple:
        return tuple(_rebuild(get_args(kind)[0], f"{name}.{level}", arrays) for level in range(len(LEVEL_SIZES)))
    if isinstance(kind, type) and is_dataclass(kind):
        return kind(**{part.name: _rebuild(part.type, f"{name}.{part.name}", arrays) for part in fields(kind)})
    return arrays[name]


def cached_tables(grid: Grid, faces: Faces, symmetry: Symmetry, folder: Path) -> Tables:
    """Keyed by the geometry and by this package's own source, so a stale entry is never used."""
    key = hashlib.sha256(repr((grid.blocks, symmetry)).encode())
    for part in (grid.cell_kind, faces.cell, faces.orientation):
        key.update(part.tobytes())
    for source in sorted(Path(__file__).parent.glob("*.py")):
        key.update(source.read_bytes())
    path = folder / f"{key.hexdigest()[:32]}.npz"
    with suppress(OSError, BadZipFile, KeyError, ValueError, EOFError), np.load(path) as arrays:
        return _rebuild(Tables, "tables", arrays)
    tables = build_tables(grid, faces, symmetry)
    with atomic_path(path, overwrite=True) as scratch:
        np.savez(scratch, allow_pickle=False, **_flatten(tables, "tables"))
    return tables
