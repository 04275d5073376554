"""The model's own states, handed from one window to the next. They give deep rollouts without their cost."""

from collections.abc import Mapping

import torch
from torch import Tensor

from firenet.model import State
from firenet.training.data import Sample

PREFIX = "relay/"


class Relays:
    def __init__(self, tensors: Mapping[str, Tensor], positions: range, device: torch.device) -> None:
        """From the tensors of a checkpoint, of which this rank takes the relays at its own positions."""
        own = tuple(f"{PREFIX}{position}/" for position in positions)
        self._tensors = {name: tensor.to(device) for name, tensor in tensors.items() if name.startswith(own)}

    def take(self, sample: Sample) -> State | None:
        """The state to start from, if the window carries on and the last one left a state at its scene and frame."""
        name = self._name(sample)
        place, *state = (self._tensors.pop(f"{name}/{part}", None) for part in ("place", *State._fields))
        if sample.window.carries_on and place is not None and place.tolist() == [sample.scene, sample.window.start]:
            return State(*state)  # type: ignore[arg-type]
        return None

    def hand_on(self, sample: Sample, state: State) -> None:
        if sample.window.relay is not None:
            frame = 0 if sample.window.kind == "cold" else sample.window.targets[-1]
            parts = state._asdict() | {"place": torch.tensor([sample.scene, frame])}
            self._tensors |= {f"{self._name(sample)}/{part}": tensor for part, tensor in parts.items()}

    def tensors(self) -> dict[str, Tensor]:
        return {name: tensor.cpu() for name, tensor in self._tensors.items()}

    @staticmethod
    def _name(sample: Sample) -> str:
        return f"{PREFIX}{sample.position}/{sample.window.relay}"
