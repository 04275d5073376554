"""Faces that FDS did not write. Their state is what the model gives them while it follows FDS's gas."""

import torch
from torch import Tensor

from firenet.model import FireNet, State
from firenet.training.truth import Truth

KEPT_EVERY = 8  # frames


class HiddenFaces:
    def __init__(self, model: FireNet, truth: Truth, refresh_windows: int) -> None:
        """States met on the way are kept for `refresh_windows` windows, so few windows replay the whole run."""
        self._model, self._truth, self._refresh_windows = model, truth, refresh_windows
        self._faces = torch.tensor(~truth.scene.scenario.faces.recorded, device=truth.domain.device).nonzero()[:, 0]
        self._matter = truth.scene.scenario.has_hidden_state
        self._kept: dict[int, Tensor] = {}
        self._windows = 0

    def _with(self, state: State, hidden: Tensor) -> State:
        return state._replace(faces=state.faces.index_copy(0, self._faces, hidden.to(state.faces.device)))

    def filled(self, true: State, frame: int) -> State:
        """`true` is FDS's state at `frame`."""
        if not self._matter or frame == 0:
            return true
        if self._windows % self._refresh_windows == 0:
            self._kept.clear()
        self._windows += 1
        truth, first = self._truth, max((kept for kept in self._kept if kept <= frame), default=0)
        state = self._with(truth.state(first), self._kept[first]) if first else truth.state(0)
        for number, forcing in enumerate(truth.domain.forcing.between(truth.scene.times[first : frame + 1]), first + 1):
            hidden = self._model(state, forcing, truth.domain).faces[self._faces]
            state = self._with(truth.state(number), hidden)
            if number % KEPT_EVERY == 0:
                self._kept[number] = hidden.cpu()
        return state
