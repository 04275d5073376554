import json
import runpy
import shutil
import signal

import pytest
import yaml

from tests.support import NARROW, require_backend


def test_a_command_that_a_scheduler_ends_leaves_no_scratch_file(run, tiny_case, tmp_path, monkeypatch):
    monkeypatch.setattr("firenet.fds.case.Case.read_gas", lambda *_: signal.raise_signal(signal.SIGTERM))
    assert run("import", tiny_case, "-o", tmp_path / "scene.h5")[0] == 143
    assert not list(tmp_path.iterdir())


def test_from_an_fds_run_to_a_judged_and_exported_prediction(run, tiny_case, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    config = {
        "scenes": "tiny.h5",
        "model": NARROW,
        "curriculum.stages": [{"updates": 2, "steps": 2}],
        "data.workers": 0,
    }
    (tmp_path / "mine.yaml").write_text(yaml.safe_dump(config))
    assert run("import", tiny_case, "-o", "tiny.h5")[0] == 0
    assert run("train", "mine.yaml", "output=run", "backend=graph")[0] == 0
    assert run("rollout", "tiny.h5", "--weights", "run", "-o", "out.h5", "--steps", 4, "--precision", "fp32")[0] == 0
    assert json.loads(run("info", "out.h5", "--json")[1])["frames"] == 5
    assert json.loads(run("evaluate", "out.h5", "tiny.h5", "--json")[1])["frames_compared"] == 5
    assert run("export", "out.h5", "--format", "csv", "-o", "table")[0] == 0
    assert list((tmp_path / "table").glob("*.csv"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train cpu lerning_rate=1", "unknown setting lerning_rate"),
        ("train missing.yaml", "missing.yaml: no such config"),
        ("rollout cabin --weights none -o out.h5", "none: no such weights"),
        ("compare missing.h5", "missing.h5: no such scene"),
        ("bench 3M", "3M"),
        ("bench --precision fp8", "fp8"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(arguments, message, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, _, errors = run(*arguments.split())
    assert (status, errors.count("\n")) == (1, 1)
    assert message in errors
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("backend", ["dense", "sparse"])
def test_the_overfit_example_goes_through_every_stage_to_the_report(backend, tiny_scene, tmp_path, capsys):
    require_backend(backend)
    changes = [f"scenes={tiny_scene.path}", f"output={tmp_path}", f"backend={backend}", f"model={json.dumps(NARROW)}"]
    stages = ["curriculum.scale=0.001"] if backend == "dense" else ["curriculum.stages=[{updates: 2, steps: 2}]"]
    changes += ["windows_per_update=1"] * (backend != "dense")  # which spares it a second rank
    runpy.run_path("examples/overfit_one_scene.py")["main"]([*changes, *stages, "validate_every=0"])
    assert "Living plume" in capsys.readouterr().out
    assert (tmp_path / "fds_and_model.png").read_bytes().startswith(b"\x89PNG")
    assert "<html" in (tmp_path / "report.html").read_text("utf-8")


def test_a_dry_run_plans_and_writes_nothing(run, tiny_scene, tiny_terrain_scene, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scenes = f"scenes=[{tiny_scene.path}, {tiny_terrain_scene.path}]"
    command = "train", "cpu", scenes, f"model={json.dumps(NARROW)}", "data.cached_scenes=1", "--dry-run"
    plan = json.loads(run(*command, "curriculum.cold_share=0", "--json")[1])
    assert plan["scenes_by_stage"] == [2, 2, 2]
    assert plan["windows_per_scene"]["fewest"] + plan["windows_per_scene"]["most"] == 2 * plan["updates"]
    assert min(plan["hours"], plan["host_gib"], plan["disk_gib"]) > 0
    assert "Peak memory" in run(*command)[1]
    assert not list(tmp_path.iterdir())


def test_designs_are_edited_and_predicted_in_the_order_given(run, tmp_path):
    moved = tmp_path / "moved.fds"
    assert run("edit", "examples/cabin.fds", "move=shed*,-4", "clear=2", "wind=4,265", "-o", moved)[0] == 0
    assert "XB=13,17,5,10,0,3" in moved.read_text()
    command = "predict", moved, "examples/cabin.fds", "--weights", "general", "--steps", 2, "--members", 2
    rows = json.loads(run(*command, "--json")[1])
    assert [row["design"] for row in rows] == [str(moved), "examples/cabin.fds"]
    assert "west wall" in run(*command, "--parts")[1]
    assert "would replace the input" in run(*command, "--report", moved, "--overwrite")[2]
    for edit in ("clear=2,5", "moisture=0,08", "move=shed 1", "grow=1"):
        assert "Cannot read the edit" in run("edit", moved, edit, "-o", tmp_path / "bad.fds")[2]


def test_weights_are_evaluated_on_a_folder(run, tiny_scene, tmp_path):
    shutil.copy(tiny_scene.path, tmp_path)
    status, table, _ = run("evaluate", "general", tmp_path, "--members", 1, "--csv", tmp_path / "errors.csv")
    assert (status, "median factor" in table, (tmp_path / "errors.csv").exists()) == (0, True, True)
    assert "weights and a folder" in run("evaluate", tmp_path)[2]


def test_the_demo_puts_the_right_heat_on_the_house(run, tmp_path):
    status, table, _ = run("demo", "-o", tmp_path)
    assert (status, "Living plume" in table) == (0, True)
    assert "cabin_twin1" in (tmp_path / "report.html").read_text("utf-8")
    options = "--twin", "cabin_twins", "--weights", "cabin", "--json"
    found = json.loads(run("evaluate", tmp_path / "prediction.h5", "cabin", *options)[1])
    assert [found["checks"][key]["status"] for key in (*"1234567", "living_plume", "cold_start")] == ["passed"] * 9
    assert found["heat_released_ratio"] == pytest.approx(1, abs=0.1)
    assert "already exists" in run("demo", "-o", tmp_path)[2]
