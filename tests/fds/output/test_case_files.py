"""Runs whose files are renamed, missing, edited or damaged."""

import re
import shutil
import struct

import numpy as np
import pytest

from firenet.data import Domain
from firenet.fds import import_case
from firenet.fds.output.totals import read_totals
from firenet.fields import FIELDS
from firenet.losses.targets import Targets
from firenet.scene import describe
from tests.fds.helpers import assert_same, replace_text


def test_older_names_in_a_results_folder_with_decimal_commas_read_the_same(case, import_edited, tiny_scene):
    (case / "results").mkdir()
    smv = (case / "tiny.smv").read_text()
    for path in list(case.glob("*.?f")):
        _, mesh, number = path.stem.split("_")
        name = f"results/tiny_{int(mesh):04}_{int(number):02}{path.suffix}"
        smv = smv.replace(path.name, name)
        path.rename(case / name)
    smv = re.sub(r"(?m)^(SLCF.*! +\d+).*", r"\1", smv).replace("TOTAL HEAT FLUX", "NET HEAT FLUX")
    smv = re.sub(r"(?m)^(GRID.*\n +\d+ +\d+ +\d+).*", r"\1 0", re.sub(r"(?m)^( .*?) *!.*", r"\1", smv))
    (case / "tiny.smv").write_text(smv, newline="\r\n")
    table = case / "tiny_hrr.csv"
    table.write_text(table.read_text().replace(",", ";").replace(".", ","))
    scene = import_edited()
    assert_same(scene.scenario, tiny_scene.scenario)
    np.testing.assert_equal(scene.totals(), tiny_scene.totals())
    for name in FIELDS:
        np.testing.assert_array_equal(scene.read(name), tiny_scene.read(name))


@pytest.mark.parametrize("end", ["", "\n  \n", "\n,,,\n,,,", "\n 6.5000000E+000, 1.2"])
def test_the_table_of_totals_keeps_every_whole_row_however_it_ends(end, case, import_edited, tiny_scene):
    table = case / "tiny_hrr.csv"
    table.write_text(table.read_text().rstrip() + end)
    np.testing.assert_equal(import_edited().totals(), tiny_scene.totals())


def test_a_fuel_without_its_column_of_totals_is_noted(case, import_edited):
    replace_text(case / "tiny_hrr.csv", "MLR_WOOD VAPOR", "MLR_FUEL")
    assert ["no column MLR_WOOD VAPOR" in note for note in import_edited().scenario.notes] == [True]


@pytest.mark.parametrize(
    ("old", "new", "difference"),
    [
        ("XB=15.5,17.5,3,5.5,0,2", "XB=15.5,17.5,3,5.5,0,3", "40 solid cells and 76 wall faces"),
        ("&VENT DB='YMIN', SURF_ID='OPEN' /", "", "232 wall faces"),
        ("IJK=4,4,4", "IJK=8,8,8", "the meshes"),
    ],
)
def test_the_smv_is_followed_where_the_input_differs(case, import_edited, tiny_scene, old, new, difference):
    replace_text(case / "tiny.fds", old, new)
    scenario = import_edited().scenario
    assert_same(scenario, tiny_scene.scenario, skip=("notes", "input_text"))
    assert scenario.notes == (f"tiny.smv differs from tiny.fds in {difference}, and is followed.",)


@pytest.mark.parametrize("name", ["tiny.fds", "tiny_hrr.csv", "tiny_2_4.sf", "tiny_4_1.bf"])
def test_a_missing_file_is_named(case, refusal, name):
    (case / name).unlink()
    assert f"{name}: no such file" in refusal()


def test_all_missing_fields_are_named_at_once(case, refusal):
    replace_text(case / "tiny.smv", " HRRPUV\n hrrpuv", " DENSITY\n rho")
    replace_text(case / "tiny.smv", " BURNING RATE", " PRESSURE")
    assert re.search("no HRRPUV volume.*no BURNING RATE on the walls", refusal())


def test_one_of_several_runs_in_a_folder_is_chosen_by_its_smv(case, refusal, tmp_path):
    shutil.copy(case / "tiny.smv", case / "other.smv")
    assert "several runs (other.smv, tiny.smv)" in refusal()
    assert describe(import_case(case / "tiny.smv", tmp_path / "scene.h5"))["frames"] == 13


def test_an_input_file_from_another_run_is_refused(case, refusal):
    replace_text(case / "tiny.fds", "'needles'", "'leaves'")
    assert "a surface 'needles' that tiny.fds lacks" in refusal()


@pytest.mark.parametrize(("name", "offset"), [("tiny_1_1.bf", 118), ("tiny_1_1.sf", 122)])
def test_a_header_that_claims_billions_of_values_is_refused(case, refusal, name, offset):
    with (case / name).open("r+b") as file:
        file.seek(offset)
        file.write(struct.pack("<i", 2**31 - 1))
    assert f"{name} is damaged: its header" in refusal()


def test_a_table_of_totals_from_a_spreadsheet_keeps_its_last_row(tmp_path):
    (tmp_path / "a_hrr.csv").write_text("s,kW\nTime,HRR\n0,0\n0.5,1234.5678\n1,1300.25")
    assert read_totals(tmp_path / "a_hrr.csv", 0, 1)["HRR"].tolist() == [0, 1234.5678, 1300.25]


def test_past_a_short_table_of_totals_the_faces_give_the_release(case, import_edited):
    table = case / "tiny_hrr.csv"
    table.write_text("".join(table.read_text().splitlines(keepends=True)[:8]))
    scene = import_edited()
    assert "_hrr.csv file ends at 2.5" in scene.scenario.notes[0]
    truth = Targets(scene, Domain(scene.scenario))
    sampled = truth.summarise(truth.state(11)).release
    assert truth.summary(truth.state(11), 11).release.tolist() == sampled.tolist()
    assert sampled.sum() > 1
