"""FireNet learns FDS fire simulations around a house and replays them 0.5 s a step.

The calls below load on first use, so that reading and scoring scenes does not wait for torch.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "errors": ("ExtrapolationError", "FireNetError"),
    "scene": ("Scene", "describe", "open_scene"),
    "fds": ("Design", "check_input", "import_case", "import_cases", "read_scenario"),
    "fds.export": ("export_scene",),
    "backends": ("Backend", "check_backend", "register_backend"),
    "hetero": ("to_hetero_data",),
    "data": ("Domain", "Runtime", "State", "WindowDataset"),
    "model": (
        *("FireNet", "HaloConv", "ModelSettings", "ResidualLayer", "Simulator", "load_model", "register_network"),
        *("run_freely", "save_checkpoint", "unroll"),
    ),
    "losses": ("LossTerm", "fit_to_scenes", "register_loss"),
    "prediction": (
        *("calibrate", "describe_weights", "evaluate_weights", "predict", "predict_outcome", "predict_outcomes"),
        *("record_ranges", "rollout", "sweep_designs", "sweep_wind"),
    ),
    "prediction.report": ("write_design_report", "write_parity_plot"),
    "notebook": ("faces_table", "plot_house", "plot_slice", "to_xarray"),
    "evaluation": ("evaluate", "print_checks", "print_table", "save_picture", "write_picture", "write_report"),
    "training": ("ablate", "load_settings", "plan_training", "train"),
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
