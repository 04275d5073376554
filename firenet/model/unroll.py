"""The one loop over steps. Training, validation and every prediction go through it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from firenet.data import Domain, Forcing, State
from firenet.model.graphs import GraphedStep

Correction = Callable[[int, State], State]

FEWEST_GRAPHED_STEPS = 32
"""Capturing a graph takes as long as several steps."""


def unroll(
    model: Callable[[State, Forcing, Domain], State],
    state: State,
    forcing: Sequence[Forcing],
    domain: Domain,
    recompute: bool = False,
    correct: Correction | None = None,
) -> Iterator[State]:
    """The state after each step of `forcing`, for every member of the domain. It is differentiable.

    With `recompute`, only the states are kept, and the backward pass takes each step again with the same random
    numbers. `correct` is given each new state with its step's number, from 1, and returns the one to go on from.
    """
    fields = state.fields

    def step(gas: Tensor, faces: Tensor, prescribed: Forcing) -> State:
        with domain.active():
            return model(State(gas, faces, fields), prescribed, domain)

    for number, prescribed in enumerate(forcing, 1):
        if recompute and number < len(forcing):  # the last step's values are needed again at once
            state = checkpoint(step, state.gas, state.faces, prescribed, use_reentrant=False)
        else:
            state = step(state.gas, state.faces, prescribed)
        state = correct(number, state) if correct else state
        yield state


@contextmanager
def evaluating(model: nn.Module) -> Iterator[None]:
    """`model.eval()` for a while. Afterwards each module is in the mode that it had."""
    training = [module for module in model.modules() if module.training]
    if training:
        model.eval()
    try:
        yield
    finally:
        for module in training:
            module.training = True


def run_freely(
    model: nn.Module, state: State, forcing: Sequence[Forcing], domain: Domain, correct: Correction | None = None
) -> Iterator[State]:
    """`unroll` without gradients and in evaluation mode. Between steps, both are as the caller had them."""
    with torch.no_grad(), evaluating(model):
        graphed = GraphedStep.of(model, state, forcing[0], domain) if len(forcing) >= FEWEST_GRAPHED_STEPS else None
    states = unroll(graphed or model, state, forcing, domain, correct=correct)
    for _ in forcing:
        with torch.no_grad(), nullcontext() if graphed and graphed.is_current() else evaluating(model):
            state = next(states)
        yield state
