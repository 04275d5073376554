"""Vegetation given as voxels in a BULK_DENSITY_FILE."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from jaxtyping import Float

from firenet.fds.input.bounds import Bounds, block_bounds, clip_to, in_cells
from firenet.fds.input.deck import Deck
from firenet.fds.input.record import InputRecord
from firenet.files import unreadable
from firenet.grid.blocks import Cell, Grid
from firenet.memory import require_memory
from firenet.scene.forcing import CellValues


def _fortran_records(**records: str) -> np.dtype:
    """Each record lies between two copies of its length."""
    length = "<i4"
    return np.dtype(
        [(name, [("before", length), ("value", kind), ("after", length)]) for name, kind in records.items()]
    )


_HEADER = _fortran_records(bounds="6<f8", size="3<f8", count="<i4")
_VOXEL = _fortran_records(centre="3<f8", density="<f8")
_BYTES_PER_VOXEL = 500
"""While they are spread over the cells."""


def voxel_file(deck: Deck, record: InputRecord) -> Path:
    return deck.path.parent / record.text("BULK_DENSITY_FILE")


def voxel_densities(deck: Deck, record: InputRecord, grid: Grid) -> Iterator[CellValues]:
    """Dry kg/m³. FDS spreads the part of a voxel that is in the gas evenly over the gas cells that it touches."""
    voxels, density = _read_voxels(record, voxel_file(deck, record))
    density *= max(record.number("BULK_DENSITY_FACTOR", 1.0), 0.0)
    for number, (block, mesh) in enumerate(zip(grid.blocks, block_bounds(grid.blocks), strict=True)):
        near = np.flatnonzero(((voxels[..., 1] > mesh[:, 0]) & (voxels[..., 0] < mesh[:, 1])).all(axis=1))
        low, high = np.moveaxis(clip_to(in_cells(voxels[near], block), block), 2, 0)
        first = np.floor(low).astype(int)
        counts = np.where(high > low, np.ceil(high).astype(int) - first, 0)
        voxel = np.repeat(np.arange(len(near)), counts.prod(axis=1))
        rank = np.arange(len(voxel)) - np.searchsorted(voxel, voxel)
        rest, i = np.divmod(rank, counts[voxel, 0])
        k, j = np.divmod(rest, counts[voxel, 1])
        index = first[voxel] + np.column_stack([i, j, k])
        cells = grid.cell_ids(number, index)
        is_gas = grid.cell_kind[cells] == Cell.GAS
        voxel, index = voxel[is_gas], index[is_gas]
        overlap = (np.minimum(index + 1, high[voxel]) - np.maximum(index, low[voxel])).prod(axis=1)
        even = np.bincount(voxel, overlap)[voxel] / np.bincount(voxel)[voxel]
        yield CellValues(cells[is_gas], even * density[near][voxel])


def _read_voxels(record: InputRecord, path: Path) -> tuple[Bounds, Float[np.ndarray, " voxel"]]:
    damaged = record.error(f"names {path}, which is not a whole bulk density file in double precision. Write it again.")
    try:
        count, spare = divmod(path.stat().st_size - _HEADER.itemsize, _VOXEL.itemsize)
        if count < 0 or spare:
            raise damaged
        require_memory(count * _BYTES_PER_VOXEL, f"Reading {path}", "Use larger voxels.")
        (header,), voxels = np.fromfile(path, _HEADER, 1), np.fromfile(path, _VOXEL, offset=_HEADER.itemsize)
    except OSError as error:
        raise unreadable(path, error) from error
    size, centres, density = header["size"]["value"], voxels["centre"]["value"], voxels["density"]["value"]
    is_finite = all(np.isfinite(values).all() for values in (size, centres, density))
    if not (is_finite and 0 <= header["count"]["value"] <= count and size.min() > 0):
        raise damaged
    listed = slice(header["count"]["value"])
    return centres[listed, :, None] + size[:, None] * [-0.5, 0.5], density[listed].clip(min=0)
