"""Predictions for users: rollouts to disk, outcomes with intervals, sweeps, and errors on held-out runs."""

from firenet.prediction.designs import Prediction, predict
from firenet.prediction.held_out import HeldOutErrors, calibrate, evaluate_weights
from firenet.prediction.knowledge import describe_weights, record_ranges
from firenet.prediction.outcomes import outcome, predict_outcome, predict_outcomes
from firenet.prediction.rollout import rollout
from firenet.prediction.sweep import sweep_designs, sweep_wind

__all__ = [
    "HeldOutErrors",
    "Prediction",
    "calibrate",
    "describe_weights",
    "evaluate_weights",
    "outcome",
    "predict",
    "predict_outcome",
    "predict_outcomes",
    "record_ranges",
    "rollout",
    "sweep_designs",
    "sweep_wind",
]
