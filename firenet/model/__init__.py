"""The network, one step of it, and rollouts."""

from firenet.model.domain import Domain
from firenet.model.rollout import rollout
from firenet.model.runtime import Runtime
from firenet.model.settings import ModelSettings
from firenet.model.simulator import Simulator
from firenet.model.state import State
from firenet.model.step import FireNet
from firenet.model.weights import average_models, load_model, save_checkpoint

__all__ = [
    "Domain",
    "FireNet",
    "ModelSettings",
    "Runtime",
    "Simulator",
    "State",
    "average_models",
    "load_model",
    "rollout",
    "save_checkpoint",
]
