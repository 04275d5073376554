"""Evaluating a prediction against FDS: measurements, the acceptance checks, and the report."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from firenet.evaluation.evaluator import Evaluation, evaluate
from firenet.evaluation.frames import PHASE_EDGES_S
from firenet.evaluation.measurements import Measurements, measure, measure_frames, ratios
from firenet.evaluation.terminal import print_checks, print_table

if TYPE_CHECKING:
    from firenet.evaluation.picture import save_picture, write_picture
    from firenet.evaluation.report import write_report

__all__ = [
    "PHASE_EDGES_S",
    "Evaluation",
    "Measurements",
    "evaluate",
    "measure",
    "measure_frames",
    "print_checks",
    "print_table",
    "ratios",
    "save_picture",
    "write_picture",
    "write_report",
]

_DRAWING = {"save_picture": "picture", "write_picture": "picture", "write_report": "report"}


def __getattr__(name: str) -> Any:
    """Training and plain scoring draw nothing, and should not wait for matplotlib to load."""
    if name not in _DRAWING:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_DRAWING[name]}"), name)
