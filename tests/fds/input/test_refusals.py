"""What is refused, what is no obstacle, and what `check` and `info` say before FDS is run."""

import json
import time

import numpy as np
import pytest

from firenet import memory
from firenet.errors import FireNetError
from firenet.fds import check_input, describe_input, read_meshes
from firenet.fds.input.deck import Deck
from firenet.fds.input.unmodelled import find_unmodelled, find_unrepresented_forcing
from firenet.grid.faces import Role
from firenet.scene import describe
from tests.fds.helpers import FUELS, MESH, OPEN_SIDES, replace_text
from tests.fds.input.fds_cases import write_voxels

YARD = MESH + OPEN_SIDES + FUELS + "&SURF ID='fire', HRRPUA=100 /\n&OBST XB=5,7,5,7,0,2 /\n"
BURNER = "&VENT XB=1,2,1,3,0,0, SURF_ID='fire' /\n"
RODS = "&SURF ID='rod', TMP_FRONT=700, GEOMETRY='SPHERICAL', RADIUS=0.1 /\n&PART ID='rod', SURF_ID='rod', STATIC=T /\n"
SENSOR = "&DEVC ID='hot', XYZ=1,1,1, QUANTITY='TEMPERATURE', SETPOINT=99 /\n"
TIMER = "&DEVC ID='t', XYZ=1,1,1, QUANTITY='TIME', SETPOINT=2 /\n"
SHED = "&SURF ID='s', HRRPUA=600, IGNITION_TEMPERATURE=300, RAMP_Q='peak', REFERENCE_HEAT_FLUX=50, INERT_Q_REF=T, "
ON_A_SHED = " /\n&OBST XB=1,2,5,6,0,1, SURF_ID='s' /"


@pytest.mark.parametrize(
    "records",
    [
        "&INIT XB=1,2,1,3,0,0.4, HRRPUV=900 /",
        "&INIT XB=-4,-2,1,3,0,1, HRRPUV=900 /",
        "&INIT XB=5,7,5,7,0,1, HRRPUV=900 /",
        "&VENT XB=-4,-2,1,3,0,0, SURF_ID='fire' /",
        "&VENT XB=3.1,3.3,1,3,0,0, SURF_ID='fire' /",
        "&VENT XB=3,4,1,3,2,2, SURF_ID='fire' /",
        "&VENT XB=5,7,5,7,0,0, SURF_ID='fire' /",
        "&VENT XB=3,4,1,3,0,0, SURF_ID='grass' /\n&VENT XB=3,4,1,3,0,0, SURF_ID='fire' /",
        "&OBST XB=11,12,1,3,0,1, SURF_ID='fire' /",
        "&OBST XB=5,6,5,6,0,1, SURF_ID='fire' /",
        "&GEOM ID='hill', ZVALS=1,1,1,1 /\n&VENT XB=3,4,1,3,0,0, SURF_ID='fire', GEOM=T /",
        "&GEOM ID='pile', SURF_ID='INERT', 'fire', XB=3,4,1,3,0,1 /",
        RODS + "&INIT PART_ID='rod', XB=3,4,1,3,0,1 /",
        RODS + "&INIT PART_ID='rod', XYZ=6,6,1, N_PARTICLES=1 /",
    ],
)
def test_a_fire_that_the_scenario_lacks_is_an_error_even_beside_another(scenario_of, tmp_path, records):
    with pytest.raises(FireNetError, match=r"case.fds, line \d+: &\w+ asks for a fire that the scenario lacks"):
        scenario_of(YARD + BURNER + records, ignore="GEOM")
    assert "asks for a fire" in check_input(tmp_path / "case.fds").problems[0]


@pytest.mark.parametrize(
    ("records", "ignore"),
    [
        ("&INIT XB=1,2,1,3,0,1, TEMPERATURE=900 /", "TEMPERATURE"),
        ("&SURF ID='lamp', NET_HEAT_FLUX=50 /\n&VENT XB=1,2,1,3,0,0, SURF_ID='lamp' /", "NET_HEAT_FLUX"),
        ("\t" + BURNER, ()),
    ],
)
def test_the_only_fire_cannot_be_ignored_or_skipped(scenario_of, records, ignore):
    with pytest.raises(FireNetError, match="has no fire"):
        scenario_of(YARD + records, ignore=ignore)
    assert scenario_of(YARD + BURNER + records, ignore=ignore).sources


