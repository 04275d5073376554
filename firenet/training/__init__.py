"""Losses, the curriculum and the training loop."""

from firenet.training.ablation import ablate
from firenet.training.config import load_settings
from firenet.training.loop import TrainResult, train
from firenet.training.plan import plan_training
from firenet.training.settings import TrainSettings

__all__ = ["TrainResult", "TrainSettings", "ablate", "load_settings", "plan_training", "train"]
