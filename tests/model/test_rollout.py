import shutil
from dataclasses import replace

import h5py
import numpy as np
import pytest
import safetensors.torch
import torch

from firenet import FireNetError, Scene, Simulator, describe, load_model, predict_outcome, read_scenario, rollout
from firenet.evaluation.model_checks import cold_start
from firenet.fields import FIELDS
from firenet.grid.faces import Role
from firenet.model import save_checkpoint, weights
from firenet.model.coverage import coverage_of
from firenet.scene.forcing import Ramp
from tests.support import narrow_model


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    path = tmp_path_factory.mktemp("weights") / "model.safetensors"
    save_checkpoint(path, narrow_model(head_size=0.02))
    return path


def test_a_rollout_writes_frame_zero_and_steps_exactly_half_a_second(tiny_scene, checkpoint, tmp_path):
    prediction = rollout(tiny_scene, checkpoint, tmp_path / "out.h5")
    assert (prediction.origin, prediction.times.tolist()) == ("prediction", [0.5 * n for n in range(13)])
    for name in ("temperature", "intensity", "u"):  # merging the blocks' copies of a corner keeps the sum
        ours, theirs = (scene.read(name, 0) @ scene.scenario.grid.corner_volumes for scene in (prediction, tiny_scene))
        assert ours == pytest.approx(theirs, rel=1e-6)
    assert np.abs(prediction.read("temperature", 12) - 20).max() > 1


def test_an_output_that_cannot_be_written_is_refused_before_the_rollout(tiny_scene, tmp_path):
    with pytest.raises(FireNetError, match="is a folder"):
        rollout(tiny_scene, "weights that are never opened", tmp_path)
    with pytest.raises(FireNetError, match="no storage '16bit'"):
        rollout(tiny_scene, "weights that are never opened", tmp_path / "out.h5", storage="16bit")


def test_a_runaway_is_reported_and_can_still_be_described(tiny_scene, tmp_path, caplog):
    model = narrow_model()
    model.gas_head.output.bias.data += 1e30
    assert describe(rollout(tiny_scene, model, tmp_path / "out.h5", steps=2))["peak_temperature_c"] is None
    assert "ran away" in caplog.text


def test_averaged_models_have_the_mean_weights_and_keep_their_floors():
    one, other = narrow_model(seed=0), narrow_model(seed=1)
    mean = weights.average_models([one, other])
    torch.testing.assert_close(
        2 * mean.unet.first_layer.weight - one.unet.first_layer.weight, other.unet.first_layer.weight
    )
    assert torch.equal(mean.gas_scaling.lowest, one.gas_scaling.lowest)
    with pytest.raises(FireNetError, match="same settings"):
        weights.average_models([one, narrow_model(face_width=8)])


def test_a_rollout_sees_nothing_of_the_later_frames(tiny_scene, checkpoint, tmp_path):
    shutil.copy(tiny_scene.path, tmp_path / "blanked.h5")
    with h5py.File(tmp_path / "blanked.h5", "r+") as file:
        for dataset in (*file["frames"].values(), file["totals"]):
            dataset[1:] = 77
        file["times"][1:] += 0.05
    one, other = (
        rollout(s, checkpoint, tmp_path / f"{n}.h5", steps=3)
        for n, s in enumerate([tiny_scene, tmp_path / "blanked.h5"])
    )
    for name in FIELDS:
        np.testing.assert_array_equal(one.read(name), other.read(name))


def test_an_input_file_alone_rolls_out_from_ambient_air_in_its_wind(tiny_case, checkpoint, tmp_path):
    prediction = rollout(tiny_case / "tiny.fds", checkpoint, tmp_path / "out.h5")
    gas = prediction.scenario.grid.gas_octants > 0
    assert len(prediction) == 13
    np.testing.assert_allclose(prediction.read("u", 0)[gas], 4.5, rtol=1e-6)


def test_a_scenario_beyond_the_training_scenes_is_reported(tiny_scene, tiny_case, tmp_path, caplog):
    model = narrow_model()
    model.coverage = coverage_of(tiny_scene.scenario)
    save_checkpoint(tmp_path / "model.safetensors", model)
    assert Simulator(tmp_path / "model.safetensors", tiny_scene.scenario).warnings == []
    text = (tiny_case / "tiny.fds").read_text().replace("SPEED=4.5", "SPEED=12").replace("(1)=0.05", "(1)=0.2", 1)
    (tmp_path / "gale.fds").write_text(text)
    prediction = rollout(tmp_path / "gale.fds", tmp_path / "model.safetensors", tmp_path / "out.h5", steps=0)
    assert prediction.scenario.notes[-2:] == (
        "wind speed 10 m up (m/s) is 12; the weights were trained on 4.5",
        "ground fuel: moisture (kg/kg) is 0.05 to 0.2; the weights were trained on 0.05",
    )
    assert "trained on 4.5" in caplog.text


