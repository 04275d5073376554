"""Reading 16-bit storage. HDF5's own filters, which any program can use, take several times as long."""

import h5py
import numpy as np
from jaxtyping import Float, Int16
from zlib_ng import zlib_ng

from firenet.scene.layout import CODE_OF_ZERO

_FILTERS = [h5py.h5z.FILTER_SHUFFLE, h5py.h5z.FILTER_DEFLATE, h5py.h5z.FILTER_FLETCHER32]


class CodedField:
    """One field's frames, as multiples of each frame's step."""

    def __init__(self, dataset: h5py.Dataset, steps: Float[np.ndarray, " frame"]) -> None:
        self._dataset, self._steps, self._count = dataset, steps, dataset.shape[1]
        stored = dataset.id.get_create_plist()
        filters = [stored.get_filter(number)[0] for number in range(stored.get_nfilters())]
        # A tool such as h5repack may have stored them otherwise.
        self._is_as_written = (filters, dataset.chunks, dataset.dtype) == (_FILTERS, (1, self._count), "<i2")

    def _inflate_into(self, out: Int16[np.ndarray, " n"], frame: int) -> None:
        skipped_filters, chunk = self._dataset.id.read_direct_chunk((frame, 0)) if self._is_as_written else (1, b"")
        if skipped_filters:
            out[:] = self._dataset[frame]
            return
        stream = zlib_ng.decompressobj()
        planes = stream.decompress(chunk, 2 * self._count + 1)
        if not stream.eof or len(planes) != 2 * self._count:  # at its end, a stream has passed its own checksum
            raise OSError("a frame has the wrong length")
        low, high = np.frombuffer(planes, np.uint8).reshape(2, -1)
        np.multiply(high, 256, out=out, dtype=np.int16)
        out += low

    def read_multiples_into(self, out: Int16[np.ndarray, " n"], frame: int) -> np.float32:
        """Returns the step that they are multiples of."""
        try:
            self._inflate_into(out, frame)
        except (zlib_ng.error, RuntimeError) as error:  # type: ignore[misc]
            raise OSError(str(error)) from error
        out -= CODE_OF_ZERO
        return self._steps[frame]

    def read_into(self, out: Float[np.ndarray, " n"], frame: int) -> None:
        multiples = np.empty(self._count, np.int16)
        step = self.read_multiples_into(multiples, frame)
        np.multiply(multiples, step, out=out, dtype=np.float32)
