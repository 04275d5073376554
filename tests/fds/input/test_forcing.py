import numpy as np
import pytest

from firenet.grid.faces import Role
from tests.fds.helpers import FUELS, MESH

TURN = "&RAMP ID='turn', T=0, F=270 /\n&RAMP ID='turn', T=10, F=180 /\n"
SHEAR = "&RAMP ID='shear', Z=0, F=0 /\n&RAMP ID='shear', Z=8, F=1 /\n"
BALL = "&PART ID='ball', SURF_ID='ball', STATIC=T, AGE=20 /\n&SURF ID='ball', GEOMETRY='SPHERICAL', RADIUS=0.1, "
BALL_AREA = 4 * np.pi * 0.01
LEAF = """&PART ID='leaf', SURF_ID='leaf', STATIC=T /
&SURF ID='leaf', MATL_ID='plant', MOISTURE_CONTENT=1, SURFACE_VOLUME_RATIO=4000, GEOMETRY='CYLINDRICAL' /
&INIT PART_ID='leaf', N_PARTICLES_PER_CELL=1, MASS_PER_VOLUME=0.4, """


@pytest.mark.parametrize(
    ("records", "velocity"),
    [
        ("", (0, 0)),
        ("&WIND SPEED=4 /", (4, 0)),
        ("&WIND SPEED=4 /\n&WIND DIRECTION=0, U0=9 /", (0, -4)),
        ("&WIND U0=3, V0=-1 /", (3, -1)),
        (TURN + "&WIND SPEED=4, DIRECTION=45, RAMP_DIRECTION_T='turn' /", (0, 4)),
        (TURN + "&WIND SPEED=4, DIRECTION=90, RAMP_DIRECTION_T='turn', SIGMA_THETA=2 /", (-4, 0)),
        (SHEAR + "&WIND SPEED=4, RAMP_SPEED_Z='shear' /", (1, 0)),
        ("&WIND SPEED=4, L=1e9, Z_0=0.1, Z_REF=8 /", (4 * np.log(20) / np.log(80), 0)),
    ],
)
def test_wind_after_ten_seconds_at_two_metres(scenario_of, records, velocity):
    assert scenario_of(MESH + records, ignore="L").wind.velocity(10, 2) == pytest.approx(velocity, abs=1e-3)


@pytest.mark.parametrize(
    ("records", "kind", "total"),
    [
        ("&INIT XB=1,3.4,1,2,0,1, HRRPUV=100 /\n&INIT XB=1,2,1,2,0,1, HRRPUV=60 /", "heat", 300),
        ("&SURF ID='b', HRRPUA=100 /\n&VENT XB=1,3.4,1,2,0,0, SURF_ID='b' /", "vapour", 240),
        ("&SURF ID='b', MLRPUA=0.01 /\n&OBST XB=1,2,1,2,0,1, SURF_IDS='b','INERT','INERT' /", "vapour", 200),
        (
            BALL + "HRRPUA=100 /\n&INIT PART_ID='ball', XB=1,3,1,2,0,1, N_PARTICLES_PER_CELL=3 /",
            "vapour",
            600 * BALL_AREA,
        ),
        (BALL + "TMP_FRONT=700 /\n&INIT PART_ID='ball', XB=1,3.5,1,2,0,1, N_PARTICLES=7 /", "ignitor", 7 * BALL_AREA),
        (BALL + "TMP_FRONT=700 /\n&INIT PART_ID='ball', XYZ=2,2,2, N_PARTICLES=1 /", "ignitor", BALL_AREA),
    ],
)
def test_a_source_has_the_strength_that_the_input_gives(scenario_of, records, kind, total):
    (source,) = scenario_of(MESH + FUELS + records).sources
    assert (source.law.kind, source.strength.values.sum()) == (kind, pytest.approx(total))


def test_a_burner_vent_holds_no_fuel_of_its_own(scenario_of):
    scenario = scenario_of(MESH + FUELS + "&SURF ID='b', HRRPUA=100 /\n&VENT XB=1,3,1,2,0,0, SURF_ID='b' /")
    assert (scenario.area_of(Role.BURNER), scenario.face_properties.fuel_load.sum()) == (2, 0)


def test_an_ignitor_warms_up_and_ends_at_its_age(scenario_of):
    (source,) = scenario_of(MESH + BALL + "TMP_FRONT=700 /\n&INIT PART_ID='ball', XYZ=2,2,2, N_PARTICLES=1 /").sources
    assert source.law.ramp(np.array([0, 1, 19, 21])) == pytest.approx([0, np.tanh(1), 1, 0])


@pytest.mark.parametrize(
    ("region", "mass", "tolerance"),
    [
        ("XB=1,3,1,3,2,4.5, DRY=T /", 4, 1e-9),
        ("XB=1,3,1,3,2,4.5 /", 2, 1e-9),
        ("XYZ=4,4,0, SHAPE='CONE', RADIUS=4, HEIGHT=8, DRY=T /", 0.4 * np.pi * 16 * 8 / 3, 0.05),
    ],
)
def test_vegetation_is_dry_mass(scenario_of, region, mass, tolerance):
    assert scenario_of(MESH + FUELS + LEAF + region).vegetation.values.sum() == pytest.approx(mass, rel=tolerance)


def test_the_prescribed_energy_is_the_area_under_the_power(scenario_of):
    scenario = scenario_of(MESH + FUELS + "&TIME T_END=55 /\n&INIT XB=1,3,1,2,0,1, HRRPUV=100, RAMP_Q='peak' /")
    assert scenario.prescribed_power_kw(np.array([5, 55])) == pytest.approx([100, 100])
    assert scenario.source_energy_mj == pytest.approx((200 * 10 / 2 + 150 * 45) / 1000)
