"""Timing and memory: FireNet against plain PyTorch and the floor, and the backends against each other."""

from firenet.benchmark.bench import bench
from firenet.benchmark.compare import compare

__all__ = ["bench", "compare"]
