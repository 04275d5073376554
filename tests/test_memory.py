import subprocess
import sys

import pytest

from firenet import memory
from firenet.errors import FireNetError


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits")
def test_what_is_called_available_under_ulimit_can_be_taken_and_no_more():
    script = """
import mmap, resource
from firenet.memory import available_bytes
resource.setrlimit(resource.RLIMIT_AS, (400_000_000, resource.getrlimit(resource.RLIMIT_AS)[1]))
available = available_bytes()
mmap.mmap(-1, available - 5_000_000).close()
print("taken", flush=True)
mmap.mmap(-1, available + 5_000_000)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (result.stdout, "Cannot allocate memory" in result.stderr) == ("taken\n", True)


@pytest.mark.parametrize(
    ("line", "folder", "names"),
    [
        ("0::/job/step", "job", ("memory.max", "memory.current", "inactive_file")),
        ("4:memory:/job/step", "memory/job", ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file")),
    ],
)
def test_a_schedulers_limit_counts_and_cached_files_do_not(tmp_path, monkeypatch, line, folder, names):
    (tmp_path / "own").write_text(f"{line}\n")
    (tmp_path / folder / "step").mkdir(parents=True)
    (tmp_path / folder / "step" / names[0]).write_text("max\n")
    for name, text in ((names[0], "90000000"), (names[1], "80000000"), ("memory.stat", f"{names[2]} 30000000")):
        (tmp_path / folder / name).write_text(f"{text}\n")
    monkeypatch.setattr(memory, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "_CGROUP_ROOT", tmp_path)
    memory.require_memory(40e6, "A rollout", "Use fewer cells.")
    with pytest.raises(FireNetError, match=r"^A rollout needs about 2\.5 GB of memory, and 40 MB is available\. Use"):
        memory.require_memory(2.5e9, "A rollout", "Use fewer cells.")
