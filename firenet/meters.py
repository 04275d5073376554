"""Stopwatch and memory gauge."""

import math
import os
import platform
import resource
import sys
import time
from collections.abc import Callable, Mapping
from itertools import accumulate
from pathlib import Path
from typing import TypeVar

import torch

Result = TypeVar("Result")


def timed(job: Callable[[], Result], device: torch.device) -> tuple[Result, float]:
    """The job's result, and the seconds that it took."""
    synchronise = torch.get_device_module(device).synchronize
    synchronise(device)
    start = time.perf_counter()
    result = job()
    synchronise(device)
    return result, time.perf_counter() - start


def fastest(
    jobs: Mapping[str, Callable[[], object]], device: torch.device, rounds: int, longest_s: float = math.inf
) -> dict[str, float]:
    """Each job's best time. The jobs take turns, so a busy spell hits them alike, and the first round warms them up.

    A job that takes more than `longest_s` runs only once.
    """
    best = {name: timed(job, device)[1] for name, job in jobs.items()}
    for _ in range(rounds - 1):
        best |= {name: min(best[name], timed(job, device)[1]) for name, job in jobs.items() if best[name] < longest_s}
    return best


def peak_bytes(job: Callable[[], object], device: torch.device) -> int:
    """The most memory that tensors made by the job hold at once."""
    if device.type == "cuda":
        torch.cuda.reset_peak_memory_stats(device)
        before = torch.cuda.memory_allocated(device)
        job()
        return torch.cuda.max_memory_allocated(device) - before
    os.environ.setdefault("KINETO_LOG_LEVEL", "6")  # the profiler would print that it starts and stops
    with torch.autograd.profiler.profile(profile_memory=True) as profile:
        job()
    assert profile.kineto_results is not None
    events = sorted((e for e in profile.kineto_results.events() if e.name() == "[memory]"), key=lambda e: e.start_ns())
    return max(accumulate((event.nbytes() for event in events), initial=0))


def peak_host_bytes() -> int:
    """Of this process so far. Linux counts it in KiB, and macOS in bytes."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def hardware(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    info = Path("/proc/cpuinfo")
    names = [line for line in info.read_text().splitlines() if line.startswith("model name")] if info.exists() else []
    name = names[0].partition(": ")[2] if names else platform.processor()
    return f"{name}, {torch.backends.cpu.get_cpu_capability()}, {torch.get_num_threads()} threads"
