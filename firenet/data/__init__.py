"""Scenes as tensors: a scenario on a device, its forcing, states, and windows of frames."""

from firenet.data.domain import Domain, Level
from firenet.data.forcing import Forcing
from firenet.data.runtime import Runtime
from firenet.data.state import Frame, State
from firenet.data.windows import WindowDataset

__all__ = ["Domain", "Forcing", "Frame", "Level", "Runtime", "State", "WindowDataset"]
