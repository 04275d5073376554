import shutil

import h5py
import numpy as np
import pytest

from firenet import FireNetError, Simulator, describe, predict_outcome, read_scenario, rollout
from firenet.evaluation.model_checks import cold_start
from firenet.fields import FIELDS
from firenet.grid.faces import Role
from firenet.model import save_checkpoint
from tests.support import knowing, narrow_model


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory, tiny_scene):
    path = tmp_path_factory.mktemp("weights") / "model.safetensors"
    save_checkpoint(path, knowing(narrow_model(head_size=0.02), tiny_scene.scenario))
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


def test_a_burner_shows_its_prescribed_release(tiny_case, checkpoint, tmp_path):
    burner = "&SURF ID='burner', HRRPUA=875., RAMP_Q='fireline', SPEC_ID='WOOD VAPOR' /\n"
    burner += "&VENT XB=0,2,0,8,0,0, SURF_ID='burner' /\n"
    (tmp_path / "burner.fds").write_text(burner + (tiny_case / "tiny.fds").read_text())
    scenario = read_scenario(tmp_path / "burner.fds")
    rates = [
        frame["burning_rate"][scenario.faces.role == Role.BURNER]
        for _, frame in Simulator(checkpoint, scenario, extrapolate=True).run(2)
    ]
    np.testing.assert_allclose(rates, np.repeat([[0], [0.025], [0.05]], 16, axis=1), rtol=1e-5)


def test_a_rollout_overwrites_nothing_unasked_and_never_its_own_source(tiny_scene, checkpoint, tmp_path):
    target = shutil.copy(tiny_scene.path, tmp_path / "out.h5")
    with pytest.raises(FireNetError, match="already exists"):
        rollout(tiny_scene, checkpoint, target, steps=1)
    with pytest.raises(FireNetError, match="would replace the input"):
        rollout(target, checkpoint, target, steps=1, overwrite=True)
    assert target.read_bytes() == tiny_scene.path.read_bytes()


@pytest.mark.parametrize(
    "option", [{"backend": "none"}, {"precision": "fp8"}, {"device": "tpu"}, {"steps": -1}], ids=str
)
def test_a_bad_option_is_named_and_leaves_no_file(option, tiny_scene, checkpoint, tmp_path):
    with pytest.raises(FireNetError, match=str(*option.values())):
        rollout(tiny_scene, checkpoint, tmp_path / "out.h5", **option)
    assert not list(tmp_path.iterdir())


def test_the_general_weights_light_the_shed_with_a_fireline_and_nothing_without():
    simulator = Simulator("general", read_scenario("examples/cabin.fds"))
    assert predict_outcome(simulator, steps=40)["first_ignition_s"] == pytest.approx(13, abs=5)
    assert cold_start(simulator, simulator.scenario, steps=100).status == "passed"


def test_a_rollout_never_replaces_its_input_file(tiny_case, checkpoint, tmp_path):
    path = shutil.copy(tiny_case / "tiny.fds", tmp_path)
    with pytest.raises(FireNetError, match="would replace the input"):
        rollout(path, checkpoint, path, overwrite=True)
