"""Measuring the sizes by which the model scales its fields, on training scenes alone."""

from collections.abc import Iterable

import torch

from firenet.model import FireNet, State
from firenet.training.losses.pointwise import PointwiseLoss
from firenet.training.truth import Truth, probe_frames

SMALLEST_SIZE = 0.02
"""For a field that hardly moves in the training scenes."""


@torch.no_grad()
def fit_scaling(model: FireNet, truths: Iterable[Truth], ground_flux_weight: float) -> None:
    """Each field's rms value and rms change in a step, weighted toward the fire as the loss is."""
    sums: dict[tuple[str, str], torch.Tensor] = {}
    for truth in truths:
        domain = truth.domain
        loss = PointwiseLoss(model, domain, ground_flux_weight)
        for frame in probe_frames(len(truth.scene)):
            state = truth.state(frame)
            rest = State(domain.gas_rest.expand_as(state.gas), domain.face_rest.expand_as(state.faces))
            for size, other in (("value_size", rest), ("change_size", truth.state(frame - 1))):
                errors = loss.errors(state, other)
                for group, error, weights in (("gas", *errors[:2]), ("wall", *errors[2:])):
                    totals = torch.stack([(error.square() * weights).sum(0), weights.expand_as(error).sum(0)])
                    sums[group, size] = sums.get((group, size), 0) + totals
    for (group, size), (squares, weight) in sums.items():
        rms = torch.where(weight > 0, (squares / weight).sqrt(), 1.0)
        getattr(getattr(model, f"{group}_scaling"), size).copy_(rms.clamp(min=SMALLEST_SIZE))
