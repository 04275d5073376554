"""Losses, the curriculum and the training loop."""

from firenet.training.ablation import ablate
from firenet.training.config import load_settings
from firenet.training.loop import TrainResult, train
from firenet.training.settings import TrainSettings

__all__ = ["TrainResult", "TrainSettings", "ablate", "load_settings", "train"]
