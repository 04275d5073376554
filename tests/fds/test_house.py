import pytest

from firenet.errors import FireNetError
from firenet.fds import describe_input
from firenet.grid.faces import Role
from tests.fds.helpers import FUELS, MESH, OPEN_SIDES

YARD = MESH + OPEN_SIDES + FUELS + "&SURF ID='siding', MATL_ID='plant', THICKNESS=0.02 /\n&SURF ID='fire', HRRPUA=9 /\n"
HOUSE = "&OBST ID='a', XB=5,7,5,7,0,2 /\n"
WOODEN = "&OBST ID='a', XB=5,7,5,7,0,2, SURF_ID='siding' /\n"
OTHER = "&OBST ID='b', XB=1,3,1,3,0,1"


@pytest.mark.parametrize(
    ("records", "names", "area"),
    [
        (WOODEN, ["a"], 20),
        (WOODEN + "&OBST ID='roof', XB=5,7,5,7,2,3 /", ["a", "roof"], 28),
        ("&OBST ID='a', XB=5,7,5,7,0,2, SURF_IDS='INERT','siding','INERT' /", ["a"], 20),
        (HOUSE + "&VENT XB=5,5,5,7,0,2, SURF_ID='panel' /", ["a"], 20),
        (HOUSE + "&VENT XB=5,5,5,6,0,1, SURF_ID='fire' /", ["a"], 19),
        (HOUSE + OTHER + ", SURF_IDS='INERT','panel','INERT' /", ["a"], 20),
        (WOODEN + OTHER + ", SURF_ID='panel' /\n&OBST ID='lid', XB=1,3,1,3,1,2 /", ["a"], 20),
        (HOUSE + OTHER + " /\n&VENT XB=1,3,1,3,1,1, SURF_ID='fire' /", ["a"], 20),
        (HOUSE + "&OBST ID='b', XB=3,5,5,7,0,1, SURF_IDS='INERT','panel','INERT' /", ["a"], 18),
    ],
)
def test_the_house_is_the_building_that_is_not_a_shed_or_a_burner(scenario_of, records, names, area):
    scenario = scenario_of(YARD + records)
    assert (scenario.house_names, scenario.house_area_m2, scenario.notes) == (names, area, ())
    assert scenario.faces.is_house[scenario.faces.role == Role.HOUSE].all()


def test_parts_that_meet_on_a_mesh_interface_are_one_house(scenario_of):
    meshes = "&MESH IJK=8,8,2, XB=0,8,0,8,0,2 /\n&MESH IJK=16,16,4, XB=0,8,0,8,2,4 /\n"
    assert scenario_of(YARD.replace(MESH, meshes) + WOODEN + "&OBST XB=5,7,5,7,2,3 /").house_area_m2 == 28


def test_a_wooden_building_beside_an_inert_one_needs_the_house_named(scenario_of, tmp_path):
    text = YARD + WOODEN + OTHER + " /"
    with pytest.raises(FireNetError, match=r"2 separate buildings .*'a', 'b'.*--house ID"):
        scenario_of(text)
    assert "--house" in describe_input(tmp_path / "case.fds")["problems"][0]
    assert [scenario_of(text, house=name).house_area_m2 for name in "ab"] == [20, 12]


@pytest.mark.parametrize(
    ("records", "area"),
    [
        (HOUSE + OTHER + " /", 32),
        (OTHER + ", SURF_IDS='INERT','panel','INERT' /", 0),
        (OTHER + ", SURF_IDS='grass','INERT','INERT' /", 0),
    ],
)
def test_several_buildings_or_none_get_a_note_and_can_be_named(scenario_of, records, area):
    scenario, named = scenario_of(YARD + records), scenario_of(YARD + records, house="b")
    assert (scenario.house_area_m2, named.house_area_m2, named.notes) == (area, 12, ())
    assert "--house" in scenario.notes[0]
