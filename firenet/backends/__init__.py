"""Interchangeable ways to convolve over a grid's nodes and halo."""

from firenet.backends.conformance import check_backend
from firenet.backends.interface import Backend, HaloConvolution
from firenet.backends.linear_map import LinearMap, Scatter
from firenet.backends.registry import backend_names, load_backend, register_backend

__all__ = [
    "Backend",
    "HaloConvolution",
    "LinearMap",
    "Scatter",
    "backend_names",
    "check_backend",
    "load_backend",
    "register_backend",
]