def test_a_fire_that_stays_off_for_the_whole_run_is_an_error(scenario_of):
    timed = YARD + TIMER + BURNER.replace(" /", ", DEVC_ID='t' /")
    with pytest.raises(FireNetError, match=r"stays off from 0 s until T_END=1\.5"):
        scenario_of(timed + "&TIME T_END=1.5 /")
    assert scenario_of(timed + "&TIME T_END=3 /").source_energy_mj > 0
    assert scenario_of(timed).sources


def test_what_nothing_lifts_is_refused_first(scenario_of):
    level_set = "&MISC LEVEL_SET_MODE=4 /\n&SURF ID='v', VEG_LSET_FUEL_INDEX=1, DEFAULT=T /\n&ZONE XYZ=1,1,1 /\n"
    for records, cause in (("&TRNZ CC=4, PC=2 /\n" + level_set, "stretched"), (level_set, "level sets")):
        with pytest.raises(FireNetError, match=cause) as caught:
            scenario_of(YARD + records, ignore="LEVEL_SET_MODE")
        assert "--ignore" not in str(caught.value)


@pytest.mark.parametrize(
    "records",
    [
        TIMER + "&CTRL ID='k', FUNCTION_TYPE='KILL', INPUT_ID='t' /",
        SENSOR + "&CTRL ID='c', FUNCTION_TYPE='CUSTOM', INPUT_ID='hot', RAMP_ID='r' /\n&RAMP ID='r', DEVC_ID='hot' /",
        "&PART ID='smoke', MASSLESS=T /\n&INIT PART_ID='smoke', XYZ=1,1,1, N_PARTICLES=5, DT_INSERT=0.1 /",
        "&SURF ID='wall', ADIABATIC=T, EXTERNAL_FLUX=0 /\n&VENT XB=5,5,5,7,0,2, SURF_ID='wall' /",
        "&MATL ID='spare', BOILING_TEMPERATURE=80 /",
        SHED + "BURN_DURATION=300, MINIMUM_SCALING_HEAT_FLUX=25" + ON_A_SHED,
    ],
)
def test_what_drives_nothing_is_no_obstacle_and_an_old_ignore_is_harmless(scenario_of, records):
    assert scenario_of(YARD + records).notes == scenario_of(YARD + records, ignore=["CTRL", "L"]).notes == ()


@pytest.mark.parametrize(
    ("records", "name", "is_forcing"),
    [
        ("&TIME T_END=30 /\n&WIND U0=5 /", "U0", True),
        ("&WIND FORCE_VECTOR=0.1,0,0 /", "FORCE_VECTOR", True),
        ("&SURF ID='fan', VEL=-4 /\n&VENT XB=0,0,2,4,0,2, SURF_ID='fan' /", "VEL", True),
        ("&SURF ID='fan', VEL=4 /\n&VENT DB='XMAX', SURF_ID='fan' /", "VEL", True),
        ("&SURF ID='fan', VEL=-4, TMP_FRONT=300 /\n&VENT DB='XMIN', SURF_ID='fan' /", "VEL", True),
        ("&SURF ID='fan', VEL=-4, PROFILE='PARABOLIC' /\n&VENT DB='XMIN', SURF_ID='fan' /", "VEL", True),
        ("&SURF ID='fan', VEL=-4 /\n&VENT DB='XMIN', SURF_ID='fan' /\n&VENT DB='YMIN', SURF_ID='fan' /", "VEL", True),
        (OPEN_SIDES + "&SURF ID='fan', VEL=-4 /\n&VENT DB='XMIN', SURF_ID='fan' /", "VEL", True),
        (SENSOR + "&VENT XB=3,4,1,3,0,0, SURF_ID='fire', DEVC_ID='hot' /", "DEVC_ID", True),
        (TIMER + "&OBST XB=3,4,1,3,0,1, SURF_ID='fire', DEVC_ID='t' /", "DEVC_ID", True),
        ("&VENT XB=3,4,1,3,0,0, SURF_ID='panel', SPREAD_RATE=1 /", "SPREAD_RATE", True),
        ("&INIT XYZ=2,2,0, SHAPE='CYLINDER', RADIUS=1, HEIGHT=1, HRRPUV=100 /", "SHAPE", True),
        (RODS + "&INIT PART_ID='rod', BULK_DENSITY_FILE='lost.bdf' /", "BULK_DENSITY_FILE", True),
        ("&PROP ID='p', PART_ID='water' /\n&DEVC XYZ=1,1,1, PROP_ID='p' /", "PART_ID", True),
        (TIMER + "&OBST XB=3,4,1,3,0,1, DEVC_ID='t' /", "DEVC_ID", False),
        (SHED + "BURN_DURATION=8" + ON_A_SHED, "BURN_DURATION", False),
        (SHED + "BURN_AWAY=T" + ON_A_SHED, "BURN_AWAY", False),
    ],
)
def test_forcing_is_told_from_other_physics_that_is_not_modelled(records, name, is_forcing):
    deck = Deck("case.fds", YARD.replace(OPEN_SIDES, "") + records)
    assert (list(find_unmodelled(deck)), list(find_unrepresented_forcing(deck))) == ([name], [name] * is_forcing)


