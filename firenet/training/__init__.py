"""Losses, the curriculum and the training loop."""

from firenet.training.ablation import ablate
from firenet.training.loop import TrainResult, train
from firenet.training.settings import TrainSettings, load_settings

__all__ = ["TrainResult", "TrainSettings", "ablate", "load_settings", "train"]
