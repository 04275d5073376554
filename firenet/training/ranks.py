"""The processes of a run: one, several on this machine, or those that `torchrun` started."""

import os
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed
from contextlib import contextmanager
from datetime import timedelta
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, TypeVar

import torch
from torch import distributed

from firenet.errors import FireNetError
from firenet.interrupts import stop_requests, stop_with_caller

Value = TypeVar("Value")
MOST_LOCAL_RANKS = 64
_RENDEZVOUS = "FIRENET_RENDEZVOUS"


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
        place = {"rank": int(os.environ["RANK"]), "world_size": int(os.environ["WORLD_SIZE"])}
        backend = "nccl" if device.type == "cuda" else "gloo"
        distributed.init_process_group(backend, os.environ.get(_RENDEZVOUS), **place)  # type: ignore[arg-type]
    # Ranks wait for each other through validation rollouts, which can outlast NCCL's timeout.
    patient = distributed.new_group(backend="gloo", timeout=timedelta(hours=12))
    assert isinstance(patient, distributed.ProcessGroup)  # every rank is a member
    try:
        yield Ranks(distributed.get_rank(), distributed.get_world_size(), patient)
    finally:
        if ours:
            distributed.destroy_process_group()


def on_local_ranks(count: int, job: Callable[[], Value]) -> Value:
    """Run the job in `count` new processes, as `torchrun` would, and return the leading rank's result."""
    if not 1 <= count <= MOST_LOCAL_RANKS or "WORLD_SIZE" in os.environ:
        raise FireNetError(f"Cannot start {count} ranks. Give 1 to {MOST_LOCAL_RANKS}, and none under torchrun.")
    context, threads = get_context("spawn"), max(1, torch.get_num_threads() // count)
    workers_end, own_end = context.Pipe(duplex=False)
    with (
        workers_end,
        TemporaryDirectory() as folder,
        ProcessPoolExecutor(count, context, stop_with_caller, (workers_end,)) as pool,
        own_end,
        stop_requests(own_end.close),
    ):
        rendezvous = (Path(folder) / "ranks").as_uri()
        started = [pool.submit(_as_rank, job, rank, count, rendezvous, threads) for rank in range(count)]
        errors = []
        for future in as_completed(started):
            if error := future.exception():
                errors.append(error)
                own_end.close()  # the others may be waiting for that rank
    # One rank's error breaks the others' connection, and is the one to tell.
    if error := min(errors, key=lambda error: isinstance(error, RuntimeError), default=None):
        if isinstance(error, BrokenExecutor):
            raise FireNetError(
                "A rank ended abruptly. Run the same command to go on, with fewer ranks if memory ran out."
            ) from error
        raise error
    return started[0].result()


def _as_rank(job: Callable[[], Value], rank: int, count: int, rendezvous: str, threads: int) -> Value:
    os.environ.update({"RANK": str(rank), "LOCAL_RANK": str(rank), "WORLD_SIZE": str(count), _RENDEZVOUS: rendezvous})
    # gloo would otherwise listen on the machine's public address.
    os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
    torch.set_num_threads(threads)
    return job()