def test_a_wind_that_only_starts_the_air_dies_away_as_in_fds(scenario_of):
    text = "&MESH IJK=12,6,6, XB=0,24,0,12,0,12 /\n&TIME T_END=60 /\n&WIND U0=5 /\n" + OPEN_SIDES
    volume_mean_in_fds = {0: 5.0, 5: 4.2, 10: 3.5, 15: 2.4, 20: 1.5, 25: 0.2, 40: 0.0}  # around one building
    speed = scenario_of(text, ignore="U0").wind.speed(np.array(list(volume_mean_in_fds)))
    assert speed == pytest.approx(list(volume_mean_in_fds.values()), abs=0.8)


def test_an_inlet_is_no_wall(scenario_of):
    sides = OPEN_SIDES.replace("'XMIN', SURF_ID='OPEN'", "'XMIN', SURF_ID='in'")
    assert scenario_of(MESH + sides + "&SURF ID='in', VEL=-4 /").area_of(Role.OTHER) == 0


def test_a_duration_under_a_steady_scaling_flux_counts_real_seconds(scenario_of):
    steady = "BURN_DURATION=8, MINIMUM_SCALING_HEAT_FLUX=20, MAXIMUM_SCALING_HEAT_FLUX=20"
    law = scenario_of(YARD + SHED + steady + ON_A_SHED).surfaces[-1].burning
    assert (law.curve(np.array([7.9, 8.1]) * 20 / law.reference_flux) > 0).tolist() == [True, False]  # FDS: 8 s


def test_the_faces_of_a_switched_burner_show_the_release_of_its_sources(scenario_of):
    scenario = scenario_of(YARD + TIMER + "&VENT XB=1,2,0,7.3,0,0, SURF_ID='fire', DEVC_ID='t', SPREAD_RATE=1 /")
    times, burners = np.arange(0, 8, 0.5), scenario.faces.surface[scenario.faces.role == Role.BURNER]
    on_faces = sum(scenario.surfaces[number].burning.curve(times) for number in burners) * 20_000
    assert on_faces == pytest.approx(scenario.prescribed_power_kw(times), rel=0.01)
    assert on_faces[[3, -1]] == pytest.approx([0, 730], rel=0.02)


def test_a_fire_that_spreads_over_a_large_field_has_a_bounded_number_of_sources(scenario_of):
    field = "&MESH IJK=100,100,1, XB=0,100,0,100,0,1 /\n&VENT PBZ=0, SURF_ID='fire', XYZ=0,0,0, SPREAD_RATE=0.1 /\n"
    scenario = scenario_of(FUELS + "&SURF ID='fire', HRRPUA=1 /\n" + field)
    assert len(scenario.sources) <= 401
    assert scenario.prescribed_power_kw(np.array([801.0])) == pytest.approx(np.pi / 4 * 80**2, rel=0.01)


@pytest.mark.parametrize("cut", [slice(-5), slice(50), slice(-48)])
def test_a_bulk_density_file_that_is_cut_short_is_refused(scenario_of, tmp_path, cut):
    write_voxels(path := tmp_path / "crown.bdf")
    path.write_bytes(path.read_bytes()[cut])
    leaves = "&SURF ID='l', MATL_ID='plant', THICKNESS=0.001 /\n&PART ID='l', SURF_ID='l', STATIC=T /\n"
    with pytest.raises(FireNetError, match=r"crown.bdf, which is not a whole bulk density file"):
        scenario_of(YARD + leaves + "&INIT PART_ID='l', BULK_DENSITY_FILE='crown.bdf' /")


