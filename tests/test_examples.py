import subprocess
import sys
from pathlib import Path

import pytest

from firenet.model.checkpoint import read_checkpoint


@pytest.mark.parametrize(
    ("name", "says"), [("own_network", "TwoScales reaches"), ("own_loss", "hottest_gas"), ("own_loop", "in two winds")]
)
def test_an_example_trains_saves_loads_and_rolls_out_from_any_folder(name, says, tmp_path):
    command = [sys.executable, Path(f"examples/{name}.py").resolve()]
    output = subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True).stdout
    assert says in output
    assert "nan" not in output
    (saved,) = tmp_path.glob(f"runs/{name}/*.safetensors")
    assert read_checkpoint(saved).weights["gas_head.output.weight"].any()
