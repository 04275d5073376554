"""The gas fields, from 3-D slice files."""

import numpy as np
from jaxtyping import Float

from firenet.fds.output.binary import FrameFile
from firenet.fds.output.smv import DataFile, Smv
from firenet.fds.output.timeline import Timeline
from firenet.fields import CORE, GAS_FIELDS, Field
from firenet.grid.blocks import Grid


class Volumes:
    """For each field and mesh, the first slice that holds every corner. Planes, parts and copies are passed over."""

    def __init__(self, smv: Smv, grid: Grid) -> None:
        self._grid = grid
        self._files: dict[tuple[str, int], FrameFile] = {}
        self._buffer = np.empty((0, 0, 0), np.float32)
        self.problems: list[str] = []
        self.fields: tuple[Field, ...] = ()
        """The lines of the table that the run wrote over the whole domain."""
        names = {field.quantity: field.name for field in GAS_FIELDS}
        listed = [entry for entry in smv.slices if entry.quantity in names and self._is_volume(entry)]
        if not any(entry.path.exists() for entry in listed if names[entry.quantity] in CORE.by_name):
            return  # a run kept for its wall data
        for entry in listed:
            key = names[entry.quantity], entry.mesh
            if key[0] not in CORE.by_name and not entry.path.exists():
                continue
            if key not in self._files and not entry.cell_centred:
                file = FrameFile(
                    entry.path, False, grid.blocks[entry.mesh].corners, next(iter(self._files.values()), None)
                )
                if tuple(file.boxes[0]) == self._whole_mesh(entry.mesh):
                    self._files[key] = file
        for field in GAS_FIELDS:
            missing = [mesh for mesh in range(len(grid.blocks)) if (field.name, mesh) not in self._files]
            if not missing:
                self.fields += (field,)
            elif field not in CORE.gas:
                self._files = {key: file for key, file in self._files.items() if key[0] != field.name}
            else:
                where = "" if len(missing) == len(grid.blocks) else f" that fills mesh {missing[0] + 1}"
                self.problems.append(
                    f"there is no {field.quantity} volume{where} (add a &SLCF over the whole domain, not CELL_CENTERED)"
                )

    def _whole_mesh(self, mesh: int) -> tuple[int, ...]:
        return tuple(node for count in self._grid.blocks[mesh].cells for node in (0, count))

    @staticmethod
    def _is_volume(entry: DataFile) -> bool:
        return all(low < high for low, high in zip(entry.nodes[::2], entry.nodes[1::2], strict=False))

    @property
    def files(self) -> list[FrameFile]:
        return list(self._files.values())

    def read(self, timeline: Timeline, batch: slice) -> dict[str, Float[np.ndarray, "frame corner"]]:
        """The arrays hold until the next call: fresh memory for every batch costs as much as the reading."""
        count, starts = len(timeline.times[batch]), self._grid.corner_starts
        if self._files and self._buffer.shape[1] < count:
            self._buffer = np.empty((len(self.fields), count, self._grid.corner_count), np.float32)
        fields = {field.name: values[:count] for field, values in zip(self.fields, self._buffer, strict=False)}
        for (name, mesh), file in self._files.items():
            frames = timeline.frames[file][batch]
            values = file.read(frames)[:, file.starts[0] : -1]
            file.require_finite(values, frames)
            fields[name][:, starts[mesh] : starts[mesh + 1]] = values
        return fields
