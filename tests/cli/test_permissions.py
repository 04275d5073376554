"""Folders that belong to someone else. Root may read anything, so it runs these without that privilege."""

import os
import shutil
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's permissions")


@pytest.fixture
def run(tmp_path):
    unprivileged = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)
    if subprocess.run(["env", *unprivileged, "true"]).returncode:
        pytest.skip("root cannot give up its privilege here")

    def command(*arguments):
        line = [*unprivileged, sys.executable, "-m", "firenet", *arguments]
        return subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)

    yield command
    subprocess.run(["chmod", "-R", "u+rwX", tmp_path], check=True)


def test_a_read_only_run_imports_and_a_locked_one_fails_alone(run, tiny_case, tmp_path):
    case = shutil.copytree(tiny_case, tmp_path / "Renée's run")
    for path in (*case.iterdir(), case):
        path.chmod(0o555)
    shutil.copytree(tiny_case, tmp_path / "locked" / "inner").parent.chmod(0)
    result = run("import", "locked", "locked/inner", case.name, "-o", "scenes/")
    assert result.stdout.count("Permission denied") == 2
    assert result.stdout.endswith("2 failed, 1 imported\n")


@pytest.mark.parametrize("locked", ["folder", "folder/tiny.h5"])
def test_a_locked_scene_is_not_called_damaged(run, locked, tiny_scene, tmp_path):
    (tmp_path / "folder").mkdir()
    shutil.copy(tiny_scene.path, tmp_path / "folder")
    (tmp_path / locked).chmod(0)
    (line,) = run("info", "folder/tiny.h5").stderr.splitlines()
    assert "folder/tiny.h5: Permission denied" in line


@pytest.mark.parametrize(
    "arguments",
    [
        ("info", "locked/lot.fds"),
        ("info", "locked/weights.safetensors"),
        ("train", "locked/config.yaml"),
        ("rollout", "cabin", "--weights", "locked", "-o", "prediction.h5"),
    ],
    ids=" ".join,
)
def test_what_lies_in_a_locked_folder_is_not_called_missing(run, arguments, tmp_path):
    (tmp_path / "locked").mkdir(mode=0)
    (line,) = run(*arguments).stderr.splitlines()
    assert "locked" in line and "Permission denied" in line


def test_an_export_needs_only_its_own_folder_to_be_writable(run, tiny_scene, tmp_path):
    (tmp_path / "parent/mine").mkdir(parents=True)
    (tmp_path / "parent").chmod(0o555)
    assert run("export", tiny_scene.path, "--format", "csv", "-o", "parent/mine").returncode == 0
    assert [path.name for path in (tmp_path / "parent/mine").iterdir()] == ["tiny_house.csv"]
