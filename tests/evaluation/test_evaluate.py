import json
import subprocess
import sys

import numpy as np
import pytest

from firenet.errors import FireNetError
from firenet.evaluation import evaluate, save_picture, write_report
from firenet.evaluation.study_checks import ablation_check, cost_check
from firenet.scene import write_scene
from tests.evaluation.doctored import Doctored, failed, failed_metrics, from_frame, saved

RESULTS = {"heat_released_ratio": 1.02, "house_dose_ratio": 0.97, "time_above_40_ratio": None}
COST = {"device": "cpu", "corners": 9, "rollout_step_s": 0.1, "training_step_s": 2.0, "window_peak_memory_gib": 1.5}


def test_the_command_prints_json_without_loading_torch(tiny_scene):
    script = "import sys; sys.modules['torch'] = None; from firenet.cli import main; main()"
    arguments = ["evaluate", tiny_scene.path, tiny_scene.path, "--twin", tiny_scene.path, "--phase-edge", "2", "--json"]
    found = json.loads(
        subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, check=True).stdout
    )
    assert found["heat_released_ratio"] == found["house_dose_ratio"] == found["time_above_40_ratio"] == 1
    assert found["heat_released_2_6s_ratio"] == 1
    assert list(found["checks"]) == [*"123456789", "living_plume", "cold_start"]


def test_a_real_rollout_keeps_its_bookkeeping_and_its_weights_serve_the_model_checks(cabin_scene, tmp_path):
    from firenet import FireNet, ModelSettings, rollout

    model, truth = FireNet(ModelSettings()), Doctored(cabin_scene, 3)
    checks = evaluate(rollout(cabin_scene, model, tmp_path / "run.h5", steps=2), truth, weights=model).checks
    assert checks["7"].status == checks["cold_start"].status == checks["4"].figures[-1].status == "passed"


def test_a_prediction_that_ends_early_fails_however_good_it_is(tiny_scene):
    evaluation = evaluate(Doctored(tiny_scene, 7), tiny_scene)
    assert failed(evaluation) == {*"12456", "living_plume"}
    assert failed_metrics(evaluation.checks["1"]) == ["Frames in the prediction"]
    assert evaluation.ratios["heat_released_ratio"] == 1


def test_a_longer_prediction_is_judged_as_far_as_the_truth_goes(tiny_scene):
    assert not failed(evaluate(tiny_scene, Doctored(tiny_scene, 7)))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_prediction_that_blows_up_fails_and_still_gives_strict_json(tiny_scene, value):
    blown = dict.fromkeys(("temperature", "w", "hrrpuv", "net_flux", "wall_temperature"), from_frame(6, value))
    evaluation = evaluate(Doctored(tiny_scene, origin="prediction", **blown), tiny_scene)
    assert failed(evaluation) >= {*"12457", "living_plume"}
    assert json.loads(json.dumps(evaluation.to_json(), allow_nan=False))["heat_released_ratio"] is None


def test_wall_data_alone_serves_the_house_and_the_ignition(tiny_scene, tmp_path):
    walls = saved(tiny_scene, tmp_path / "walls.h5", gas=False, origin="fds")
    for evaluation in (evaluate(walls, tiny_scene), evaluate(walls, walls)):
        assert {key for key, check in evaluation.checks.items() if check.status != "not measured"} == {"4", "6"}
        assert evaluation.to_json()["heat_released_ratio"] is None


def test_scenes_that_do_not_pair_up_are_refused(tiny_scene, tiny_terrain_scene, cabin_scene):
    shifted = Doctored(tiny_scene)
    shifted.times = shifted.times + 10
    for prediction, twins, cause in [
        (cabin_scene, [], "meshes differ"),
        (tiny_scene, [tiny_terrain_scene], "tiny_terrain.h5 cannot be compared"),
        (shifted, [], "frame 0 is at 10 s"),
        (Doctored(tiny_scene, 1), [], "no step to evaluate"),
        (tiny_scene, [Doctored(tiny_scene, 5)], "twin of full length"),
    ]:
        with pytest.raises(FireNetError, match=cause):
            evaluate(prediction, tiny_scene, twins)


@pytest.mark.parametrize(
    ("runs", "status"),
    [
        ([(0, 1), (0, 2), (0.1, 1), (0.1, 2)], "passed"),
        ([(0, 1), (0, 2), (0.1, 1), (0.1, 1)], "failed"),
        ([(0.1, 1), (0.1, 2), (0.2, 1), (0.2, 2)], "failed"),
    ],
)
def test_the_ablation_needs_two_seeds_off_and_two_on(tmp_path, runs, status):
    path = tmp_path / "ablation.json"
    path.write_text(json.dumps([{"loss.conservation": weight, "seed": seed, **RESULTS} for weight, seed in runs]))
    assert ablation_check(path).status == status


def test_the_cost_passes_only_with_every_metric():
    assert cost_check(COST).status == "passed"
    assert cost_check(COST | {"window_peak_memory_gib": None}).status == "not measured"


@pytest.mark.parametrize(("content", "cause"), [(None, "Cannot read"), ("{", "Invalid JSON"), ("{}", "device")])
def test_a_bad_cost_file_is_refused_by_name(tmp_path, content, cause):
    path = tmp_path / "cost.json"
    if content:
        path.write_text(content)
    with pytest.raises(FireNetError, match=cause) as refusal:
        cost_check(path)
    assert "cost.json" in str(refusal.value)


def test_a_lone_twin_needs_no_list(tiny_scene):
    assert evaluate(tiny_scene, tiny_scene, str(tiny_scene.path)).to_json()["twins"] == [str(tiny_scene.path)]


def test_a_prediction_is_refused_as_the_truth_and_as_a_twin(tiny_scene, tmp_path):
    prediction = saved(tiny_scene, tmp_path / "prediction.h5")
    for scored in (tiny_scene, prediction):
        with pytest.raises(FireNetError, match=r"prediction\.h5 is a prediction, so it cannot be the truth"):
            evaluate(scored, prediction)
    with pytest.raises(FireNetError, match="cannot be a twin"):
        evaluate(prediction, tiny_scene, [prediction])
    with pytest.raises(FireNetError, match="cannot be the truth"):
        save_picture(tiny_scene, prediction, tmp_path / "picture.png")


@pytest.mark.parametrize("fds_burns_on", [False, True])
def test_a_prediction_whose_fire_is_out_is_held_to_all_of_fds_run(tiny_scene, tmp_path, fds_burns_on):
    with write_scene(tmp_path / "out.h5", tiny_scene.scenario, 13, "prediction") as writer:
        writer.append(
            tiny_scene.times[:7], {name: tiny_scene.read(name, slice(7)) for name in tiny_scene.fields.by_name}
        )
        writer.end_early()
    out = {} if fds_burns_on else dict.fromkeys(("hrrpuv", "net_flux"), from_frame(7, 0))
    evaluation = evaluate(tmp_path / "out.h5", Doctored(tiny_scene, **out))
    heat = np.diff(tiny_scene.times) * (tiny_scene.read("hrrpuv")[1:] @ tiny_scene.scenario.grid.corner_volumes)
    assert evaluation.ratios["heat_released_ratio"] == pytest.approx(heat[:6].sum() / heat.sum() if fds_burns_on else 1)
    assert ("Dose" in failed_metrics(evaluation.checks["4"])) == fds_burns_on
    assert not any("Frames in the prediction" in failed_metrics(check) for check in evaluation.checks.values())
    write_report(evaluation, tmp_path / "report.html")
    assert "its fire out" in (tmp_path / "report.html").read_text("utf-8")
