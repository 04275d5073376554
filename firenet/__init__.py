"""FireNet learns FDS fire simulations around a house and replays them 0.5 s a step.

The calls below load on first use, so that reading and scoring scenes does not wait for torch.
"""

import os
from importlib import import_module
from typing import Any

# With huge pages, PyTorch's large CPU tensors no longer spend a fifth of a step in page faults.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
# Once it has freed a block this large, glibc keeps smaller ones instead of faulting them in anew: see mallopt(3).
bytes(30 << 20)

_HOMES = {
    "errors": ("FireNetError",),
    "scene": ("Scene", "describe", "open_scene"),
    "fds": ("check_input", "import_case", "import_cases", "read_scenario"),
    "fds.export": ("export_scene",),
    "backends": ("Backend", "check_backend", "register_backend"),
    "hetero": ("to_hetero_data",),
    "model": ("Simulator", "load_model", "rollout"),
    "evaluation": ("evaluate", "print_table", "save_picture", "write_picture", "write_report"),
    "training": ("ablate", "load_settings", "train"),
    "sweep": ("predict_outcome", "sweep_wind"),
    "demo": ("run_demo",),
    "benchmark": ("bench", "compare"),
    "tables": ("print_rows",),
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}
__all__ = sorted(_HOME_OF)


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module 'firenet' has no attribute {name!r}")
    return getattr(import_module(f"firenet.{_HOME_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
