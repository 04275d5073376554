import pytest

from firenet.errors import FireNetError
from tests.fds.helpers import FUELS, MESH


@pytest.fixture
def surface_of(scenario_of):
    def read(parameters, others=""):
        text = (
            f"{MESH}{FUELS}{others}\n&SURF ID='it', {parameters} /\n&VENT DB='ZMIN', SURF_ID='it' /\n&TIME T_END=60 /"
        )
        return scenario_of(text).surfaces[-1]

    return read


def test_a_fuel_beds_load_is_its_dry_mass_times_the_gas_yield(tiny_scene):
    (grass,) = (surface for surface in tiny_scene.scenario.surfaces if surface.name == "grass")
    assert grass.fuel_load == pytest.approx(0.43 * 1.5 * 0.75)
    assert (grass.emissivity, grass.moisture, grass.vapour) == (1, 0.05, "WOOD VAPOR")


def test_a_residue_that_reacts_adds_its_vapour(surface_of):
    log = "&MATL ID='log', DENSITY=100, SPEC_ID='WOOD', NU_SPEC=0.5, MATL_ID='plant', NU_MATL=0.5 /"
    assert surface_of("MATL_ID='log', THICKNESS=0.1", log).fuel_load == pytest.approx(10 * (0.5 + 0.5 * 0.8))


def test_a_wall_twice_as_thick_as_the_sample_holds_twice_the_fuel(surface_of):
    law = "HRRPUA=400, IGNITION_TEMPERATURE=300, RAMP_Q='peak', REFERENCE_HEAT_FLUX=50, INERT_Q_REF=T, THICKNESS=0.02"
    assert surface_of(law).fuel_load == pytest.approx(1)
    assert surface_of(law + ", REFERENCE_THICKNESS=0.01").fuel_load == pytest.approx(2)


def test_burning_without_a_curve_lasts_its_duration_or_at_least_200_s(surface_of):
    law = "HRRPUA=400, IGNITION_TEMPERATURE=300, TAU_Q=0"
    assert surface_of(law).fuel_load == pytest.approx(0.02 * 200)
    assert surface_of(law + ", BURN_DURATION=10").fuel_load == pytest.approx(0.02 * 10, rel=1e-3)


@pytest.mark.parametrize(
    ("records", "name"),
    [
        ("&GEOM ID='hill', VERTS=0,0,0 /", "GEOM"),
        ("&ZONE XYZ=1,1,1 /", "ZONE"),
        ("&OBST XB=1,2,1,2,0,1, DEVC_ID='timer' /", "DEVC_ID"),
        ("&SURF ID='s', BURN_AWAY=T /\n&OBST XB=1,2,1,2,0,1, SURF_ID='s' /", "BURN_AWAY"),
        ("&REAC FUEL='SAWDUST' /", "FUEL"),
        ("&COMB ODE_SOLVER='RK2', SUPPRESSION=F /", "SUPPRESSION"),
        ("&RADI RADIATION=F /", "RADIATION"),
        ("&VENT DB='XMIN', SURF_ID='MIRROR' /", "MIRROR"),
        ("&MISC SOMETHING_NEW=3 /", "SOMETHING_NEW"),
    ],
)
def test_physics_that_is_not_modelled_is_refused_unless_named(scenario_of, records, name):
    with pytest.raises(FireNetError, match=rf"{name} \(.*case.fds, line 2\).*--ignore {name}\.$"):
        scenario_of(MESH + records)
    assert scenario_of(MESH + records, ignore=[name.lower()]).notes[0].startswith(f"Not modelled: {name}")


def test_unused_surfaces_defaults_and_sensors_are_no_reason_to_refuse(scenario_of):
    records = "&SURF ID='spare', BURN_AWAY=T /\n&MISC FREEZE_VELOCITY=F /\n&DEVC XYZ=1,1,1, QUANTITY='TEMPERATURE' /"
    assert scenario_of(MESH + records).notes == ()
