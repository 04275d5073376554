from dataclasses import fields, is_dataclass
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from firenet import Design, FireNetError, read_scenario
from firenet.fds.house_parts import house_parts, unplaced_names
from firenet.grid.faces import Role

CABIN = Path("examples/cabin.fds")
SHED = "&OBST ID='shed 1', XB=17,21,5,10,0,3, SURF_ID='shed' /"
FITTINGS = """
&VENT ID='window', XB=23,23,6.4,8.4,1,3, SURF_ID='INERT' /
&VENT ID='skylight', XB=25,26,7,8,5,5, SURF_ID='INERT' /
&DEVC ID='gauge', XYZ=22.99,9.3,2.6, IOR=-1, QUANTITY='GAUGE HEAT FLUX' /
&DEVC ID='on the shed', XYZ=17,7,1, IOR=-1, QUANTITY='GAUGE HEAT FLUX' /
&DEVC ID='mast', XYZ=10,8,2, QUANTITY='TEMPERATURE' /
&TAIL"""
TREE = """&SURF ID='leaf', MATL_ID='dry plant', SURFACE_VOLUME_RATIO=4000., LENGTH=0.05, GEOMETRY='CYLINDRICAL' /
&PART ID='leaf', SURF_ID='leaf', STATIC=T /
&INIT PART_ID='leaf', XB={}, N_PARTICLES_PER_CELL=1, MASS_PER_VOLUME=0.1 /
&TAIL"""


def assert_same(one, other):
    if is_dataclass(one):
        for field in fields(one):
            if field.name not in ("input_text", "name", "notes") or not hasattr(one, "input_text"):
                assert_same(getattr(one, field.name), getattr(other, field.name))
    elif isinstance(one, tuple):
        for pair in zip(one, other, strict=True):
            assert_same(*pair)
    else:
        assert np.array_equal(one, other)


@pytest.fixture(scope="module")
def lot():
    return Design(CABIN)


@pytest.fixture
def edited(tmp_path):
    def write(*pairs):
        text = CABIN.read_text()
        for old, new in zip(pairs[::2], pairs[1::2], strict=True):
            assert old in text
            text = text.replace(old, new)
        (tmp_path / "by_hand.fds").write_text(text)
        return tmp_path / "by_hand.fds"

    return write


@pytest.mark.parametrize(
    ("edit", "by_hand"),
    [
        (lambda lot: lot.move("shed*", -4, 0.3), ["XB=17,21,5,10", "XB=13,17,5.3,10.3"]),
        (lambda lot: lot.remove("shed 1"), [SHED, ""]),
        (
            lambda lot: lot.add("Ann's", (24, 27, 13, 15, 0, 2), "shed"),
            ["&TAIL", "&OBST ID='Ann''s', XB=24,27,13,15,0,2, SURF_ID='shed' /\n&TAIL"],
        ),
        (lambda lot: lot.with_fuel(moisture=0.1), ["CONTENT(1)=0.05", "CONTENT(1)=0.1"]),
        (lambda lot: lot.with_fuel("grass", load_kg_m2=0.86), ["VOLUME(1)=1.5", "VOLUME(1)=2"]),
        (lambda lot: lot.move_fireline(3, -1), ["XB=2,4,1,15", "XB=5,7,0,14", "XB=4,5,1,15", "XB=7,8,0,14"]),
        (lambda lot: lot.scale_fireline(1.5, 4 / 7), ["HRRPUV=900.", "HRRPUV=1350", ",1,15,0,1", ",4,12,0,1"]),
        (lambda lot: lot.with_wind(3, 250), ["SPEED=4.5, RAMP_DIRECTION_T='bearing'", "SPEED=3, DIRECTION=250"]),
        (
            lambda lot: lot.clear_fuel(1),
            ["&VENT XB=2,14", "&VENT XB=22,30,4,12,0,0, SURF_ID='INERT' /\n&VENT XB=2,14"],
        ),
    ],
)
def test_an_edit_equals_the_same_edit_of_the_file_and_writes_itself(edit, by_hand, lot, edited, tmp_path):
    design = edit(lot)
    assert_same(design.scenario, read_scenario(edited(*by_hand)))
    written = read_scenario(design.write(tmp_path / "new lot.fds"))
    assert_same(written, design.scenario)
    assert written.name == "new_lot"
    assert lot.text == CABIN.read_text()


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.floats(0, 12))
def test_fuel_is_cleared_within_the_distance_and_nowhere_else(lot, distance_m):
    faces, cleared = lot.scenario.faces, lot.clear_fuel(distance_m).scenario.faces
    x, y, _ = faces.centres(lot.scenario.grid).T
    from_house = np.hypot((abs(x - 26) - 3).clip(0), (abs(y - 8) - 3).clip(0))
    stays = (faces.role == Role.GROUND_FUEL) & (from_house > distance_m + 1e-6)
    assert np.array_equal(cleared.role == Role.GROUND_FUEL, stays)


