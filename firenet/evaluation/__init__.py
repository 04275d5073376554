"""Judging a prediction against FDS: measurements, the acceptance checks, and the report."""

from firenet.evaluation.measurements import Measurements, measure, measure_frames, ratios

__all__ = ["Measurements", "measure", "measure_frames", "ratios"]
