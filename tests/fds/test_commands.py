import json
import shutil

import pytest
from typer.testing import CliRunner

from firenet.cli import app
from firenet.errors import FireNetError
from firenet.fds import check_input, import_cases
from tests.fds.helpers import replace_text


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_import_then_info(tiny_case, tmp_path):
    scene = tmp_path / "tiny.h5"
    assert "13 frames" in run("import", tiny_case, "-o", scene, "--storage", "16-bit", "--house", "house 1").stdout
    figures = json.loads(run("info", scene, "--json").stdout)
    assert (figures["storage"], figures["house_area_m2"]) == ("16-bit", 23)


def test_importing_many_skips_what_is_done_and_carries_on_past_a_bad_run(case, tiny_case, tmp_path):
    done, scenes = shutil.copytree(case, tmp_path / "done"), tmp_path / "scenes"
    (case / "tiny_1_1.sf").unlink()
    scenes.mkdir()
    (scenes / "done.h5").write_text("kept")
    result = run("import", case, done, tiny_case, "-o", scenes)
    assert result.exit_code == 1
    assert "tiny_1_1.sf: no such file" in result.stdout
    assert result.stdout.endswith("1 failed, 1 imported, 1 skipped\n")
    assert sorted(path.name for path in scenes.iterdir()) == ["done.h5", "tiny.h5"]
    assert (scenes / "done.h5").read_text() == "kept"


def test_runs_with_the_same_name_are_refused(tmp_path):
    with pytest.raises(FireNetError, match=r"Several runs would be imported as .*run\.h5"):
        list(import_cases(["a/run", "b/run"], tmp_path))


def test_check_passes_a_run_that_imports_and_predicts_its_size(tiny_case, tiny_scene):
    result = json.loads(run("check", tiny_case / "tiny.fds", "--json").stdout)
    assert (result["usable"], result["warnings"], result["frames"]) == (True, [], len(tiny_scene))
    assert result["scene_bytes"] == pytest.approx(tiny_scene.path.stat().st_size, rel=0.1)


def test_the_lines_that_check_prints_make_the_run_usable(case):
    path = case / "tiny.fds"
    bare = [line for line in path.read_text().splitlines() if not line.startswith(("&SLCF", "&BNDF", "&DUMP", "&TAIL"))]
    path.write_text("\n".join(bare))
    result = run("check", path)
    lines = [line for line in result.stdout.splitlines() if line.startswith("&")]
    assert result.exit_code == 1
    assert "&SLCF XB=0,26,0,8,0,8, QUANTITY='HRRPUV' /" in lines
    path.write_text("\n".join(bare + lines))
    assert run("check", path).exit_code == 0


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("XB=0,26,0,8,0,8, QUANTITY='HRRPUV'", "XB=0,20,0,8,0,8, QUANTITY='HRRPUV'", "fills mesh 4"),
        ("QUANTITY='HRRPUV'", "QUANTITY='HRRPUV', CELL_CENTERED=T", "No HRRPUV volume on nodes"),
        ("DT_BNDF=0.5", "DT_BNDF=0.2", "DT_BNDF"),
        ("TMPA=20.", "BNDF_DEFAULT=F", "leaves every wall out"),
    ],
)
def test_check_names_what_import_would_refuse(case, old, new, problem):
    replace_text(case / "tiny.fds", old, new)
    (found,) = check_input(case / "tiny.fds").problems
    assert problem in found


def test_importing_many_says_which_frames_of_a_killed_run_were_kept(case, tmp_path):
    (case / "tiny_1_1.sf").write_bytes((case / "tiny_1_1.sf").read_bytes()[:-9])
    assert "12 frames were kept" in run("import", case, "-o", f"{tmp_path}/scenes/").stdout