def test_clearing_takes_whole_plants_and_refuses_to_take_a_whole_meadow(edited):
    lot = Design(edited("&TAIL", TREE.format("18,21,12,15,4,6")))
    assert lot.clear_fuel(2).scenario.vegetation_kg == pytest.approx(1.8)
    assert lot.clear_fuel(3).scenario.vegetation_kg == 0
    with pytest.raises(FireNetError, match="one record for each plant"):
        Design(edited("&TAIL", TREE.format("2,30,12,15,4,6"))).clear_fuel(3)


def test_a_move_that_snaps_back_is_said(lot, caplog):
    assert "same cells" not in lot.move("shed 1", 0.6).name + lot.move_fireline(1).name + caplog.text
    assert "same cells" in lot.move("shed 1", 0.3).name
    assert "snaps back" in caplog.text


def test_a_burner_is_moved_and_scaled_as_the_fireline(edited):
    burner = "&SURF ID='b', HRRPUA=500, SPEC_ID='WOOD VAPOR' /\n&VENT XB=0,2,2,8,0,0, SURF_ID='b' /\n&TAIL"
    lot = Design(edited("&TAIL", burner))
    assert lot.scale_fireline(2).scenario.source_energy_mj == pytest.approx(2 * lot.scenario.source_energy_mj)
    moved = lot.move_fireline(dy_m=1).scenario
    assert moved.faces.centres(moved.grid)[moved.faces.role == Role.BURNER, 1].mean() == pytest.approx(6)


def test_the_house_stays_the_house_beside_a_new_wall_and_after_an_unnamed_obstruction_goes(lot, edited):
    assert lot.add("fence", (21.8, 22, 0, 15, 0, 2)).scenario.house_names == ["house 1", "house 2"]
    unnamed = Design(edited("ID='shed 1', ", "", "ID='house 1', ", "", "ID='house 2', ", ""), house="OBST-2")
    without = unnamed.remove("OBST-1").scenario
    assert (without.house_names, without.house_area_m2) == (["OBST-2"], unnamed.scenario.house_area_m2)


def test_parts_of_the_house_have_their_areas_and_move_with_it(edited):
    lot = Design(edited("&TAIL", FITTINGS))
    for design, shift in ((lot, 0), (lot.move("house*", 1, 2), (1, 2, 0))):
        scenario, parts = design.scenario, {part.name: part.faces for part in house_parts(design.scenario)}
        areas = {name: scenario.face_areas[faces].sum() for name, faces in parts.items()}
        walls = {"west wall": 30, "east wall": 30, "south wall": 28, "north wall": 28}
        assert areas == walls | {"roof": 36, "window": 4, "skylight": 1, "gauge": 1}
        centres = scenario.faces.centres(scenario.grid) - shift
        assert [centres[parts[name]].mean(axis=0).tolist() for name in ("window", "gauge")] == [
            [23, 7, 2],
            [23, 9.5, 2.5],
        ]
    assert "on the shed" not in lot.remove("shed 1").text
    assert "mast" in lot.remove("shed 1").text


