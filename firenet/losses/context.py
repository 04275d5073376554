"""What a loss term is given."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple, TypeVar

from jaxtyping import Float
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from firenet.data import Domain, State
from firenet.losses.summary import Summary
from firenet.losses.targets import NO_DEAD_ZONES, DeadZones, Targets
from firenet.model import FireNet
from firenet.records import Record

WindowKind = Literal["short", "long", "cold"]
Result = TypeVar("Result")

FEWEST_AVERAGED_STEPS = 4
"""For the terms on a window's statistics over time."""
TOTALS_HUBER_WIDTH = 0.1


class LossOptions(Record):
    """The settings of the loss other than the terms' weights."""

    huber_width: PositiveFloat = 0.3
    """The error, in typical changes of a step, at which `gas`, `faces` and `cold` turn from quadratic to linear."""
    ground_flux_weight: NonNegativeFloat = 0.1
    """Of the fluxes on the ground, against those on buildings."""
    plateau_updates: NonNegativeInt = 0
    """Conservation waits for the 1-step loss to level off, in blocks of this many updates. With 0 it does not wait."""
    plateau_gain: float = Field(default=0.02, ge=0, lt=1)
    """It has levelled off when a block gains less than this share on the one before."""
    ramp_updates: PositiveInt = 400
    """Conservation reaches its weight over this many updates."""
    size_decay: float = Field(default=0.99, ge=0, lt=1)
    """Of the running average of each term's size."""
    smallest_size: PositiveFloat = 1e-3
    """No term is divided by less, so one that is all but met does not take over."""
    smallest_total_size: NonNegativeFloat = 0.15
    """The same for the terms on totals and regions. What is left of them is turbulence, which would drown the rest."""
    dead_zones: DeadZones = DeadZones()


class Trajectory(NamedTuple):
    """The model's or FDS's side of a window."""

    states: list[State]
    """After each step that has a gradient."""
    summary: Summary
    """Of those states, stacked."""
    exposure: Float[Tensor, " 2"] | None = None
    """In a long window: the house's dose (kJ) and time above the flux limit (m²·s), free steps included."""


@dataclass(frozen=True)
class LossContext:
    """The model, the scene and the window that a term is computed for."""

    model: FireNet
    targets: Targets
    options: LossOptions
    kind: WindowKind = "short"
    from_truth: bool = True
    """Whether the first step with a gradient began at FDS's own state."""
    seconds: float = 0.0
    """The window's length, free steps included."""
    recompute: bool = False

    @property
    def domain(self) -> Domain:
        return self.targets.domain

    @property
    def dead_zones(self) -> DeadZones:
        """From its own state FDS would repeat itself exactly, so there nothing is forgiven."""
        return NO_DEAD_ZONES if self.from_truth else self.targets.dead_zones

    def recomputed(self, function: Callable[..., Result]) -> Callable[..., Result]:
        """The function, keeping none of its intermediate values where the run has `recompute_steps`."""
        # A GPU recomputes in another thread, where the domain would not be active.
        return partial(checkpoint, self.domain.active()(function), use_reentrant=False) if self.recompute else function


def huber(error: Float[Tensor, "..."], width: float = 1.0) -> Float[Tensor, "..."]:
    """Quadratic up to `width`, and of slope one beyond."""
    return functional.smooth_l1_loss(error, error.new_zeros(()).expand_as(error), reduction="none", beta=width)


def penalty(residual: Float[Tensor, "..."], dead_zone: float) -> Float[Tensor, ""]:
    """Nothing within the dead zone, and the same for too much as for too little beyond it."""
    return huber((residual.abs() - dead_zone).clamp(min=0), TOTALS_HUBER_WIDTH).mean()
