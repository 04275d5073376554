"""Weighing the terms: each is divided by its running size, and conservation is ramped in."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import torch
from jaxtyping import Float
from torch import Tensor

from firenet.losses.settings import LossSettings
from firenet.losses.terms import LOSS_TERMS


@dataclass
class Balance:
    """The running sizes and the ramp. They are plain numbers, so that a checkpoint holds them exactly."""

    sums: dict[str, float] = field(default_factory=dict)
    counts: dict[str, float] = field(default_factory=dict)
    """Decayed sums of each term's values and of their number. Their ratio is its running size."""
    block: list[float] = field(default_factory=list)
    """Logarithms of the 1-step losses since the last block ended: fire phases differ by orders of magnitude."""
    last_block: float | None = None
    ramp_start: int | None = None

    def weights(self, settings: LossSettings, update: int, ramp_updates: int) -> dict[str, float]:
        """Of the terms that the settings switch on, by name."""
        start = self.ramp_start if settings.plateau_updates else 0
        ramp = 0.0 if start is None else min(1.0, (update - start) / ramp_updates)
        return {n: w * ramp if LOSS_TERMS[n].waits_for_plateau else w for n, w in settings.weights.items()}

    def total(
        self, terms: Mapping[str, Float[Tensor, ""]], weights: Mapping[str, float], settings: LossSettings
    ) -> Float[Tensor, ""]:
        """A term's own value counts toward its size, which bounds what one outlier can weigh."""
        parts, decay = [], settings.size_decay
        for name, value in terms.items():
            size = (decay * self.sums.get(name, 0.0) + value.detach()) / (decay * self.counts.get(name, 0.0) + 1)
            smallest = max(settings.smallest_size, settings.smallest_total_size * LOSS_TERMS[name].is_total)
            parts.append(weights.get(name, 0.0) * value / size.abs().clamp(min=smallest))
        return torch.stack(parts).sum()

    def record(self, terms: Mapping[str, float], settings: LossSettings) -> None:
        for name, value in terms.items():
            self.sums[name] = settings.size_decay * self.sums.get(name, 0.0) + value
            self.counts[name] = settings.size_decay * self.counts.get(name, 0.0) + 1

    def record_one_step(self, loss: float) -> None:
        if self.ramp_start is None:
            self.block.append(math.log(max(loss, 1e-12)))

    def end_block(self, update: int, settings: LossSettings) -> None:
        if not self.block:
            return
        mean, self.block = sum(self.block) / len(self.block), []
        if self.last_block is not None and mean > self.last_block + math.log1p(-settings.plateau_gain):
            self.ramp_start = update
        self.last_block = mean
