"""Writing a scene file, a few frames at a time."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import get_args

import h5py
import numpy as np
from jaxtyping import Float

from firenet.errors import FireNetError
from firenet.fields import CORE, Field, FieldSet
from firenet.files import atomic_path, claim_output, refuse_existing, require_free_space
from firenet.scene.layout import CODE_OF_ZERO, FORMAT, FORMAT_VERSION, Origin, Storage, write_scenario, write_texts
from firenet.scene.provenance import Provenance
from firenet.scene.scenario import Scenario

_LARGEST_CODE = np.iinfo(np.int16).max - CODE_OF_ZERO
_BYTES_PER_VALUE = {"lossless": 4.0, "16-bit": 1.0}  # 16-bit values compress to under half on the runs measured


def estimate_bytes(scenario: Scenario, frames: int, storage: Storage = "lossless", fields: FieldSet = CORE) -> int:
    """The disk that a scene file will take: exact but for its header when lossless, an upper estimate otherwise."""
    values = len(scenario.faces) * len(fields.faces) + scenario.grid.corner_count * len(fields.gas)
    return int(frames * values * _BYTES_PER_VALUE[storage])


class SceneWriter:
    """Takes the frames of a scene that `write_scene` has opened."""

    def __init__(self, file: h5py.File, scenario: Scenario, frames: int, storage: Storage, fields: FieldSet) -> None:
        self._file, self._storage, self.written = file, storage, 0
        self.notes: list[str] = []
        """To follow the scenario's own: what only the frames could show."""
        self._fields = fields.gas + fields.faces
        self._times = file.create_dataset("times", (frames,), np.float64, fletcher32=True)
        counts = {"corner": scenario.grid.corner_count, "face": len(scenario.faces)}
        self._datasets = {field.name: self._create(field, frames, counts[field.on]) for field in self._fields}

    def _create(self, field: Field, frames: int, count: int) -> h5py.Dataset:
        options: dict[str, object] = {"dtype": np.float32}
        if self._storage == "16-bit":
            options = {"dtype": np.int16, "compression": "gzip", "compression_opts": 6, "shuffle": True}
            self._file.create_dataset(f"steps/{field.name}", (frames,), np.float32, fletcher32=True)
        dataset = self._file.create_dataset(
            f"frames/{field.name}",
            (frames, count),
            maxshape=(frames, max(count, 1)),
            chunks=(1, max(count, 1)),
            fletcher32=True,
            **options,
        )
        write_texts(dataset, unit=field.unit)
        return dataset

    def append(self, times: Float[np.ndarray, " frame"], values: Mapping[str, Float[np.ndarray, "frame n"]]) -> None:
        """Add frames. `values` holds every field of the scene."""
        rows = slice(self.written, self.written + len(times))
        self._times[rows] = times
        for field in self._fields:
            block = values[field.name]
            if self._storage == "16-bit":
                # A frame too large for the field's step takes a coarser one, so that nothing is ever clipped.
                needed = np.abs(block).max(axis=1, initial=field.resolution) / (field.resolution * _LARGEST_CODE)
                steps = (field.resolution * 2 ** np.ceil(np.log2(needed)).clip(min=0)).astype(np.float32)
                self._file[f"steps/{field.name}"][rows] = steps
                block = np.rint(block / steps[:, None]).astype(np.int16) + CODE_OF_ZERO
            self._datasets[field.name][rows] = block
        self.written = rows.stop

    def end_early(self) -> None:
        """End the scene at the frames written so far, because the fire is out and the walls have cooled."""
        if 0 < self.written < len(self._times):
            for dataset in (self._times, *self._datasets.values(), *self._file.get("steps", {}).values()):
                dataset.resize(self.written, axis=0)
            self._file.attrs["ended_early"] = 1

    def write_fds_version(self, version: str) -> None:
        write_texts(self._file, fds_version=version)

    def write_provenance(self, provenance: Provenance) -> None:
        write_texts(self._file, provenance=json.dumps(asdict(provenance)))

    def write_totals(self, columns: Mapping[str, Float[np.ndarray, " row"]]) -> None:
        """Store the columns of FDS's `_hrr.csv`, under their own names."""
        table = self._file.create_dataset("totals", data=np.stack(list(columns.values()), axis=1), fletcher32=True)
        write_texts(table, columns=list(columns))


def refuse_bad_output(output: Path, storage: Storage, overwrite: bool) -> None:
    """Before any work is done for a scene that could not be written."""
    if storage not in get_args(Storage):
        raise FireNetError(f"There is no storage '{storage}'. Choose {' or '.join(get_args(Storage))}.")
    if output.is_dir():
        raise FireNetError(f"{output} is a folder. Give the scene a file name, such as {output / 'scene.h5'}.")
    refuse_existing(output, overwrite)


@contextmanager
def _new_file(path: Path) -> Iterator[h5py.File]:
    """On a full disk closing fails too, with an error that would hide the first one."""
    file = h5py.File(path, "w", libver=("v110", "v110"), rdcc_nbytes=0)
    try:
        yield file
    except BaseException:
        with suppress(OSError, RuntimeError):
            file.close()
        raise
    try:
        file.close()
    except RuntimeError as error:
        raise OSError(str(error)) from error


@contextmanager
def write_scene(
    path: Path | str,
    scenario: Scenario,
    frames: int,
    origin: Origin,
    storage: Storage = "lossless",
    gas: bool = True,
    overwrite: bool = False,
    fields: FieldSet = CORE,
    provenance: Provenance | None = None,
) -> Iterator[SceneWriter]:
    """The file appears under its name only when the block has appended all `frames` frames, or has ended early."""
    fields = fields if gas else replace(fields, gas=())
    require_free_space(Path(path), estimate_bytes(scenario, frames, storage, fields))
    with claim_output(path, overwrite), atomic_path(path, overwrite) as scratch, _new_file(scratch) as file:
        write_texts(file, format=FORMAT, origin=origin, storage=storage)
        file.attrs["format_version"] = FORMAT_VERSION
        write_texts(file, fields=json.dumps([asdict(field) for field in fields.gas + fields.wall]))
        writer = SceneWriter(file, scenario, frames, storage, fields)
        if provenance:
            writer.write_provenance(provenance)
        yield writer
        write_scenario(file.create_group("scenario"), replace(scenario, notes=(*scenario.notes, *writer.notes)))
        if writer.written != len(file["times"]):
            raise ValueError(f"{writer.written} frames were appended to a scene of {frames}")
