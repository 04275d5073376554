"""Another address for the sweeps, which the examples of 0.3.0 import from."""

from firenet.prediction import outcome, predict_outcome, sweep_wind

__all__ = ["outcome", "predict_outcome", "sweep_wind"]
