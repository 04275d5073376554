"""Windows of successive frames, read on demand from scene files."""

import glob
import os
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, Self, TypedDict

import numpy as np
import torch
from jaxtyping import Float, Shaped
from torch import Tensor
from torch.utils.data import Dataset

from firenet.data.domain import Domain
from firenet.data.state import State
from firenet.errors import FireNetError
from firenet.fields import CORE, Field, FieldSet
from firenet.files import unreadable
from firenet.scene import Scene, SceneLike
from firenet.scene.reader import scene_path


def find_scenes(names: SceneLike | Sequence[SceneLike]) -> list[Path]:
    """Scene files by their paths, folders or patterns, or the name `cabin`."""
    paths = []
    for given in [names] if isinstance(names, SceneLike) else names:
        name = str(given.path if isinstance(given, Scene) else given)
        pattern = f"{glob.escape(name)}/*.h5" if Path(name).is_dir() else name
        found = [] if Path(name).is_file() else sorted(glob.glob(pattern, recursive=True))  # noqa: PTH207 (absolute)
        paths += [scene_path(match).resolve() for match in found or [name]]
    return list(dict.fromkeys(paths))


@lru_cache(maxsize=16)
def _opened(path: Path, _version: tuple[int, ...]) -> Scene:
    return Scene(path)


class SceneFile(NamedTuple):
    """A scene as it was when first seen. It holds no open file, so it can go to any process."""

    path: Path
    fingerprint: str
    frames: int
    corners: int

    @classmethod
    def of(cls, scene: Scene) -> Self:
        return cls(scene.path, scene.fingerprint, len(scene), scene.scenario.grid.corner_count)

    def open(self) -> Scene:
        """Refuses a file that has become another run. The scene is shared within the process: do not close it."""
        try:
            status = self.path.stat()
        except OSError as error:
            raise unreadable(self.path, error) from error
        with suppress(FireNetError):
            scene = _opened(self.path, (os.getpid(), status.st_ino, status.st_mtime_ns, status.st_size))
            if scene.fingerprint == self.fingerprint:
                return scene
        raise FireNetError(f"{self.path} was replaced or damaged while it was in use. Restore it.")


def _buffer(*shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
    """A worker reads straight into what the main process will map."""
    values = torch.empty(shape, dtype=dtype)
    return values.share_memory_() if torch.utils.data.get_worker_info() else values


def _read(scene: Scene, frames: Sequence[int], group: Sequence[Field], count: int) -> Float[Tensor, "frame n field"]:
    values = _buffer(len(frames), len(group), count)
    for column, field in enumerate(group):
        scene.read_into(values.numpy()[:, column], field.name, frames)
    return values.mT


def read_frames(
    scene: Scene, frames: Sequence[int], fields: FieldSet = CORE
) -> tuple[Float[Tensor, "frame corner gas_field"], Float[Tensor, "frame face face_field"]]:
    """In memory each frame lies field by field, as the scene stores it."""
    corners, faces = scene.scenario.grid.corner_count, len(scene.scenario.faces)
    return _read(scene, frames, fields.gas, corners), _read(scene, frames, fields.faces, faces)


class StoredFrame(NamedTuple):
    """A frame on its way to a device. Gas from 16-bit storage travels as integers, in half the bytes."""

    gas: Shaped[Tensor, "corner gas_field"]
    faces: Float[Tensor, "face face_field"]
    gas_steps: Float[Tensor, " gas_field"] | None = None
    """What the integers are multiples of."""

    @property
    def nbytes(self) -> int:
        return self.gas.nbytes + self.faces.nbytes

    def state(self, domain: Domain, fields: FieldSet) -> State:
        gas = self.gas.to(domain.device, non_blocking=True)
        if self.gas_steps is not None:
            gas = gas * self.gas_steps.to(domain.device, non_blocking=True)
        return domain.state(gas, self.faces, fields)


def read_stored(scene: Scene, frames: Sequence[int], fields: FieldSet = CORE) -> list[StoredFrame]:
    """One record a frame, since torch never frees a size that it has pinned."""
    if not all(scene.is_coded(field.name) for field in fields.gas):
        return list(map(StoredFrame, *read_frames(scene, frames, fields)))
    multiples = _buffer(len(frames), len(fields.gas), scene.scenario.grid.corner_count, dtype=torch.int16)
    steps = [
        [scene.read_multiples_into(row, field.name, frame) for row, field in zip(rows, fields.gas, strict=True)]
        for rows, frame in zip(multiples.numpy(), frames, strict=True)
    ]
    faces = _read(scene, frames, fields.faces, len(scene.scenario.faces))
    return list(map(StoredFrame, multiples.mT, faces, torch.tensor(steps, dtype=torch.float32)))


def require_fields(scene: Scene, fields: FieldSet) -> None:
    scene.require_gas()
    if missing := [name for name in fields.by_name if name not in scene.fields.by_name]:
        raise FireNetError(f"{scene.path} lacks {', '.join(missing)}. Import a run that wrote it, or leave it out.")


class WindowFrames(TypedDict):
    """One window: its first frame, then one more for each step."""

    scene: int
    start: int
    times: Float[Tensor, " frame"]
    gas: Float[Tensor, "frame corner gas_field"]
    faces: Float[Tensor, "frame face face_field"]


class WindowDataset(Dataset[WindowFrames]):
    """Every window of `steps` steps in the scenes, starting `stride` frames apart, in physical units.

    Windows on one grid can be batched by a plain `DataLoader`. For scenes of different sizes, give it
    `batch_size=None`. `Domain.state` turns a frame into a model's state.
    """

    def __init__(
        self, scenes: SceneLike | Sequence[SceneLike], steps: int = 1, stride: int = 1, fields: FieldSet = CORE
    ) -> None:
        if min(steps, stride) < 1:
            raise FireNetError(f"There are no windows of {steps} steps, {stride} frames apart. Give 1 or more of each.")
        self.steps, self.stride, self.fields = steps, stride, fields
        self.files: list[SceneFile] = []
        for path in find_scenes(scenes):
            with Scene(path) as scene:
                require_fields(scene, fields)
                if len(scene) <= steps:
                    raise FireNetError(
                        f"{path} has {len(scene) - 1} steps, too few for a window of {steps}. Take fewer."
                    )
                self.files.append(SceneFile.of(scene))
        self._firsts = np.cumsum([0, *(len(range(0, file.frames - steps, stride)) for file in self.files)])

    def __len__(self) -> int:
        return int(self._firsts[-1])

    def __getitem__(self, index: int) -> WindowFrames:
        index = range(len(self))[index]
        number = int(self._firsts.searchsorted(index, side="right")) - 1
        scene, start = self.files[number].open(), int(index - self._firsts[number]) * self.stride
        frames = range(start, start + self.steps + 1)
        gas, faces = read_frames(scene, frames, self.fields)
        return {"scene": number, "start": start, "times": torch.tensor(scene.times[frames]), "gas": gas, "faces": faces}
