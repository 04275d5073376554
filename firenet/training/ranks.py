"""The processes of a run: one, or those that `torchrun` started."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import NamedTuple, TypeVar

import torch
from torch import distributed

from firenet.errors import FireNetError

Value = TypeVar("Value")


class Ranks(NamedTuple):
    """This process's place among those of the run."""

    own: int = 0
    size: int = 1
    group: distributed.ProcessGroup | None = None

    @property
    def leads(self) -> bool:
        """Whether this is the process that writes and reports."""
        return self.own == 0

    def gather(self, value: Value) -> list[Value]:
        """Every rank's value, in rank order. All ranks must call it together."""
        values = [value] * self.size
        if self.size > 1:
            distributed.all_gather_object(values, value, self.group)
        return values


@contextmanager
def joined_ranks(device: torch.device) -> Iterator[Ranks]:
    if int(os.environ.get("WORLD_SIZE", "1")) == 1:
        yield Ranks()
        return
    if device.type == "cuda":
        if device.index != int(os.environ["LOCAL_RANK"]):
            raise FireNetError(f"Several ranks cannot share {device}. Leave device unset, and each takes its own GPU.")
        torch.cuda.set_device(device)
    ours = not distributed.is_initialized()
    if ours:
        distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    # Ranks wait for each other through validation rollouts, which can outlast NCCL's timeout.
    patient = distributed.new_group(backend="gloo", timeout=timedelta(hours=12))
    try:
        yield Ranks(distributed.get_rank(), distributed.get_world_size(), patient)
    finally:
        if ours:
            distributed.destroy_process_group()