def test_a_burner_shows_its_prescribed_release(tiny_case, checkpoint, tmp_path):
    burner = "&SURF ID='burner', HRRPUA=875., RAMP_Q='fireline', SPEC_ID='WOOD VAPOR' /\n"
    burner += "&VENT XB=0,2,0,8,0,0, SURF_ID='burner' /\n"
    (tmp_path / "burner.fds").write_text(burner + (tiny_case / "tiny.fds").read_text())
    scenario = read_scenario(tmp_path / "burner.fds")
    rates = [
        frame["burning_rate"][scenario.faces.role == Role.BURNER] for _, frame in Simulator(checkpoint, scenario).run(2)
    ]
    np.testing.assert_allclose(rates, np.repeat([[0], [0.025], [0.05]], 16, axis=1), rtol=1e-5)


def test_a_rollout_overwrites_nothing_unasked_and_never_its_own_source(tiny_scene, checkpoint, tmp_path):
    target = shutil.copy(tiny_scene.path, tmp_path / "out.h5")
    with pytest.raises(FireNetError, match="already exists"):
        rollout(tiny_scene, checkpoint, target, steps=1)
    with pytest.raises(FireNetError, match="is the file to roll out"):
        rollout(target, checkpoint, target, steps=1, overwrite=True)
    assert target.read_bytes() == tiny_scene.path.read_bytes()


@pytest.mark.parametrize(
    "option", [{"backend": "none"}, {"precision": "fp8"}, {"device": "tpu"}, {"steps": -1}], ids=str
)
def test_a_bad_option_is_named_and_leaves_no_file(option, tiny_scene, checkpoint, tmp_path):
    with pytest.raises(FireNetError, match=str(*option.values())):
        rollout(tiny_scene, checkpoint, tmp_path / "out.h5", **option)
    assert not list(tmp_path.iterdir())


def test_a_checkpoint_restores_weights_scaling_and_settings(tmp_path):
    model = narrow_model(pmma_burning="learned")
    model.gas_scaling.change_size *= 3
    save_checkpoint(tmp_path / "model.safetensors", model)
    loaded = load_model(tmp_path / "model.safetensors")
    assert loaded.settings == model.settings
    torch.testing.assert_close(loaded.state_dict(), model.state_dict(), rtol=0, atol=0)


@pytest.mark.parametrize("fault", ["cut", "pickle", "foreign", "newer", "missing", "flipped", "huge"])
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
        model = narrow_model()
        model.settings = model.settings.model_copy(update={"widths": (10**6,) * 4})
        save_checkpoint(path, model)
    elif fault == "newer":
        with monkeypatch.context() as patch:
            patch.setattr(weights, "FORMAT_VERSION", weights.FORMAT_VERSION + 1)
            save_checkpoint(path, narrow_model())
    message = {"newer": "Upgrade FireNet", "missing": "no such weights", "foreign": "not a FireNet checkpoint"}
    with pytest.raises(FireNetError, match=f"bad.safetensors.*{message.get(fault, 'is damaged')}"):
        load_model(path)


def test_a_checkpoint_of_format_1_opens_and_still_means_the_same():
    """The figures are the mean changes that it gave when it was made."""
    scene, (model, moments, notes) = (
        Scene("tests/data/format_1.h5"),
        weights.load_checkpoint("tests/data/format_1.safetensors"),
    )
    frame = Simulator(model, scene.scenario, precision="fp32").forecast(2, scene.frame(3), 1.5)
    recorded = {
        "temperature": 36.48,
        "u": 0.42342,
        "hrrpuv": 3.1496,
        "wall_temperature": 9.5977,
        "net_flux": 9.9661,
        "fuel": 0.00052212,
    }
    assert {name: np.abs(frame[name] - scene.read(name, 3)).mean() for name in recorded} == pytest.approx(
        recorded, rel=1e-3
    )
    assert (notes["update"], bool(moments)) == (30, True)


def test_a_checkpoint_of_format_2_opens_and_still_means_the_same():
    scene = Scene("tests/data/format_1.h5")
    simulator = Simulator("tests/data/format_2.safetensors", scene.scenario, precision="fp32")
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


def test_the_general_weights_light_the_shed_with_a_fireline_and_nothing_without():
    simulator = Simulator("general", read_scenario("examples/cabin.fds"))
    assert predict_outcome(simulator, steps=40)["first_ignition_s"] == pytest.approx(13, abs=5)
    assert cold_start(simulator, simulator.scenario, steps=100).status == "passed"


def test_a_rollout_never_replaces_its_input_file(tiny_case, checkpoint, tmp_path):
    path = shutil.copy(tiny_case / "tiny.fds", tmp_path)
    with pytest.raises(FireNetError, match="is the file to roll out"):
        rollout(path, checkpoint, path, overwrite=True)


def test_a_model_that_is_wanted_on_another_device_stays_where_it_is():
    model = narrow_model()
    assert load_model(model, torch.device("meta")).gas_scaling.knee.is_meta
    assert load_model(model, torch.device("cpu")) is model


def test_a_wind_that_veers_counts_with_its_full_speed(tiny_scene):
    steady = tiny_scene.scenario.with_wind(6, 0)
    veering = replace(steady, wind=steady.wind.model_copy(update={"direction": Ramp(x=(0, 6), y=(0, 180))}))
    assert coverage_of(veering)["wind speed 10 m up (m/s)"] == pytest.approx((6, 6))
