"""Faces that FDS did not write. Their state is what the model gives them while it follows FDS's gas."""

from collections import deque
from dataclasses import replace
from itertools import chain

import torch
from jaxtyping import Float
from torch import Tensor

from firenet.data import State
from firenet.losses.targets import Targets
from firenet.model import FireNet, run_freely

KEPT_EVERY = 8  # frames


class HiddenFaces:
    """Works out those faces' states, and keeps some for `refresh_windows` windows, so that few replay the whole run."""

    def __init__(self, model: FireNet, targets: Targets, refresh_windows: int) -> None:
        self._model, self._targets, self._refresh_windows = model, targets, refresh_windows
        scenario = targets.scene.scenario
        self._faces = torch.tensor(~scenario.faces.recorded, device=targets.domain.device).nonzero()[:, 0]
        self._matter = scenario.has_hidden_state
        self._kept: dict[int, Float[Tensor, "hidden_face face_field"]] = {}
        self._windows = 0

    def _with(self, state: State, hidden: Float[Tensor, "hidden_face face_field"]) -> State:
        return replace(state, faces=state.faces.index_copy(0, self._faces, hidden.to(state.faces.device)))

    def filled(self, true: State, frame: int) -> State:
        """`true` is FDS's state at `frame`."""
        if not self._matter or frame == 0:
            return true
        if self._windows % self._refresh_windows == 0:
            self._kept.clear()
        self._windows += 1
        targets, first = self._targets, max((kept for kept in self._kept if kept <= frame), default=0)

        def back_to_fds(step: int, predicted: State) -> State:
            hidden = predicted.faces[self._faces]
            if (first + step) % KEPT_EVERY == 0:
                self._kept[first + step] = hidden.cpu()
            return self._with(targets.state(first + step), hidden)

        start = self._with(targets.state(first), self._kept[first]) if first else targets.state(0)
        forcing = targets.domain.forcing.between(targets.scene.times[first : frame + 1])
        return deque(chain([start], run_freely(self._model, start, forcing, targets.domain, back_to_fds)), maxlen=1)[0]
