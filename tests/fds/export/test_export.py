import csv
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

from firenet.cli import app
from firenet.errors import FireNetError
from firenet.evaluation import measure
from firenet.evaluation.measurements import amounts
from firenet.fds.export import export_scene
from firenet.scene import Scene


def rows_of(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_the_house_table_adds_up_to_the_figures_that_are_judged(tiny_scene, tmp_path):
    result = CliRunner().invoke(app, ["export", str(tiny_scene.path), "--format", "csv", "-o", str(tmp_path)])
    assert result.exit_code == 0, result.output
    rows, judged = rows_of(tmp_path / "tiny_house.csv"), amounts(measure(tiny_scene), len(tiny_scene))
    for column, name in [("dose_kj_m2", "house_dose"), ("time_above_40_s", "time_above_40")]:
        total = sum(float(row[column]) * float(row["area_m2"]) for row in rows)
        assert total > 0 and total == pytest.approx(judged[name], rel=1e-3)


@pytest.mark.parametrize("name", ["=1+1", '@a,"b"', " +1", "\t-1", "\r=1"])
def test_an_id_is_not_a_spreadsheet_formula(tiny_scene, tmp_path, name):
    scene = Scene(tiny_scene.path)
    scene.scenario = replace(scene.scenario, obstruction_names=(name,) * len(scene.scenario.obstruction_names))
    (path,) = export_scene(scene, "csv", tmp_path)
    assert {row["obstruction"] for row in rows_of(path)} == {f"'{name}"}


@pytest.mark.parametrize("format", ["fds", "vtk", "csv"])
def test_an_export_that_fails_midway_leaves_nothing(tiny_scene, tmp_path, format):
    class Damaged(Scene):
        def read(self, name, frames=slice(None)):
            if name == "net_flux":
                raise FireNetError("damaged")
            return super().read(name, frames)

    with pytest.raises(FireNetError, match="damaged"):
        export_scene(Damaged(tiny_scene.path), format, tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_overwriting_must_be_asked_for_and_spares_other_files(tiny_scene, tmp_path):
    export_scene(tiny_scene, "vtk", tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    shorter = Scene(tiny_scene.path)
    shorter.times = np.array(shorter.times[:3])
    with pytest.raises(FireNetError, match="already exists"):
        export_scene(shorter, "vtk", tmp_path)
    export_scene(shorter, "vtk", tmp_path, overwrite=True)
    assert len(list(tmp_path.glob("*/walls_*.vtp"))) == 3 and (tmp_path / "notes.txt").read_text() == "mine"


def test_an_unknown_format_is_refused_with_the_choices(tiny_scene, tmp_path):
    with pytest.raises(FireNetError, match="fds, vtk, csv"):
        export_scene(tiny_scene, "png", tmp_path)


def test_an_export_replaces_an_earlier_one_but_never_the_fds_run(case, tiny_scene, tmp_path):
    before = {path: path.read_bytes() for path in case.iterdir()}
    with pytest.raises(FireNetError, match="holds an FDS run"):
        export_scene(tiny_scene, "fds", case, overwrite=True)
    assert {path: path.read_bytes() for path in case.iterdir()} == before
    assert export_scene(tiny_scene, "fds", tmp_path / "out") == export_scene(tiny_scene, "fds", tmp_path / "out", True)
