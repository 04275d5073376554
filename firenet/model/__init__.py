"""The network, one step of it, rollouts, and checkpoints."""

from firenet.model.checkpoint import average_models, load_model, save_checkpoint
from firenet.model.encoder import face_channels, node_channels
from firenet.model.layers import ACTIVATIONS, NORMS, HaloConv, ResidualLayer
from firenet.model.settings import ModelSettings
from firenet.model.simulator import Simulator
from firenet.model.step import NETWORKS, FireNet, register_network
from firenet.model.unet import UNet
from firenet.model.unroll import run_freely, unroll

__all__ = [
    "ACTIVATIONS",
    "NETWORKS",
    "NORMS",
    "FireNet",
    "HaloConv",
    "ModelSettings",
    "ResidualLayer",
    "Simulator",
    "UNet",
    "average_models",
    "face_channels",
    "load_model",
    "node_channels",
    "register_network",
    "run_freely",
    "save_checkpoint",
    "unroll",
]
