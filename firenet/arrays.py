"""What NumPy has only from version 2 on. spconv's build for CUDA 12.0 needs NumPy 1.26."""

import numpy as np
from jaxtyping import Float, Shaped, UInt8
from numpy.typing import ArrayLike

_SET_BITS = np.array([byte.bit_count() for byte in range(256)], np.uint8)


def running_total(amounts: ArrayLike) -> Shaped[np.ndarray, " n+1"]:
    """From zero."""
    return np.insert(np.cumsum(amounts), 0, 0)


def set_bits(values: UInt8[np.ndarray, "..."]) -> UInt8[np.ndarray, "..."]:
    return _SET_BITS[values]


def trapezoid(y: Float[np.ndarray, " n"], x: Float[np.ndarray, " n"]) -> float:
    """SciPy's takes a quarter of a second to import."""
    return float((np.diff(x) * (y[1:] + y[:-1]) / 2).sum())
