import pytest

from firenet import load_settings
from tests.support import DEVICES, NARROW


@pytest.fixture
def quick(tiny_scene, tmp_path):
    """Gives the settings of a run of eight updates that meets every kind of window."""
    stages = [
        {"updates": 2, "steps": 1},
        {"updates": 4, "steps": 2, "pushforward": [6]},
        {"updates": 2, "steps": 2, "free_steps": 3, "gradient_steps": 2},
    ]
    base = {
        "scenes": [tiny_scene.path],
        "output": tmp_path / "run",
        "model": NARROW,
        "device": DEVICES[-1],
        "precision": "fp32",
        "validate_every": 0,
        "data.workers": 0,
        "curriculum": {"stages": stages, "input_noise": 0.05},
        "loss": {"plateau_updates": 1, "ramp_updates": 4},
    }
    return lambda **changes: load_settings(
        load_settings("spec", base), {k.replace("__", "."): v for k, v in changes.items()}
    )
