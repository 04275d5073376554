"""Losses, the curriculum and the training loop."""

from firenet.training.loop import TrainResult, train
from firenet.training.settings import TrainSettings, load_settings

__all__ = ["TrainResult", "TrainSettings", "load_settings", "train"]
