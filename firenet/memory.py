"""Refusing work that would not fit in memory, before any of it is done."""

from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import psutil

from firenet.errors import FireNetError

_OWN_CGROUPS, _CGROUP_ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
_CGROUP_FILES = {
    "": ("memory.max", "memory.current", ("active_file", "inactive_file")),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", ("total_active_file", "total_inactive_file")),
}
"""The limit, the use, and the entries of `memory.stat` that are cached files: in cgroup v2, and in v1."""


def require_memory(needed_bytes: float, what: str, mend: str) -> None:
    """`what` is the subject of "… needs about 12 GB of memory", and `mend` a sentence on what to do instead."""
    available = available_bytes()
    if needed_bytes > available:
        raise FireNetError(
            f"{what} needs about {_size(needed_bytes)} of memory, and {_size(available)} is available. {mend}"
        )


def available_bytes() -> int:
    """What this process can still take: the least that the machine, its container and `ulimit` leave."""
    return max(0, min([psutil.virtual_memory().available, *_left_by_ulimit(), *_left_by_cgroups()]))


def _size(count: float) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:,.0f} MB"


def _left_by_ulimit() -> Iterator[int]:
    if psutil.LINUX:
        process = psutil.Process()
        used = process.memory_info()
        for resource, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (limit := process.rlimit(resource)[0]) != psutil.RLIM_INFINITY:
                yield limit - taken


def _left_by_cgroups() -> Iterator[int]:
    """Containers and schedulers may set the limit on any group above the process's own."""
    for line in _OWN_CGROUPS.read_text().splitlines() if _OWN_CGROUPS.exists() else ():
        _, controller, group = line.split(":", 2)
        if controller not in _CGROUP_FILES:
            continue
        limit_file, used_file, cache_entries = _CGROUP_FILES[controller]
        own = PurePosixPath(group.lstrip("/"))
        for folder in (_CGROUP_ROOT / controller / level for level in (own, *own.parents)):
            try:
                limit, used = (int((folder / name).read_text()) for name in (limit_file, used_file))
                statistics = dict(entry.split() for entry in (folder / "memory.stat").read_text().splitlines())
            except (OSError, ValueError):  # not mounted here, or the limit is "max"
                continue
            yield limit - used + sum(int(statistics.get(entry, 0)) for entry in cache_entries)
