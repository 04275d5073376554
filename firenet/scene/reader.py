"""Reading a scene file lazily."""

import hashlib
import io
import os
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import h5py
import numpy as np
from jaxtyping import Float, Int16
from pydantic import TypeAdapter

from firenet.errors import FireNetError
from firenet.fields import CORE, FIELDS, Field, FieldSet
from firenet.files import DATA, missing, readable
from firenet.memory import require_memory
from firenet.scene.codes import CodedField
from firenet.scene.layout import FORMAT, FORMAT_VERSION, Origin, Storage, read_scenario, read_text
from firenet.scene.provenance import Provenance
from firenet.scene.validation import read_array, scenario_bytes, validate_fields, validate_frames, validate_scenario

BATCH_VALUES = 2**22
"""How many values of a field are read or written at once when streaming."""

_OPENING_COPIES = 3
"""Of the scenario's arrays, while they are read and validated."""
_MEMORY_MEND = "Close other programs, or use a machine with more."
_MALFORMED = (OSError, KeyError, ValueError, TypeError, AttributeError, RuntimeError)


def shipped_scenes() -> dict[str, Path]:
    return {path.stem: path for path in DATA.glob("*.h5")}


def scene_path(name: Path | str) -> Path:
    """A file's path, or that of the scene shipped under the name."""
    path = Path(name)
    if path.is_file():
        return readable(path)
    if str(name) in shipped_scenes():
        return shipped_scenes()[str(name)]
    if path.is_dir():
        readable(path)
        raise FireNetError(f"{path} is a folder, not a scene. If it holds an FDS run, `firenet import` it first.")
    raise missing(path, "scene", f"Give a scene file, or one of: {', '.join(shipped_scenes())}.")


class _OwnHandle(io.FileIO):
    """HDF5 shares what it opens by name, and would refuse the user's `h5py.File` on it for any other mode or locking.

    The position is kept here, since a forked process shares the system's.
    """

    _position = 0

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        start = 0 if whence == os.SEEK_SET else self._position if whence == os.SEEK_CUR else super().seek(0, whence)
        self._position = start + offset
        return self._position

    def tell(self) -> int:
        return self._position

    def readinto(self, buffer: Any) -> int:
        self._position += (count := os.preadv(self.fileno(), [buffer], self._position))
        return count

    def __del__(self) -> None:
        self.close()  # without the warning: HDF5 lets go of it when the scene closes


