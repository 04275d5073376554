import runpy
import sys
from dataclasses import replace

import numpy as np
import pytest

from firenet import FireNetError, read_scenario, rollout, sweep_wind
from firenet.evaluation import measure
from firenet.fds import check_input
from firenet.model import load_model, save_checkpoint
from firenet.prediction import outcome
from firenet.scene.forcing import Ramp, Wind
from tests.support import knowing, narrow_model


@pytest.fixture(scope="module")
def weights(tmp_path_factory, tiny_scene):
    path = tmp_path_factory.mktemp("weights") / "model.safetensors"
    winds = [tiny_scene.scenario.with_wind(*wind) for wind in ((3, 270), (6, 20))]
    save_checkpoint(path, knowing(narrow_model(head_size=0.02), tiny_scene.scenario, *winds))
    return path


@pytest.fixture
def example(monkeypatch):
    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(f"examples/{name}.py", run_name="__main__")

    return run


def test_each_wind_of_a_sweep_equals_the_rollout_of_a_file_with_that_wind(weights, tiny_case, tmp_path):
    lines = [line for line in (tiny_case / "tiny.fds").read_text().splitlines() if not line.startswith("&WIND")]
    rows = sweep_wind(read_scenario(tiny_case / "tiny.fds"), weights, [3, 6], [262, 20], steps=3)
    assert len({row["house_dose_mj"] for row in rows}) == 4
    for row in rows:
        path = tmp_path / "windy.fds"
        path.write_text("\n".join([f"&WIND SPEED={row['speed_m_s']}, DIRECTION={row['direction_deg']} /", *lines]))
        prediction = rollout(path, weights, tmp_path / "out.h5", steps=3, overwrite=True)
        scenario = prediction.scenario
        on_house = scenario.face_areas * scenario.faces.is_house
        assert row["house_dose_mj"] == pytest.approx(
            0.5 * (prediction.read("net_flux")[1:] @ on_house).sum() / 1e3, 1e-4
        )
        prediction.close()


def test_a_new_wind_holds_ten_metres_up_whatever_the_profiles(tiny_scene):
    profiles = {"speed_profile": Ramp(x=(0, 20), y=(0, 8)), "direction_profile": Ramp(x=(0, 20), y=(260, 290))}
    wind = replace(tiny_scene.scenario, wind=Wind(**profiles)).with_wind(5, 270).wind
    assert wind.velocity(0.0, 10.0) == pytest.approx([5, 0])
    assert np.hypot(*wind.velocity(0.0, 5.0)) == pytest.approx(2.5)


def test_a_sweep_counts_the_faces_that_fds_did_not_write(weights, tiny_scene):
    whole = tiny_scene.scenario
    unwritten = replace(whole, faces=replace(whole.faces, recorded=~whole.faces.recorded))
    assert sweep_wind(unwritten, weights, [3], [270], steps=1) == sweep_wind(whole, weights, [3], [270], steps=1)


@pytest.mark.parametrize("wind", [(-1, 270), (np.nan, 270), (3, np.inf)])
def test_an_impossible_wind_is_refused_before_any_rollout(wind, tiny_scene):
    with pytest.raises(FireNetError, match="no wind of"):
        sweep_wind(tiny_scene.scenario, "missing", [wind[0]], [wind[1]])


def test_the_outcome_of_cabin_is_what_fds_reported(cabin_scene):
    expected = {"house_dose_mj": 391, "time_above_40_m2_s": 2586, "heat_released_mj": 7561, "first_ignition_s": 13}
    assert outcome(measure(cabin_scene)) == pytest.approx(expected, rel=0.01)


def test_the_sweep_example_draws_and_keeps_an_earlier_plot(example, weights, tiny_case, tmp_path):
    arguments = tiny_case / "tiny.fds", "--weights", weights, "--steps", 1, "--speeds", 3, "-o", tmp_path / "a.png"
    example("wind_sweep", *arguments)
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(SystemExit, match="already exists"):
        example("wind_sweep", *arguments)


def test_the_defensible_space_example_plots_intervals_and_writes_its_best_design(tmp_path):
    example = runpy.run_path("examples/defensible_space.py")
    example["main"].__globals__.update(GAPS_M=[4], CLEARED_M=[6])
    example["main"](tmp_path)
    assert (tmp_path / "dose.png").read_bytes().startswith(b"\x89PNG")
    assert "XB=15,19,5,10,0,3" in (tmp_path / "best.fds").read_text()


def test_lots_that_are_written_for_some_weights_are_known_to_them(example, tmp_path):
    example("write_lots", tmp_path, "--count", 2, "--first", 5000, "--known-to", "general")
    ranges = load_model("general").trained_ranges
    assert [ranges.beyond(read_scenario(path), 60) for path in tmp_path.glob("*/*.fds")] == [[], []]


def test_written_scenarios_are_usable_and_include_one_without_fire(example, tmp_path):
    example("write_scenarios", tmp_path, "--count", 10)
    paths = sorted(tmp_path.glob("*/*.fds"))
    assert all(check_input(path).usable for path in paths)
    assert [bool(read_scenario(path).sources) for path in paths] == [True] * 9 + [False]


def test_a_scenario_without_a_house_has_no_dose_and_says_so(weights, tiny_scene):
    faces = tiny_scene.scenario.faces
    scenario = replace(tiny_scene.scenario, faces=replace(faces, is_house=np.zeros(len(faces), bool)))
    (row,) = sweep_wind(scenario, weights, [3], [270], steps=1)
    assert (row["house_dose_mj"], row["time_above_40_m2_s"]) == (None, None)
    assert "house" in row["warnings"][-1]


def test_a_house_that_a_scene_cannot_follow_is_refused(weights, tiny_scene):
    with pytest.raises(FireNetError, match=r"apply to a \.fds file"):
        sweep_wind(tiny_scene, weights, [3], [270], house=["shed 1"])


def test_winds_in_one_batch_give_what_they_give_one_by_one(weights, tiny_scene, monkeypatch):
    def doses():
        rows = sweep_wind(tiny_scene, weights, [3, 5, 6], [270, 20], steps=3, precision="fp32")
        return [row["house_dose_mj"] for row in rows]

    alone = doses()
    monkeypatch.setattr("firenet.prediction.outcomes.BATCH_CORNERS", dict.fromkeys(("cpu", "cuda"), 4 * 3482))
    assert doses() == pytest.approx(alone, rel=1e-4)
