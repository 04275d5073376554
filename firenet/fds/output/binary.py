"""Slice and wall files: Fortran sequential records, a header and then frames of one fixed layout."""

import re
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import FileIO
from itertools import pairwise
from pathlib import Path

import numpy as np
from jaxtyping import Float, Int

from firenet.errors import FireNetError
from firenet.fds import limits
from firenet.fds.text import require_file
from firenet.files import unreadable

_WORD = 4
_LABELS = struct.pack("<i", 30), 3 * (30 + 2 * _WORD)
"""How the file starts, and the length of its three labels."""
_TIME_WORDS = 3
_FRAME_HEAD = struct.Struct("<ifii")
"""The time between its two markers, and the first value record's marker."""


class FrameFile:
    """The header's boxes of nodes, and an index of the complete frames, each of which has one record per box."""

    def __init__(self, path: Path, is_wall_file: bool, corners: Sequence[int], like: "FrameFile | None" = None) -> None:
        """`like` is another file of the run, whose times spare this one a scan if its length and its end agree."""
        self.path = path
        require_file(path, "The .smv file lists it: copy the whole run.")
        self.size = path.stat().st_size
        with self._open() as file:
            self.boxes = self._read_header(file, is_wall_file)
            """Rows of i1, i2, j1, j2, k1, k2, and for a wall file the patch's IOR."""
            low, high = self.boxes[:, 0:6:2], self.boxes[:, 1:6:2]
            if not ((low >= 0) & (low <= high) & (high < corners)).all():
                raise self.damaged("its header does not fit its mesh")
            lengths = (high - low + 1).prod(axis=1)
            self.starts: Int[np.ndarray, " box"] = _TIME_WORDS + np.cumsum(lengths + 2) - lengths - 1
            """Where each box's values start within a frame, in words."""
            self._marker_words = np.concatenate([[0, 2], self.starts - 1, self.starts + lengths])
            self._markers = _WORD * np.concatenate([[1, 1], lengths, lengths])
            self._frame_words = int(self._marker_words[-1]) + 1
            self._offsets, self.times = self._index(file, like)
        if not (np.abs(self.times) <= limits.MAGNITUDE).all():
            raise self.damaged("a frame's time is not a number")

    def damaged(self, cause: str) -> FireNetError:
        return FireNetError(f"{self.path} is damaged: {cause}. Copy it again from the run, or run FDS again.")

    @contextmanager
    def _open(self) -> Iterator[FileIO]:
        try:
            with FileIO(self.path) as file:
                yield file
        except OSError as error:
            raise unreadable(self.path, error) from error

    def _read_header(self, file: FileIO, is_wall_file: bool) -> Int[np.ndarray, "box column"]:
        marker, length = _LABELS
        if not file.read(length).startswith(marker):
            raise self.damaged("it does not start as FDS's little-endian output does")
        if not is_wall_file:
            return self._integer_records(file, 1, 6)
        return self._integer_records(file, int(self._integer_records(file, 1, 1)[0, 0]), 9)[:, :7]

    def _integer_records(self, file: FileIO, count: int, width: int) -> Int[np.ndarray, "count width"]:
        length = count * (width + 2) * _WORD
        if not 0 <= count <= limits.PATCHES or file.tell() + length > self.size:
            raise self.damaged("its header is cut short")
        records = np.frombuffer(file.read(length), "<i4").reshape(count, width + 2)
        if (records[:, [0, -1]] != width * _WORD).any():
            raise self.damaged("its header has a record of the wrong length")
        return records[:, 1:-1].astype(int)

    def _index(
        self, file: FileIO, like: "FrameFile | None"
    ) -> tuple[Int[np.ndarray, " frame"], Float[np.ndarray, " frame"]]:
        start, length = file.tell(), _WORD * self._frame_words
        expected = like.times if like else np.zeros(0)
        as_long = self.size == start + length * len(expected) > start
        if as_long and [time for _, time in self._scan(file, self.size - length)] == [expected[-1]]:
            return np.arange(start, self.size, length), expected  # `read` holds each frame to its time
        frames = list(self._scan(file, start))
        return np.array([offset for offset, _ in frames], int), np.array([time for _, time in frames], float)

    def _scan(self, file: FileIO, offset: int) -> Iterator[tuple[int, float]]:
        """Each complete frame's offset and time. A restart may append to a frame that a kill cut short."""
        if not len(self.boxes):
            return
        length, first, last = _WORD * self._frame_words, int(self._markers[2]), int(self._markers[-1])
        if offset + length > self.size:
            return
        file.seek(offset)
        word = re.escape(struct.pack("<i", _WORD))
        head = re.compile(word + b"...." + word + re.escape(struct.pack("<i", first)), re.DOTALL)
        tail = struct.pack("<i", last)
        start = file.read(_FRAME_HEAD.size)
        while offset + length <= self.size:
            file.seek(offset + length - _WORD)
            end = file.read(_WORD + _FRAME_HEAD.size)
            whole = head.match(start) and end.startswith(tail)
            following = offset + length
            if not (whole and (head.match(end, _WORD) or following == self.size)):
                file.seek(offset + 1)
                resumed = head.search(file.read(2 * length + _FRAME_HEAD.size))
                following = offset + 1 + resumed.start() if resumed else offset + 2 * length
                file.seek(following)
                end = tail + file.read(_FRAME_HEAD.size)
            if whole and following >= offset + length:
                yield offset, _FRAME_HEAD.unpack(start)[1]
            offset, start = following, end[_WORD:]

    def read(self, frames: Int[np.ndarray, " frame"]) -> Float[np.ndarray, "frame word"]:
        """Whole frames, markers and all: `starts` says where the values are."""
        words = np.zeros((len(frames), self._frame_words), "<f4")
        offsets, times, length = self._offsets[frames].tolist(), self.times[frames], _WORD * self._frame_words
        breaks = [row for row in range(1, len(offsets)) if offsets[row] - offsets[row - 1] != length]
        with self._open() as file:
            for first, stop in pairwise([0, *breaks, len(offsets)]):
                file.seek(offsets[first])
                file.readinto(words[first:stop].data)
        markers_hold = words.view("<i4").take(self._marker_words, axis=1) == self._markers
        if not (markers_hold.all() and (words[:, 1] == times).all()):
            broken = ~markers_hold.all(axis=1) | (words[:, 1] != times)
            raise self.damaged(f"its frame at {times[broken][0]:g} s is broken, or is at another time")
        return words

    def require_finite(self, values: Float[np.ndarray, "frame n"], frames: Int[np.ndarray, " frame"]) -> None:
        if not (finite := np.isfinite(values)).all():
            raise FireNetError(
                f"{self.path} holds a NaN or an infinity at {self.times[frames][~finite.all(axis=1)][0]:g} s. "
                "The run was unstable or the file is damaged: run FDS again."
            )
