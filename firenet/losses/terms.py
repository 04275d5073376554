"""The list of loss terms."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, get_args

from jaxtyping import Float
from torch import Tensor

from firenet.errors import FireNetError
from firenet.losses import house, pointwise, regions, totals
from firenet.losses.context import LossContext, LossOptions, WindowKind
from firenet.registry import Registry


@dataclass(frozen=True)
class LossTerm:
    """One term of the loss. Training divides it by its running size, weights it, and draws its curve."""

    name: str
    loss: Callable[[Any, Any, LossContext], Float[Tensor, ""] | None]
    """Given the prediction, the truth and the context. It returns None where it does not apply."""
    windows: Sequence[WindowKind] = ("short",)
    """The kinds of window that it serves."""
    weight: float = 1.0
    """Unless the setting `loss.<name>` gives another. With 0, the term is not computed."""
    over: Literal["step", "window"] = "step"
    """Whether it compares two `State`s after each step, and is averaged, or two `Trajectory`s once."""
    waits_for_plateau: bool = False
    """Whether its weight ramps up from 0, over `loss.ramp_updates`."""
    is_total: bool = False
    """Whether it rests on a few sums, so that `loss.smallest_total_size` applies to it."""


_total = partial(LossTerm, over="window", is_total=True)
_BUILT_IN = [
    LossTerm("gas", pointwise.gas, ["short"], 1.0),
    LossTerm("faces", pointwise.faces, ["short"], 0.5),
    LossTerm("rms", pointwise.rms, ["short"], 3.0),
    LossTerm("cold", pointwise.cold, ["cold"], 1.0),
    _total("overlap", regions.overlap, ["short"], 0.0),
    _total("pooled_heat", regions.pooled_heat, ["short"], 0.02),
    LossTerm("variance", regions.variance, ["short", "long"], 1.15, "window"),
    _total("exceedance", house.exceedance, ["short"], 0.0),
    _total("house_power", house.power, ["short"], 0.15),
    _total("mean_heat", totals.mean_heat, ["short"], 0.35),
    _total("dose", house.dose, ["long"], 0.25),
    _total("time_above", house.time_above, ["long"], 0.25),
    _total("flux_distribution", house.flux_distribution, ["long"], 0.25),
    _total("total_heat", totals.total_heat, ["long"], 0.5),
    _total("coarse_fields", totals.coarse_fields, ["long"], 0.5),
    _total("conservation", totals.conservation, ["short", "long"], 0.3, waits_for_plateau=True),
]
LOSS_TERMS: Registry[LossTerm] = Registry("loss term", "firenet.losses", {term.name: term for term in _BUILT_IN})


def register_loss(term: LossTerm) -> None:
    """Add a term to every training in this process, and make `loss.<its name>` a setting."""
    kinds = get_args(WindowKind)
    if not term.windows or not set(term.windows) <= set(kinds) or term.over not in ("step", "window"):
        raise FireNetError(
            f"The loss term {term.name!r} serves {term.windows!r}, over {term.over!r}. Give a list of some of "
            f"{', '.join(kinds)}, over step or window."
        )
    if not term.name.isidentifier() or term.name in LossOptions.model_fields:
        raise FireNetError(f"{term.name!r} cannot name a new setting. Choose another of letters, digits and _.")
    LOSS_TERMS.register(term.name, term)
