"""The loss terms, and how they are weighed against each other."""

from firenet.losses.context import LossContext, Trajectory
from firenet.losses.normalisation import fit_to_scenes
from firenet.losses.settings import LossSettings
from firenet.losses.terms import LOSS_TERMS, LossTerm, register_loss

__all__ = ["LOSS_TERMS", "LossContext", "LossSettings", "LossTerm", "Trajectory", "fit_to_scenes", "register_loss"]