class Scene:
    """An FDS run or a prediction: its scenario, and frames that are read on demand."""

    def __init__(self, name: Path | str) -> None:
        self.path = scene_path(name)
        self._absolute_path = self.path.absolute()
        with self._reading():
            self._file = h5py.File(_OwnHandle(self.path), "r", rdcc_nbytes=0)
            weakref.finalize(self, self._file.close)  # at exit too, while Python can still answer HDF5's calls
            self._check_format()
            self.origin: Origin = read_text(self._file, "origin")
            self.storage: Storage = read_text(self._file, "storage")
            require_memory(_OPENING_COPIES * scenario_bytes(self._file), f"Opening {self.path}", _MEMORY_MEND)
            self.scenario = read_scenario(self._file["scenario"])
            self.times: Float[np.ndarray, " frame"] = read_array(self._file, "times")
            self.fields = self._read_fields()
            """What the file holds. `gas` is empty in a scene of wall data only."""
            made_by = read_text(self._file, "provenance")
            self.provenance = TypeAdapter(Provenance).validate_json(made_by) if made_by else None
            """None for an FDS run, and for a prediction in format 1."""
            self.fds_version: str = read_text(self._file, "fds_version")
            """Empty for a prediction, and where the run or format 1 does not say."""
            self.ended_early = bool(self._file.attrs.get("ended_early", 0))
            """Whether a prediction stops short of its length because the fire was out and the walls had cooled."""
            validate_scenario(self.scenario)
            validate_fields(self.fields)
            validate_frames(self._file, self.scenario, self.fields, self.times)
            self._frames = dict(self._file["frames"])
            steps = self._file.get("steps", {})
            self._coded = {n: CodedField(self._frames[n], steps[n][()]) for n in self.fields.by_name if n in steps}

    @contextmanager
    def _reading(self, damage: tuple[type[Exception], ...] = _MALFORMED) -> Iterator[None]:
        try:
            yield
        except damage as error:
            cause = str(error).partition("\n")[0]
            raise FireNetError(
                f"{self.path} is damaged or is not a scene ({cause}). Import the case again, or restore a copy."
            ) from error

    def _check_format(self) -> None:
        if read_text(self._file, "format") != FORMAT:
            raise FireNetError(f"{self.path} is not a FireNet scene. Make one with `firenet import`.")
        if (version := self._file.attrs["format_version"]) > FORMAT_VERSION:
            raise FireNetError(
                f"{self.path} has scene format {version}, and this FireNet reads up to {FORMAT_VERSION}. "
                "Upgrade FireNet."
            )

    def _read_fields(self) -> FieldSet:
        """Format 1 does not describe its fields, which are the core ones."""
        if described := read_text(self._file, "fields"):
            fields = TypeAdapter(list[Field]).validate_json(described)
            return FieldSet.of(CORE.by_name.get(field.name, field) for field in fields)
        return CORE if any(field.name in self._file["frames"] for field in CORE.gas) else replace(CORE, gas=())

    def __reduce__(self) -> tuple[type["Scene"], tuple[Path]]:
        """Pickled as its path, so that another process opens the file for itself."""
        return Scene, (self._absolute_path,)

    @cached_property
    def fingerprint(self) -> str:
        """Equal for copies of the file, and different for another run or another import. It reads only a sample."""
        last, faces = len(self) - 1, self.scenario.faces
        samples = [self.read(name, row) for name in ("wall_temperature", "incident_flux") for row in (last // 2, last)]
        samples += [self.read("temperature", last)] if self.has_gas else []
        samples += [self.times, *self.totals().values(), faces.role, faces.is_house, faces.recorded]
        with self._reading():
            samples.append(read_array(self._file, "scenario/description"))
        labels = [self.origin, self.storage, read_text(self._file, "provenance"), *self.fields.by_name]
        digest = hashlib.sha256("\n".join(labels).encode())
        for values in samples:
            digest.update(values.tobytes())
        return digest.hexdigest()

    def __repr__(self) -> str:
        kind = "FDS run" if self.origin == "fds" else "prediction"
        return f"<Scene {self.path}: {kind}, {len(self)} frames, {self.times[0]:g} to {self.times[-1]:g} s>"

    def __len__(self) -> int:
        return len(self.times)

    @property
    def has_gas(self) -> bool:
        return bool(self.fields.gas)

    def require_gas(self) -> None:
        if not self.has_gas:
            raise FireNetError(f"{self.path} holds wall data only. Use a run that has its 3-D slices.")

    def require_memory(self, per_corner: int, per_face: int, doing: str) -> None:
        """Before work that takes so many bytes for each corner and each face."""
        needed = per_corner * self.scenario.grid.corner_count + per_face * len(self.scenario.faces)
        require_memory(needed, f"{doing} {self.path}", _MEMORY_MEND)

    def read(self, name: str, frames: int | slice = slice(None)) -> Float[np.ndarray, "*frame n"]:
        """One field, over corners or faces, for one frame or a range of frames."""
        self._require_field(name)
        if name not in self._coded:
            with self._reading((OSError,)):
                return self._frames[name][frames]
        numbers, count = np.arange(len(self))[frames], self._frames[name].shape[1]
        values = np.empty((*numbers.shape, count), np.float32)
        self.read_into(values.reshape(numbers.size, count), name, numbers.ravel().tolist())
        return values

    def read_into(self, out: Float[np.ndarray, "frame n"], name: str, frames: Sequence[int]) -> None:
        """As `read`, into an array whose rows are each contiguous."""
        self._require_field(name)
        with self._reading((OSError,)):  # the layout has been validated, so any other error is the caller's
            for row, frame in zip(out, frames, strict=True):
                if name in self._coded:
                    self._coded[name].read_into(row, range(len(self))[frame])
                else:
                    row[:] = self._frames[name][frame]

    def is_coded(self, name: str) -> bool:
        """Whether the field is stored as 16-bit integers."""
        return name in self._coded

    def read_multiples_into(self, out: Int16[np.ndarray, " n"], name: str, frame: int) -> np.float32:
        """One frame of such a field, as multiples of the step that is returned."""
        self._require_field(name)
        with self._reading((OSError,)):
            return self._coded[name].read_multiples_into(out, range(len(self))[frame])

    def _require_field(self, name: str) -> None:
        if not self._file:
            raise FireNetError(f"{self.path} has been closed. Open it again to read from it.")
        if name not in self.fields.by_name:
            if name in FIELDS and FIELDS[name].on == "corner":
                self.require_gas()
            raise FireNetError(f"{self.path} has no field {name!r}. It has: {', '.join(self.fields.by_name)}.")

    def frame(self, number: int) -> dict[str, Float[np.ndarray, " n"]]:
        """Every field of one frame. The scene must have gas."""
        self.require_gas()
        return {name: self.read(name, number) for name in self.fields.by_name}

    def batches(self, stop: int | None = None) -> Iterator[slice]:
        """Ranges of frames that cover the scene, each small enough to hold in memory."""
        stop = len(self) if stop is None else stop
        widest = max(self.scenario.grid.corner_count * self.has_gas, len(self.scenario.faces), 1)
        size = max(1, BATCH_VALUES // widest)
        return (slice(start, min(start + size, stop)) for start in range(0, stop, size))

    def totals(self) -> dict[str, Float[np.ndarray, " row"]]:
        """The columns of FDS's `_hrr.csv`, each a mean since the row before. Empty for a prediction."""
        if "totals" not in self._file:
            return {}
        with self._reading():
            names = read_text(self._file["totals"], "columns")
            return dict(zip(names, read_array(self._file, "totals").T, strict=True))

    def close(self) -> None:
        self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


SceneLike = Scene | Path | str


def open_scene(scene: SceneLike) -> Scene:
    """Open a scene file or a shipped scene by name. An open scene is returned as it is."""
    return scene if isinstance(scene, Scene) else Scene(scene)
