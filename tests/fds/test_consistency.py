"""Import holds an input file against what FDS wrote."""

import csv
import re
import shutil

import numpy as np
import pytest

from firenet.errors import FireNetError
from firenet.fds import import_case, import_cases
from firenet.scene import Scene, describe
from tests.fds.helpers import edit_frames, replace_text, spoiled


@pytest.fixture
def fault(bundled_case, tmp_path):
    """Gives a copy of one of the small runs."""
    return lambda name: shutil.copytree(bundled_case("faults") / name, tmp_path / name)


def import_run(run, **options):
    return Scene(import_case(run, run.with_suffix(".h5"), **options))


def names_to_ignore(run):
    with pytest.raises(FireNetError) as refusal:
        import_run(run)
    assert not run.with_suffix(".h5").exists()
    return re.findall(r"--ignore (\w+)", str(refusal.value))


def rewrite_table(run, edit, delimiter=","):
    (path,) = run.glob("*_hrr.csv")
    rows = [[cell.strip() for cell in row] for row in csv.reader(path.read_text().splitlines())]
    with path.open("w", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows(edit(rows))


@pytest.mark.parametrize(
    ("old", "new", "name"),
    [
        ("TMPA=20.", "TMPA=21.", "TMPA"),
        ("SPEED=4.5", "SPEED=5.", "WIND"),
        ("SPEED=4.5", "SPEED=0.", "WIND"),
        ("T=0., F=270 ", "T=0., F=260 ", "WIND"),
        ("T=70., F=270.8", "T=3., F=200.", "WIND"),
        ("HRRPUV=900.", "HRRPUV=1050.", "HRR"),
        ("HRRPUV=900.", "HRRPUV=750.", "HRR"),
        ("HRRPUV=900.", "HRRPUV=0.", "HRR"),
        ("XB=8,11,1,7,0,1", "XB=3,6,1,7,0,1", "HRR"),
        ("T=19., F=1.", "T=3., F=0.", "HRR"),
        ("COMBUSTION=17500.", "COMBUSTION=20000.", "HRR"),
        ("HRRPUA=600.", "HRRPUA=1200.", "BURNING"),
    ],
)
def test_an_input_edited_after_the_run_is_refused_until_that_is_ignored(case, old, new, name):
    replace_text(case / "tiny.fds", old, new)
    assert names_to_ignore(case) == [name]
    (note,) = import_run(case, ignore=name.lower()).scenario.notes
    assert note.startswith("Ignored on import") and f" {name} (" in note


def test_all_that_differs_is_named_at_once_and_each_is_lifted_alone(case):
    replace_text(case / "tiny.fds", "TMPA=20.", "TMPA=30.")
    replace_text(case / "tiny.fds", "SPEED=4.5", "SPEED=9.")
    assert names_to_ignore(case) == ["TMPA", "WIND"]
    with pytest.raises(FireNetError, match=r"4\.5 m/s from 270° in the run.* --ignore WIND$"):
        import_run(case, ignore=["TMPA"])
    (result,) = import_cases([case], case.parent / "scenes", ignore=["TMPA", "WIND"], jobs=1)
    assert len(Scene(result.scene).scenario.notes) == 2


@pytest.mark.parametrize(
    ("run", "old", "new", "name"),
    [
        ("propane", "MASS_FLUX=0.01", "MASS_FLUX=0.012", "HRR"),
        ("propane", "MASS_FLUX=0.01", "MASS_FLUX=0.008", "HRR"),
        ("propane", "&WIND", "&MISC TMPA=25. /\n&WIND", "TMPA"),
        ("devc_ign", "SETPOINT=1.5", "SETPOINT=0.2", "HRR"),
        ("spread", "SPREAD_RATE=1.", "SPREAD_RATE=5.", "HRR"),
        ("inflow", "VEL=-4.", "VEL=-8.", "WIND"),
        ("inflow", "VEL=-4.", "VEL=-2.", "WIND"),
        ("tree_dry", "A=1040.", "A=104.", "MATL"),
        ("tree_dry", "HEAT_OF_REACTION=418.", "HEAT_OF_REACTION=1000.", "MATL"),
        ("tree_dry", "MOISTURE_CONTENT=0.05", "MOISTURE_CONTENT=0.2", "SURF"),
    ],
)
def test_edits_to_other_kinds_of_forcing_and_fuel_are_found(fault, run, old, new, name):
    folder = fault(run)
    replace_text(folder / f"{run}.fds", old, new)
    assert names_to_ignore(folder) == [name]


@pytest.mark.parametrize(("run", "name"), [("wind_u0", "U0"), ("heat_cylinder", "SHAPE")])
def test_forcing_that_the_scenario_lacks_is_refused_by_its_name(fault, run, name):
    folder = fault(run)
    assert names_to_ignore(folder) == [name]
    assert any(note.startswith("Ignored") and name in note for note in import_run(folder, ignore=name).scenario.notes)


@pytest.mark.parametrize("run", ["spread", "devc_ign", "propane"])
def test_an_imported_burner_gives_fds_burning_rate(fault, run):
    scene = import_run(fault(run))
    scenario = scene.scenario
    (heat,) = {source.law.heat_of_combustion for source in scenario.sources}
    fds_kw = heat * scene.read("burning_rate", -1) @ scenario.face_areas
    assert scenario.prescribed_power_kw(scene.times[-1:]) == pytest.approx([fds_kw], rel=0.01)


@pytest.mark.parametrize(
    ("run", "frames"),
    [("inflow", 5), ("coarse4dt", 17), ("fine_walls_dt", 5), ("gust", 21), ("h_seam", 11), ("switched_off", 13)],
)
def test_an_unusual_run_that_is_sound_imports(fault, run, frames):
    assert len(import_run(fault(run))) == frames


@pytest.mark.parametrize(
    ("run", "cause"), [("coarse4", r"FDS's own time step is about 0\.73 s.*set DT=0\.25"), ("t_end0", "T_END=0,")]
)
def test_a_run_without_fitting_frames_is_refused_for_its_true_cause(fault, run, cause):
    with pytest.raises(FireNetError, match=cause) as refusal:
        import_run(fault(run))
    assert "BNDF" not in str(refusal.value)


def test_walls_that_rounding_delays_by_a_time_step_still_pair_with_the_volumes(fault):
    folder = fault("fine_walls_dt")
    edit_frames(folder, "*.bf", lambda frames: frames[:19] + frames[20:])  # the one at 1 s
    assert import_run(folder).times == pytest.approx([0, 0.55, 1, 1.5, 2])


def test_the_walls_are_taken_from_the_instant_of_the_volumes(fault):
    folder = fault("fine_walls_dt")
    edit_frames(folder, "*.bf", lambda frames: [*frames[:9], spoiled(frames[9], value=np.nan), *frames[10:]])
    assert import_run(folder).times[1] == pytest.approx(0.55)  # the spoilt frame at 0.5 s is not read


@pytest.mark.parametrize("table_too", [False, True])
def test_output_that_starts_after_a_restart_is_no_mismatch(case, table_too):
    edit_frames(case, "*.?f", lambda frames: frames[6:])
    rewrite_table(case, lambda rows: rows[:2] + rows[2 + 6 * table_too :])
    (note,) = import_run(case).scenario.notes
    assert note.startswith("The output starts at 3")


def test_a_run_killed_after_its_first_frame_is_no_mismatch(case):
    edit_frames(case, "*.?f", lambda frames: frames[:1])
    assert len(import_run(case)) == 1


def test_a_fuel_bed_may_flash_between_two_frames(case):
    def with_a_flash(rows):
        column = rows[1].index("MLR_WOOD VAPOR")
        rows[7][column] = 4 * float(rows[7][column])
        return rows

    rewrite_table(case, with_a_flash)
    assert import_run(case).scenario.notes == ()


def test_a_twins_table_is_refused(fault):
    folder = fault("propane")
    shutil.copy(fault("propane_twin") / "propane_twin_hrr.csv", folder / "propane_hrr.csv")
    assert names_to_ignore(folder) == ["HRR_CSV"]


@pytest.mark.parametrize(("factor", "name"), [(0.7, "HRR_CSV"), (1.15, "HRR"), (2, "HRR_CSV")])
def test_a_table_with_other_heat_at_the_same_times_is_refused(case, factor, name):
    rewrite_table(case, lambda rows: rows[:2] + [[row[0], factor * float(row[1]), *row[2:]] for row in rows[2:]])
    assert names_to_ignore(case) == [name]


@pytest.mark.parametrize(
    ("delimiter", "edit"),
    [
        ("\t", lambda rows: rows),
        ("\t", lambda rows: [[cell.replace(".", ",") for cell in row] for row in rows]),
        (",", lambda rows: [[*row, "", ""] for row in rows]),
        (",", lambda rows: [*rows[:2], *([*row, ""] for row in rows[2:])]),
        (",", lambda rows: [[*row, "a remark, in words"] for row in rows]),
        (",", lambda rows: [*rows[:5], [*rows[5], "shed lights"], *rows[6:]]),
        (";", lambda rows: [[number - 2 if number > 1 else "", *row] for number, row in enumerate(rows)]),
        (",", lambda rows: [["My run"], [], *rows[1:]]),
    ],
)
def test_a_table_that_was_saved_again_reads_as_the_clean_one(case, tiny_scene, delimiter, edit):
    rewrite_table(case, edit, delimiter)
    np.testing.assert_equal(import_run(case).totals(), tiny_scene.totals())


def test_a_table_rounded_by_a_spreadsheet_is_not_taken_for_another_runs(case, tiny_scene):
    rewrite_table(case, lambda rows: rows[:2] + [[f"{float(cell):.2E}" for cell in row] for row in rows[2:]])
    assert import_run(case).totals()["HRR"] == pytest.approx(tiny_scene.totals()["HRR"], rel=0.005)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda rows: rows[:2] + rows[:1:-1], "times do not rise"),
        (lambda rows: [*rows[:4], [rows[4][0], "#VALUE!", *rows[4][2:]], *rows[5:]], "HRR is '#VALUE!'"),
        (lambda rows: [*rows[:4], [rows[4][0], "13", "093", *rows[4][2:]], *rows[5:]], "more numbers than"),
    ],
)
def test_a_table_that_cannot_be_read_right_is_refused(case, refusal, edit, cause):
    rewrite_table(case, edit)
    assert cause in refusal()


def test_vegetation_that_gives_much_of_the_heat_is_noted(fault, bundled_case, imported):
    scene = import_run(fault("tree_dry"))
    totals, fireline_kj = scene.totals(), 1800 * 20
    vapour_kj = 17500 * np.diff(totals["Time"]) @ totals["MLR_W"][1:]
    assert f"{vapour_kj / (vapour_kj + fireline_kj):.0%} of the heat comes from vegetation" in scene.scenario.notes[-1]
    assert not any("vegetation" in note for note in imported(bundled_case("tiny_terrain")).scenario.notes)


def test_a_scene_says_which_fds_ran(tiny_scene):
    assert describe(tiny_scene)["fds_version"] == "FDS-6.10.1-dev-gf158734-master"
