"""Free rollouts: the model sees the geometry, the forcing and its own output, and nothing else."""

from collections import deque
from collections.abc import Iterator

import numpy as np
import torch

from firenet.backends import Scatter
from firenet.fields import STEP_S
from firenet.grid.faces import Role
from firenet.model.coverage import beyond
from firenet.model.domain import Domain, wind_symmetry
from firenet.model.runtime import Precision, Runtime
from firenet.model.state import Frame, State
from firenet.model.weights import Weights, load_model
from firenet.records import validated
from firenet.scene.scenario import Scenario


class Simulator:
    def __init__(
        self,
        weights: Weights,
        scenario: Scenario | Domain,
        backend: str = "dense",
        device: str | None = None,
        precision: Precision = "auto",
        scatter: Scatter = "builtin",
    ) -> None:
        """A `Domain` in place of the scenario brings its own backend, device and precision."""
        weights = load_model(weights)  # first, since it is the quicker to refuse
        if isinstance(scenario, Scenario):
            options = {"backend": backend, "device": device, "precision": precision, "scatter": scatter}
            scenario = Domain(scenario, validated(Runtime, options, "the rollout's options"))
        self.domain, self.scenario, self.model = scenario, scenario.scenario, load_model(weights, scenario.device)

    @property
    def warnings(self) -> list[str]:
        """Where the scenario lies outside what the weights were trained on."""
        return beyond(self.model.coverage, self.scenario)

    def for_scenario(self, scenario: Scenario) -> "Simulator":
        """The same weights and options on another scenario."""
        same_tables = scenario.grid is self.scenario.grid and wind_symmetry(scenario) == self.domain.symmetry
        same_tables &= scenario.faces.cell is self.scenario.faces.cell
        return Simulator(self.model, Domain(scenario, self.domain.runtime, self.domain.tables if same_tables else None))

    def states(
        self, steps: int, start: Frame | None = None, start_s: float | None = None
    ) -> Iterator[tuple[float, State]]:
        """The start and the state after each step, with their times, left on the device."""
        times = (self.scenario.start_s if start_s is None else start_s) + STEP_S * np.arange(steps + 1)
        state = self.domain.ambient_state() if start is None else self.domain.state_of(start)
        yield float(times[0]), state
        for time_s, forcing in zip(times[1:], self.domain.forcing.between(times), strict=True):
            with torch.no_grad(), self.domain.active():
                state = self.model(state, forcing, self.domain)
            yield float(time_s), state

    def run(
        self, steps: int, start: Frame | None = None, start_s: float | None = None
    ) -> Iterator[tuple[float, Frame]]:
        """`steps + 1` frames with their times, from `start` or else from ambient air."""
        return ((time_s, self._frame(time_s, state)) for time_s, state in self.states(steps, start, start_s))

    def forecast(self, steps: int, start: Frame | None = None, start_s: float | None = None) -> Frame:
        """The last frame of `run`."""
        return self._frame(*deque(self.states(steps, start, start_s), maxlen=1)[0])

    def _frame(self, time_s: float, state: State) -> Frame:
        frame, faces = self.domain.frame_of(state), self.scenario.faces
        # The model takes a burner's release as forcing; the result shows it on the faces, as FDS does.
        burners = np.flatnonzero(faces.role == Role.BURNER)
        if burners.size and self.scenario.sources:
            rates = [s.burning.curve(time_s) if s.burning else 0.0 for s in self.scenario.surfaces]
            frame["burning_rate"][burners] = np.array(rates)[faces.surface[burners]]
        return frame
