import numpy as np
import pytest
import safetensors.torch
import torch
from torch import nn

from firenet import (
    FireNet,
    FireNetError,
    HaloConv,
    ModelSettings,
    Scene,
    Simulator,
    load_model,
    register_network,
    save_checkpoint,
)
from firenet.model import NETWORKS
from firenet.model import checkpoint as weights
from tests.support import NARROW, narrow_model


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    path = tmp_path_factory.mktemp("weights") / "model.safetensors"
    save_checkpoint(path, narrow_model())
    return path


def test_averaged_models_have_the_mean_weights_and_keep_their_floors():
    one, other = narrow_model(seed=0), narrow_model(seed=1)
    mean = weights.average_models([one, other])
    torch.testing.assert_close(
        2 * mean.network.first_layer.weight - one.network.first_layer.weight, other.network.first_layer.weight
    )
    assert torch.equal(mean.gas_scaling.lowest, one.gas_scaling.lowest)
    with pytest.raises(FireNetError, match="same settings"):
        weights.average_models([one, narrow_model(face_width=8)])


def test_a_checkpoint_restores_weights_scaling_and_settings(tmp_path):
    model = narrow_model(pmma_burning="learned")
    model.gas_scaling.change_size *= 3
    save_checkpoint(tmp_path / "model.safetensors", model)
    loaded = load_model(tmp_path / "model.safetensors")
    assert loaded.settings == model.settings
    torch.testing.assert_close(loaded.state_dict(), model.state_dict(), rtol=0, atol=0)


@pytest.mark.parametrize("fault", ["cut", "pickle", "foreign", "newer", "missing", "flipped", "huge", "edited"])
def test_a_bad_checkpoint_gets_one_clear_message(fault, checkpoint, tmp_path, monkeypatch):
    path, contents = tmp_path / "bad.safetensors", checkpoint.read_bytes()
    if fault == "cut":
        path.write_bytes(contents[:-100])
    elif fault == "flipped":
        path.write_bytes(contents[:-100] + bytes([contents[-100] ^ 1]) + contents[-99:])
    elif fault == "pickle":
        torch.save({"weights": torch.zeros(3)}, path)
    elif fault == "foreign":
        safetensors.torch.save_file({"weights": torch.zeros(3)}, path)
    elif fault == "huge":
        with monkeypatch.context() as patch:
            patch.setattr(weights, "_own_modules", lambda _: ())
            model = narrow_model()
            model.settings = model.settings.model_copy(update={"widths": (10**6,) * 4})
            save_checkpoint(path, model)
    elif fault == "edited":
        path.write_bytes(contents.replace(b"gelu", b"relu"))
    elif fault == "newer":
        with monkeypatch.context() as patch:
            patch.setattr(weights, "FORMAT_VERSION", weights.FORMAT_VERSION + 1)
            save_checkpoint(path, narrow_model())
    message = {"newer": "Upgrade FireNet", "missing": "no such weights", "foreign": "not a FireNet checkpoint"}
    with pytest.raises(FireNetError, match=f"bad.safetensors.*{message.get(fault, 'is damaged')}"):
        load_model(path)


@pytest.mark.parametrize("version", [2, 3])
def test_a_checkpoint_of_a_released_format_opens_and_still_means_the_same(version):
    scene = Scene("tests/data/format_1.h5")
    simulator = Simulator(f"tests/data/format_{version}.safetensors", scene.scenario, precision="fp32")
    assert (simulator.beyond_training(2) == [[]]) == (version >= 3)
    frame = simulator.forecast(2, scene.frame(3), 1.5)
    recorded = {
        "temperature": 36.572,
        "u": 0.42317,
        "hrrpuv": 3.1478,
        "wall_temperature": 9.6407,
        "net_flux": 9.9889,
        "fuel": 0.00053105,
    }
    found = {name: np.abs(frame[name] - scene.read(name, 3)).mean() for name in recorded}
    assert found == pytest.approx(recorded, rel=1e-3)


def test_a_model_that_is_wanted_on_another_device_stays_where_it_is():
    model = narrow_model()
    assert load_model(model, torch.device("meta")).gas_scaling.scale.is_meta
    assert load_model(model, torch.device("cpu")) is model


class Shallow(nn.Module):
    def __init__(self, input_channels, settings, bias=0.0):
        super().__init__()
        self.conv, self.bias = HaloConv(input_channels, settings.widths[0]), bias

    def forward(self, inputs, free_stream, domain):
        return self.conv(inputs, domain.nodes, free_stream) + self.bias


@pytest.fixture
def registry(monkeypatch):
    monkeypatch.setattr(NETWORKS, "registered", dict(NETWORKS.registered))
    return NETWORKS.registered


def test_a_checkpoint_names_its_network_and_channels_and_asks_for_a_missing_network(registry, tmp_path):
    register_network("shallow", Shallow)
    save_checkpoint(
        path := tmp_path / "mine.safetensors", FireNet(ModelSettings(network="shallow", options={"bias": "0.5"}))
    )
    assert load_model(path).network.bias == 0.5
    registry["shallow"] = lambda channels, settings, bias: Shallow(channels + 1, settings)
    with pytest.raises(FireNetError, match=r"does not fit the network 'shallow'.*conv"):
        load_model(path)
    del registry["shallow"]
    with pytest.raises(FireNetError, match=r"mine\.safetensors needs the network 'shallow'.*register_network"):
        load_model(path)
    channels = weights.read_checkpoint(path).description.channels
    assert (channels["node_inputs"][:2], channels["gas_outputs"][-1]) == (("temperature", "u"), "hrrpuv")


def test_a_model_changed_by_hand_never_loads_as_the_one_that_its_settings_build(tmp_path):
    def changed(seed):
        model = narrow_model(seed)
        model.network.encoder[0][0].norm = nn.GroupNorm(2, 8)  # with the very tensors of a LayerNorm
        return model

    save_checkpoint(path := tmp_path / "mine.safetensors", changed(0))
    with pytest.raises(FireNetError, match=r"network\.encoder\.0\.0\.norm: GroupNorm.*into=model"):
        load_model(path)
    with pytest.raises(FireNetError, match="another model than the one given"):
        load_model(path, into=narrow_model())
    torch.testing.assert_close(load_model(path, into=changed(1)).state_dict(), changed(0).state_dict())


def test_a_network_with_the_wrong_options_or_output_is_told_so(registry, tiny_scene):
    with pytest.raises(FireNetError, match=r"'unet' cannot be built.*heads"):
        FireNet(ModelSettings(options={"heads": 4}))
    model = FireNet(ModelSettings(**NARROW), network=Shallow(24, ModelSettings()))
    with pytest.raises(FireNetError, match=r"Shallow gave features of the shapes .*32.* widths \[8\]"):
        Simulator(model, tiny_scene.scenario).forecast(1, tiny_scene.frame(0))


def test_saving_and_loading_leave_the_callers_random_numbers_alone(tmp_path):
    model, before = narrow_model(), torch.get_rng_state()
    save_checkpoint(tmp_path / "model.safetensors", model)
    assert not load_model(tmp_path / "model.safetensors").training
    assert torch.equal(torch.get_rng_state(), before)