@pytest.mark.parametrize(
    ("records", "cause"),
    [
        ("&SURF ID='fire', HRRPUA=50 /", "has the same ID as"),
        ("&MATL ID='plant' /", "has the same ID as"),
        ("&SURF ID='w', BACKING=’INSULATED’ /", "straight quotes"),
        ("&OBST XB=1,2,1,2,0,1, SURF_ID=fire /", "straight quotes"),
        ("&MISC TMPA='20' /", "in quotes"),
        ("&OBST\tXB=1,2,1,2,0,1 /", "Put a space after"),
        ("&OBST,XB=1,2,1,2,0,1 /", "Put a space after"),
    ],
)
def test_syntax_on_which_fds_stops_is_refused(scenario_of, records, cause):
    with pytest.raises(FireNetError, match=cause):
        scenario_of(YARD + records)


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("TMPA=20.", "TMAP=20.", "has TMAP, which FDS 6.10 does not take. Is it TMPA?"),
        ("IJK=12,8,8", "IJK=12.,8,8", "Give whole numbers"),
        ("T_END=6.", "T_END=0.", "T_END=0"),
        ("T_END=6.", "T_END=6., DT=0.8", "own time step is up to 0.8 s"),
        (" THICKNESS=0.0004,", "", "has no THICKNESS"),
        ("ID='soil', DENSITY=1300., CONDUCTIVITY=0.25,", "ID='soil', DENSITY=1300.,", "has no CONDUCTIVITY"),
        ("N_PARTICLES_PER_CELL=1,", "N_PARTICLES_PER_CELL=1, N_PARTICLES=9,", "has both"),
        ("SPEED=4.5,", "SPEED=4.5, FORCE_VECTOR=1,0,0,", "--ignore FORCE_VECTOR"),
    ],
)
def test_check_names_what_would_waste_the_run(case, old, new, problem):
    replace_text(case / "tiny.fds", old, new)
    (found,) = check_input(case / "tiny.fds").problems
    assert problem in found


def test_check_names_fdss_own_time_step_on_coarse_cells_and_its_line_mends_it(tmp_path):
    path = tmp_path / "coarse.fds"
    path.write_text("&MESH IJK=12,8,8, XB=0,48,0,32,0,32 /\n&TIME T_END=8 /\n&WIND SPEED=3 /\n" + FUELS)
    found = check_input(path)
    assert "own time step is up to 1.1 s" in found.problems[0]  # FDS's first steps are 0.88 and 0.79 s
    path.write_text(path.read_text() + "\n".join(found.lines_to_add))
    assert check_input(path).usable


def test_an_input_too_large_for_the_memory_is_refused_at_once(scenario_of, tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "available_bytes", lambda: 5 * 10**8)
    start = time.thread_time()
    with pytest.raises(FireNetError, match=r"60,000,000 cells .* needs about 1.1 GB"):
        scenario_of("&MESH IJK=500,500,240, XB=0,500,0,500,0,240 /")
    assert read_meshes(tmp_path / "case.fds")[0].cells == (500, 500, 240)
    assert time.thread_time() - start < 1


def test_an_input_is_described_as_its_scene_is(tiny_case, tiny_scene):
    figures, of_scene = json.loads(json.dumps(describe_input(tiny_case / "tiny.fds"))), describe(tiny_scene)
    assert {key: of_scene[key] for key in figures.keys() & of_scene.keys()}.items() <= figures.items()
    assert (figures["house"], figures["gas_volume_m3"]) == (["house 1"], 1630)
    assert figures["source_energy_mj"] == pytest.approx(0.9 * 18 * 5.5)


def test_an_input_that_prediction_refuses_is_still_described(tmp_path):
    (tmp_path / "case.fds").write_text(YARD + "&ZONE XYZ=1,1,1 /\n&RADI RADIATION=F /")
    figures = describe_input(tmp_path / "case.fds", ignore="zone")
    assert (figures["unmodelled"], len(figures["notes"]), figures["house_area_m2"]) == (["RADIATION"], 2, 20)
