"""Training and rollouts on the stand-in GPU: no tensor is left on the host, and the host seldom waits."""

import pytest
import torch

from firenet import Simulator, load_model, train
from firenet.backends.conformance import relative_difference
from firenet.training.trainer import Trainer
from tests.stand_in_gpu import DEVICE, stand_in_gpu
from tests.support import narrow_model

RECIPE = {"loss__rms": 1, "loss__variance": 1, "loss__house_power": 1, "curriculum__cold_share": 0.3}
SEEDED_ALIKE = {"curriculum__input_noise": 0}


def test_the_stand_in_refuses_mixed_devices_and_counts_waits():
    with stand_in_gpu() as gpu:
        values = torch.tensor([1.0, 2.0]).to(DEVICE, non_blocking=True)
        with pytest.raises(RuntimeError, match="two devices"):
            values + torch.ones(2)
        assert float((values * 2).sum()) == 6
    assert (gpu.launches.total(), gpu.waits.total()) == (4, 1)


def test_a_rollout_is_the_cpus_and_never_waits(tiny_scene):
    options = {"precision": "fp32", "extrapolate": True}
    *_, (_, expected) = Simulator(narrow_model(), tiny_scene.scenario, device="cpu", **options).states(3)
    with stand_in_gpu() as gpu:
        states = Simulator(narrow_model(), tiny_scene.scenario, **options).states(3)
        next(states), next(states)
        gpu.waits.clear()
        *_, (_, state) = states
        assert not +gpu.waits
        assert state.gas.device == DEVICE
        assert relative_difference(state.gas, expected.gas) < 1e-5


@pytest.mark.parametrize("optimiser", ["adamw", "soap"])
def test_training_resumes_and_validates(optimiser, quick, tmp_path):
    changes = RECIPE | SEEDED_ALIKE | {"optimiser__kind": optimiser, "validate_every": 8, "device": None}
    with stand_in_gpu():
        whole = train(quick(**changes))
        train(halves := quick(**changes, output=tmp_path / "halves"), until=5)
        resumed = train(halves)
    assert whole.finished
    assert not any(whole.progress.skipped.values())
    torch.testing.assert_close(*(load_model(run.weights).state_dict() for run in (whole, resumed)), rtol=0, atol=0)


def test_an_update_waits_for_the_device_once(quick, monkeypatch):
    stages = [{"updates": 12, "steps": 4, "pushforward": [8, 4]}]
    update, waits = Trainer.update, []

    def counted(*arguments):
        gpu.waits.clear()
        metrics = update(*arguments)
        waits.append(+gpu.waits)
        return metrics

    monkeypatch.setattr(Trainer, "update", counted)
    with stand_in_gpu() as gpu:
        train(quick(**RECIPE | SEEDED_ALIKE, curriculum__stages=stages, device=None))
    assert waits[-6:] == 6 * [{"_to_copy": 1}]  # earlier updates build the maps of the backward pass
