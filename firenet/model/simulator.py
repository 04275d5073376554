"""Free rollouts: the model sees the geometry, the forcing and its own output, and nothing else."""

from collections import deque
from collections.abc import Iterator, Sequence
from copy import copy
from functools import cached_property
from importlib.metadata import version
from itertools import chain

import numpy as np
import torch

from firenet.backends import Scatter
from firenet.backends.switches import Precision
from firenet.data import Domain, Frame, Runtime, State
from firenet.data.member import Member
from firenet.errors import ExtrapolationError, FireNetError
from firenet.fields import STEP_S
from firenet.grid.faces import Role
from firenet.model.checkpoint import Weights, load_model, tensors_checksum
from firenet.model.step import FireNet
from firenet.model.unroll import run_freely
from firenet.records import validated
from firenet.scene import Provenance, Scenario

MOST_STEPS = 100_000

Start = Frame | Sequence[Frame] | None


def refuse_bad_length(steps: int) -> None:
    if not 0 <= steps <= MOST_STEPS:
        raise FireNetError(
            f"Cannot roll out {steps:,} steps of {STEP_S} s. Give 0 to {MOST_STEPS:,}, or lower T_END on &TIME."
        )


class Simulator:
    """Weights on one scenario, or on a batch of them.

    A run from ambient air is refused where a scenario lies beyond the weights' training runs, unless `extrapolate` is
    set. A run from a given frame is not, since the FDS run that the frame came from can judge it.
    """

    def __init__(
        self,
        weights: Weights,
        scenario: Scenario | Sequence[Scenario] | Domain,
        backend: str = "dense",
        device: str | None = None,
        precision: Precision = "auto",
        scatter: Scatter = "builtin",
        extrapolate: bool = False,
    ) -> None:
        """A `Domain` in place of the scenario brings its own backend, device and precision."""
        self.weights_name = "a model in memory" if isinstance(weights, FireNet) else str(weights)
        self.extrapolate, model = extrapolate, load_model(weights)
        self._known: list[Member] = []
        if isinstance(scenario, Domain):
            self.domain, self.runtime = scenario, scenario.runtime
            self.scenarios = [member.scenario for member in scenario.members]
        else:
            options = {"backend": backend, "device": device, "precision": precision, "scatter": scatter}
            self.runtime = validated(Runtime, options, "the rollout's options").on_this_device()
            self.runtime.chosen_precision()
            self.scenarios = [scenario] if isinstance(scenario, Scenario) else list(scenario)
        self.model = load_model(model, self.runtime.torch_device())

    @cached_property
    def domain(self) -> Domain:
        """Built on first use, so that a refusal does not wait for it."""
        members: list[Member] = []
        for scenario in self.scenarios:
            members.append(Member.of(scenario, self._known + members))
        self._known = []
        return Domain(members, self.runtime)

    @property
    def scenario(self) -> Scenario:
        """Of a simulator that is not a batch."""
        if len(self.scenarios) != 1:
            raise FireNetError(f"This simulator holds {len(self.scenarios)} scenarios. Use its run_batch, or give one.")
        return self.scenarios[0]

    def for_scenario(self, scenario: Scenario | Sequence[Scenario]) -> "Simulator":
        """The same weights and options on other scenarios. Tables of the same geometry are shared."""
        other = copy(self)
        other.scenarios = [scenario] if isinstance(scenario, Scenario) else list(scenario)
        other._known = vars(other).pop("domain").members if "domain" in vars(self) else self._known
        return other

    def on_members(self, members: Sequence[Member]) -> "Simulator":
        """The same weights and options on members whose tables are built."""
        other = self.for_scenario([member.scenario for member in members])
        other.domain = Domain(members, self.runtime)
        return other

    def __repr__(self) -> str:
        return f"<Simulator: {self.weights_name} on {', '.join(own.name for own in self.scenarios[:4])}>"

    def beyond_training(self, steps: int) -> list[list[str]]:
        """For each scenario, one line for each way in which a run of `steps` lies beyond the training runs."""
        refuse_bad_length(steps)
        return [self.model.trained_ranges.beyond(scenario, steps * STEP_S) for scenario in self.scenarios]

    def require_known(self, steps: int) -> list[list[str]]:
        """`beyond_training`, of which any line is refused unless `extrapolate` is set."""
        beyond = self.beyond_training(steps)
        for lines, scenario in zip(beyond, self.scenarios, strict=True):
            self.refuse_unknown(lines, scenario)
        return beyond

    def refuse_unknown(self, lines: Sequence[str], scenario: Scenario) -> None:
        if lines and not self.extrapolate:
            raise ExtrapolationError(
                f"The weights ({self.weights_name}) cannot know what happens in {scenario.name}:\n"
                + "".join(f"  - {line}\n" for line in lines)
                + "Train on runs like it, or pass --extrapolate (extrapolate=True) for a guess that is marked as one."
            )

    def provenance(self, extrapolated: Sequence[str] = ()) -> Provenance:
        checksum = tensors_checksum(self.model.state_dict())
        return Provenance(self.weights_name, checksum, version("firenet"), tuple(extrapolated))

    def states(self, steps: int, start: Start = None, start_s: float | None = None) -> Iterator[tuple[float, State]]:
        """The start and the state after each step, with their times, left on the device."""
        refuse_bad_length(steps)
        if start is None and not self.extrapolate:
            self.require_known(steps)
        domain, fields = self.domain, self.model.fields
        if start_s is None and len({scenario.start_s for scenario in self.scenarios}) > 1:
            raise FireNetError("The scenarios of a batch must start at one time. Give them the same T_BEGIN.")
        start_s = self.scenarios[0].start_s if start_s is None else start_s
        first = domain.ambient_state(fields) if start is None else domain.state_of(start, fields)
        later = run_freely(self.model, first, domain.forcing.steps(steps, start_s), domain)
        return zip((start_s + STEP_S * np.arange(steps + 1)).tolist(), chain([first], later), strict=True)

    def run_batch(
        self, steps: int, start: Start = None, start_s: float | None = None
    ) -> Iterator[tuple[float, list[Frame]]]:
        """As `run`, with a frame for each scenario."""
        return ((time_s, self._frames(time_s, state)) for time_s, state in self.states(steps, start, start_s))

    def run(
        self, steps: int, start: Frame | None = None, start_s: float | None = None
    ) -> Iterator[tuple[float, Frame]]:
        """`steps + 1` frames with their times, from `start` or else from ambient air."""
        _ = self.scenario
        return ((time_s, frames[0]) for time_s, frames in self.run_batch(steps, start, start_s))

    def forecast(self, steps: int, start: Frame | None = None, start_s: float | None = None) -> Frame:
        """The last frame of `run`."""
        _ = self.scenario
        return self._frames(*deque(self.states(steps, start, start_s), maxlen=1)[0])[0]

    def run_walls(self, steps: int) -> Iterator[tuple[float, list[Frame], list[float]]]:
        """As `run_batch` from ambient air, with the gas left on the device: the face fields, and the heat release.

        That is in kW, and NaN once any value in the gas is not finite.
        """
        states, domain = self.states(steps), self.domain
        ready: list[tuple[float, list[Frame], list[float]]] = []
        for time_s, state in states:
            yield from ready  # only now, so that a GPU takes this step while the caller reads the last
            heat = state["hrrpuv"].double() * domain.volumes[:, 0] + 0 * state.gas.sum(1)
            heat_kw = torch.stack([own.sum() for own in heat.split(domain.node_counts)]).tolist()
            faces = np.split(state.faces.T.contiguous().cpu().numpy(), np.cumsum(domain.face_counts)[:-1], axis=1)
            frames = [dict(zip((field.name for field in state.fields.faces), own, strict=True)) for own in faces]
            ready = [(time_s, self._with_burners(time_s, frames), heat_kw)]
        yield from ready

    def _frames(self, time_s: float, state: State) -> list[Frame]:
        return self._with_burners(time_s, self.domain.frames_of(state))

    def _with_burners(self, time_s: float, frames: list[Frame]) -> list[Frame]:
        """The model takes a burner's release as forcing; the result shows it on the faces, as FDS does."""
        for frame, scenario in zip(frames, self.scenarios, strict=True):
            burners = np.flatnonzero(scenario.faces.role == Role.BURNER)
            if burners.size and scenario.sources:
                rates = [s.burning.curve(time_s) if s.burning else 0.0 for s in scenario.surfaces]
                frame["burning_rate"] = frame["burning_rate"].copy()
                frame["burning_rate"][burners] = np.array(rates)[scenario.faces.surface[burners]]
        return frames