def test_a_record_keeps_its_comments_and_a_scene_can_be_edited(edited, cabin_scene, lot):
    path = edited(SHED, "&OBST ID='shed 1', xb = 17 21 ! XB=1\n 5,10,0,3 ! near\n SURF_ID='shed'/ XB=9 the shed")
    moved = Design(path).move("shed 1", -4)
    assert "XB=13,17,5,10,0,3 ! near\n SURF_ID='shed'/ XB=9 the shed" in moved.text
    assert_same(Design(cabin_scene).move("shed 1", -4).scenario.grid, moved.scenario.grid)
    with pytest.raises(FireNetError, match="no longer is what its input says"):
        Design(lot.scenario.with_wind(3, 270))


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda lot: lot.move("barn", 1), "no obstruction 'barn'. Its IDs include: 'shed 1'"),
        (lambda lot: lot.move("shed 1", -100), "would drop 'shed 1'"),
        (lambda lot: lot.move("shed 1", float("nan")), "finite"),
        (lambda lot: lot.remove("house*"), "to be the house"),
        (lambda lot: lot.add("a\n&TAIL", (1, 2, 1, 2, 0, 1)), "one line"),
        (lambda lot: lot.add("barn", (1, 2, 1, 2, 0, 1), "straw"), "straw"),
        (lambda lot: lot.with_fuel(moisture=8), "kg of water per kg"),
        (lambda lot: lot.with_fuel("shed", 0.1), "no fuel bed 'shed'"),
        (lambda lot: lot.move_fireline(-50), r"With fireline -50 m in x"),
        (lambda lot: lot.clear_fuel(-1), "0 or more"),
        (lambda lot: lot.write(CABIN, overwrite=True), "would replace the input"),
    ],
)
def test_a_bad_edit_is_refused_with_its_cause(edit, message, lot):
    with pytest.raises(FireNetError, match=message):
        edit(lot)


def test_a_written_design_keeps_its_house_through_further_edits(lot, tmp_path):
    walled = lot.add("wall", (12, 13, 4, 12, 0, 2)).write(tmp_path / "walled.fds")
    again = Design(walled).remove("house 2").write(tmp_path / "again.fds")
    assert read_scenario(walled).house_area_m2 == lot.scenario.house_area_m2
    assert read_scenario(again).house_names == ["house 1"]


def test_a_doorway_down_to_the_floor_does_not_turn_the_house_into_terrain(edited):
    assert read_scenario(edited("&TAIL", "&HOLE XB=23,24,7,8,0,2 /\n&TAIL")).house_names == ["house 1", "house 2"]


def test_clearing_and_moving_give_the_same_in_either_order(lot):
    assert_same(
        lot.clear_fuel(6).move("shed 1", -4).scenario.faces, lot.move("shed 1", -4).clear_fuel(6).scenario.faces
    )


@pytest.mark.parametrize(
    ("edit", "mark"),
    [
        (lambda lot: lot.move_fireline(-3), "(50% of its heat)"),
        (lambda lot: lot.scale_fireline(length=3), "(76% of its heat)"),
        (lambda lot: lot.move("shed 1", 4), "(-30 m³)"),
        (lambda lot: lot.move("house 2", -2), "(off the ground)"),
    ],
)
def test_an_edit_that_does_less_or_more_than_it_says_is_marked(edit, mark, lot, caplog):
    assert edit(lot).name.endswith(mark)
    assert "warning" in caplog.text


def test_a_shed_against_the_house_leaves_it_its_window_and_a_tall_vent_moves_with_the_house(edited):
    more = (
        "&VENT ID='tall', XB=24,28,5,5,3,5, SURF_ID='INERT' /\n&VENT ID='slit', XB=29,29,6,6.3,1,2, SURF_ID='INERT' /"
    )
    lot = Design(edited("XB=17,21,5,10", "XB=19,23,5,10", "&TAIL", more + FITTINGS))
    for design in (lot.remove("shed 1"), lot.move("house*", 2)):
        assert {"window", "gauge", "tall"} < {part.name for part in house_parts(design.scenario)}
        assert unplaced_names(design.scenario) == ["slit"]


def test_a_lot_without_fire_can_be_edited_and_an_included_file_is_never_replaced(edited, tmp_path):
    (tmp_path / "shed.fds").write_text(SHED)
    lot = Design(edited("&INIT", "INIT", SHED, "&CATF OTHER_FILES='shed.fds' /")).move("shed 1", -1)
    with pytest.raises(FireNetError, match="would replace the input"):
        lot.write(tmp_path / "shed.fds", overwrite=True)
