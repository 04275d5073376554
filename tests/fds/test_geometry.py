import numpy as np
import pytest

from firenet.errors import FireNetError
from firenet.grid.blocks import Cell
from firenet.grid.faces import Role
from tests.fds.helpers import FUELS, MESH, OPEN_SIDES

YARD = MESH + OPEN_SIDES + FUELS
TWO_SIZES = "&MESH IJK=4,8,8, XB=0,4,0,8,0,8 /\n&MESH IJK=8,16,16, XB=4,8,0,8,0,8 /\n" + OPEN_SIDES + FUELS


def solid_volume(scenario):
    return 512 - scenario.grid.corner_volumes.sum()


@pytest.mark.parametrize(
    ("records", "volume", "area"),
    [
        ("&OBST XB=1.5,3.4,2,4,0,1 /", 2, 8),
        ("&OBST XB=2.4,2.6,2,4,0,1 /", 0, 4),
        ("&OBST XB=2,2.1,2,4,0,1, THICKEN=T /", 2, 8),
        ("&OBST XB=2,2,2,2,0,3 /", 0, 0),
        ("&OBST XB=2,5,2,5,0,3 /\n&HOLE XB=1,6,3,4,1,2 /", 24, 55),
        ("&OBST XB=2,5,2,5,0,3, PERMIT_HOLE=F /\n&HOLE XB=1,6,3,4,1,2 /", 27, 45),
        ("&OBST XB=2,2,2,5,0,3 /\n&HOLE XB=1.9,2.1,3,4,1,2 /", 0, 16),
        ("&MULT ID='m', DX=2, I_UPPER=2, I_LOWER_SKIP=1, I_UPPER_SKIP=1 /\n&OBST XB=1,2,1,2,0,1, MULT_ID='m' /", 2, 10),
        ("&MULT ID='m', DXB=1,-1,1,-1,1,1, N_UPPER=1 /\n&OBST XB=2,6,2,6,0,1, MULT_ID='m' /", 20, 40),
    ],
)
def test_obstructions_snap_and_are_cut(scenario_of, records, volume, area):
    scenario = scenario_of(YARD + records)
    assert (solid_volume(scenario), scenario.area_of(Role.HOUSE)) == (volume, area)


@pytest.mark.parametrize("bounds", ["2,4", "4,6", "3,6", "2,3.9"])
def test_a_house_at_a_mesh_interface_has_all_its_walls_once(scenario_of, bounds):
    scenario = scenario_of(TWO_SIZES + f"&OBST XB={bounds},2,4,0,2 /")
    length = solid_volume(scenario) / 4
    assert scenario.area_of(Role.HOUSE) == 8 + 6 * length
    assert scenario.area_of(Role.OTHER) == 0


def test_a_ledge_left_by_snapping_is_a_wall_without_fuel(scenario_of):
    scenario = scenario_of(TWO_SIZES + "&OBST XB=2,6,2,4,0,1.5, SURF_ID='panel' /")
    assert scenario.area_of(Role.OTHER) == 1


def test_closed_sides_are_walls(scenario_of):
    scenario = scenario_of(MESH + "&VENT PBX=8, SURF_ID='OPEN' /\n&VENT MB='ZMAX', SURF_ID='OPEN' /")
    assert (scenario.area_of(Role.GROUND), scenario.area_of(Role.OTHER)) == (64, 192)


def test_the_first_vent_and_the_last_obstruction_give_the_surface(scenario_of):
    vents = "&VENT XB=0,2,0,8,0,0, SURF_ID='grass' /\n&VENT XB=0,3,0,8,0,0, SURF_ID='panel' /\n"
    assert scenario_of(YARD + vents).area_of(Role.PMMA) == 8
    house = YARD + "&OBST XB=2,4,2,4,0,1 /\n"
    assert scenario_of(house + "&OBST XB=3,5,2,4,0,1, SURF_IDS='panel','INERT','INERT' /").area_of(Role.PMMA) == 4
    assert scenario_of(house + "&OBST XB=3,4,2,4,0,1, SURF_ID='panel' /").area_of(Role.PMMA) == 0  # embedded


def test_fuel_on_a_resized_side_keeps_the_inputs_mass(scenario_of):
    scenario = scenario_of(YARD + "&OBST XB=2,4.4,2,4,0,1, SURF_ID='panel' /")
    mass = scenario.face_areas @ scenario.face_properties.fuel_load
    assert mass == pytest.approx((2 * 2.4 + 2 * 2.4 + 2 * 2) * 400 / 20000 * 50)


def test_stepped_terrain_is_ground(tiny_terrain_scene):
    scenario = tiny_terrain_scene.scenario
    assert (scenario.grid.cell_kind == Cell.TERRAIN).sum() == 6 * 8 + 3 * 8
    assert scenario.area_of(Role.HOUSE) == 23


@pytest.mark.parametrize(
    ("records", "cells"),
    [
        ("&OBST XB=1,3,1,3,0,1 /\n&OBST XB=1,3,1,3,1,2 /\n&VENT XB=1,3,1,3,2,2, SURF_ID='grass' /", 8),
        ("&OBST XB=0,2,0,8,0,1 /", 16),
    ],
)
def test_terrain_is_recognised_without_ids(scenario_of, records, cells):
    scenario = scenario_of(YARD + "&OBST XB=5,6,5,6,0,1 /\n" + records)
    assert ((scenario.grid.cell_kind == Cell.TERRAIN).sum(), scenario.area_of(Role.HOUSE)) == (cells, 5)


def test_the_user_can_name_the_house(scenario_of):
    text = YARD + "&OBST ID='home 1', XB=1,2,1,2,0,1 /\n&OBST ID='wall', XB=4,6,4,6,0,1 /"
    scenario = scenario_of(text, house="home*")
    assert (scenario.area_of(Role.HOUSE), scenario.area_of(Role.OTHER)) == (5, 12)
    with pytest.raises(FireNetError, match=r"no obstruction 'hut'.*'home 1', 'wall'"):
        scenario_of(text, house=["hut"])


def test_map_coordinates_give_the_same_cells(scenario_of):
    def at(x):
        return scenario_of(f"&MESH IJK=8,8,8, XB={x},{x + 6.4},0,6.4,0,6.4 /\n&OBST XB={x + 1.2},{x + 2.8},1,3,0,1 /")

    far, near = at(4_100_007.3), at(0)
    assert far.grid.blocks[0].cell_size == 0.8
    np.testing.assert_array_equal(far.grid.cell_kind, near.grid.cell_kind)
