"""Interchangeable ways to convolve over a grid's nodes and halo."""

from firenet.backends.conformance import check_backend
from firenet.backends.interface import BACKENDS, Backend, HaloConvolution, register_backend
from firenet.backends.linear_map import LinearMap, Scatter

__all__ = [
    "BACKENDS",
    "Backend",
    "HaloConvolution",
    "LinearMap",
    "Scatter",
    "check_backend",
    "register_backend",
]
