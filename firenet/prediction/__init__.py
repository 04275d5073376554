"""Predictions for users: rollouts to disk, headline outcomes, and sweeps."""

from firenet.prediction.knowledge import describe_weights, record_ranges
from firenet.prediction.rollout import rollout
from firenet.prediction.sweep import outcome, predict_outcome, predict_outcomes, sweep_wind

__all__ = [
    "describe_weights",
    "outcome",
    "predict_outcome",
    "predict_outcomes",
    "record_ranges",
    "rollout",
    "sweep_wind",
]
