"""Each parameter of FDS's namelists, changed in turn: none may pass unnoticed unless it is listed as without effect."""

import pytest

from firenet.errors import FireNetError
from firenet.fds import fixed_parameters, read_scenario
from firenet.fds.input.parameters import FIXED, NO_EFFECT, PASSIVE_GROUPS, READ, default_value
from firenet.fds.input.vocabulary import FDS_PARAMETERS
from tests.fds.helpers import assert_same
from tests.fds.input.fds_cases import write_voxels

WHOLE_GROUPS = ("GEOM", "HVAC", "ZONE", "CSVF", "BACK", "TRNX", "TRNY", "TRNZ")
SETTINGS = ("MISC", "DUMP", "RADI", "COMB", "PRES", "CLIP")
# By group and name. The first of each group takes the edits that name no record.
RECORDS = {
    "MESH": "IJK=8,8,4, XB=0,8,0,8,0,4",
    "TIME": "T_END=1",
    **dict.fromkeys((*SETTINGS, "CATF"), ""),
    "WIND": "SPEED=3",
    "SPEC gas": "FORMULA='C3H6O2'",
    "REAC": "FUEL='gas', HEAT_OF_COMBUSTION=17000",
    "REAC other": "FUEL='PROPANE'",
    "MATL plant": "DENSITY=500, CONDUCTIVITY=0.2, SPECIFIC_HEAT=1.5, A=1040, E=61041, HEAT_OF_REACTION=418, "
    "SPEC_ID='gas', NU_SPEC=0.75, MATL_ID='char', NU_MATL=0.25",
    "MATL char": "DENSITY=300, CONDUCTIVITY=0.1, SPECIFIC_HEAT=1.5",
    "MATL soil": "DENSITY=1300, CONDUCTIVITY=0.25, SPECIFIC_HEAT=2",
    "SURF grass": "MATL_ID='plant','soil', THICKNESS=0.4,0.1, MASS_PER_VOLUME=1.5, SURFACE_VOLUME_RATIO=9000",
    "SURF shed": "MATL_ID='soil', THICKNESS=0.001, HRRPUA=600, IGNITION_TEMPERATURE=300, RAMP_Q='curve', "
    "REFERENCE_HEAT_FLUX=50, INERT_Q_REF=T",
    "SURF burner": "HRRPUA=500",
    "SURF pool": "MASS_FLUX=0.01, SPEC_ID='gas'",
    "SURF wall": "",
    "SURF rod": "TMP_FRONT=700, GEOMETRY='CYLINDRICAL', RADIUS=0.005, LENGTH=0.5",
    "SURF leaf": "MATL_ID='plant', THICKNESS=0.0005, LENGTH=0.1, WIDTH=0.1, MOISTURE_CONTENT=0.5",
    "PART leaves": "SURF_ID='leaf', STATIC=T",
    "PART rods": "SURF_ID='rod', STATIC=T",
    "INIT heat": "XB=1,2,1,2,0,1, HRRPUV=100",
    "INIT rods": "PART_ID='rods', XYZ=2.5,2.5,0.5, N_PARTICLES=2",
    "INIT ring": "PART_ID='rods', XYZ=2.5,2.5,0.5, N_PARTICLES=2, SHAPE='RING', RADIUS=2",
    "INIT crown": "PART_ID='leaves', XYZ=2,6,0, SHAPE='CONE', RADIUS=2, HEIGHT=3, N_PARTICLES_PER_CELL=1, "
    "MASS_PER_VOLUME=1",
    "INIT voxels": "PART_ID='leaves', BULK_DENSITY_FILE='crown.bdf'",
    "VENT fire": "XB=0,1,0,3.3,0,0, SURF_ID='burner'",
    "VENT pool": "XB=0,1,5,6,0,0, SURF_ID='pool'",
    "VENT grass": "XB=1,4,0,8,0,0, SURF_ID='grass'",
    "VENT fence": "XB=4,4,0,2,0,1, SURF_ID='shed'",
    "VENT side": "XB=8,8,0,8,0,4, SURF_ID='OPEN'",
    "OBST house": "XB=5,7,5,7,0,2, SURF_ID='wall'",
    "OBST porch": "XB=5,6,5,7,0,1, SURF_ID='soil wall'",
    "OBST fence": "XB=4,4.1,0,4,0,1, SURF_ID='shed'",
    "OBST posts": "XB=6,7,0,1,0,1, SURF_ID='shed', MULT_ID='row'",
    "SURF soil wall": "MATL_ID='soil', THICKNESS=0.1",
    "HOLE": "XB=6,7.5,5.9,7.5,0.9,3",
    "MULT row": "DX=-1, DY=1, DZ=1, I_UPPER=1, J_UPPER=1, K_UPPER=1",
    "RAMP curve": "T=0, F=0.5",
    "DEVC clock": "XYZ=1,1,1, QUANTITY='TIME', SETPOINT=0.5",
    "CTRL switch": "FUNCTION_TYPE='ANY', INPUT_ID='clock'",
}
REST = "&RAMP ID='curve', T=10, F=1 /\n&RAMP ID='other', T=0, F=2 /\n&RAMP ID='other', T=9, F=3 /\n"
INLET = {"WIND": "SPEED=0", "SURF in": "VEL=-2", "VENT in": "DB='XMIN', SURF_ID='in'"}
LAYERED = {"WIND": "L=-100"}
SEQUENCE = {"MULT row": "N_UPPER=1"}

# An edit that FDS accepts, for each parameter that is read: the record, the edit, and other edits that it needs.
EDITS = [
    ("CATF", "OTHER_FILES='more.inc'"),
    *(("MESH", edit) for edit in ("IJK=16,16,8", "XB=-1,7,0,8,0,4")),
    ("MESH", "MULT_ID='up'", {"MULT up": "DZ=4, K_UPPER=1"}),
    *(("MULT row", f"{name}=2") for name in ("DY", "DZ", "DY0", "DZ0", "I_UPPER", "J_UPPER", "K_UPPER", "N_UPPER")),
    *(("MULT row", f"{name}=1") for name in ("DX", "DX0", "I_LOWER", "J_LOWER", "K_LOWER")),
    *(("MULT row", f"{axis}_{end}") for axis in "IJK" for end in ("LOWER_SKIP=1", "UPPER_SKIP=0")),
    *(("MULT row", edit, SEQUENCE) for edit in ("N_LOWER=1", "N_LOWER_SKIP=1", "N_UPPER_SKIP=0")),
    ("MULT row", "DXB=0,1,0,0,0,0", {"MULT row": "DX=0"}),
    ("TIME", "T_BEGIN=0.5"),
    ("TIME", "T_END=2"),
    *(("MISC", edit) for edit in ("TMPA=30", "TAU_DEFAULT=2", "THICKEN_OBSTRUCTIONS=T")),
    *(("WIND", edit) for edit in ("SPEED=4", "DIRECTION=90", "SIGMA_THETA=10", "L=-50")),
    *(("WIND", f"RAMP_{name}='other'") for name in ("SPEED_T", "SPEED_Z", "DIRECTION_T", "DIRECTION_Z")),
    *(("WIND", edit, {"WIND": "SPEED=0"}) for edit in ("U0=1", "V0=1")),
    ("WIND", "TAU_THETA=10", {"WIND": "SIGMA_THETA=10"}),
    *(("WIND", f"{name}=0.5", LAYERED) for name in ("Z_0", "Z_REF", "GROUND_LEVEL", "U_STAR", "THETA_STAR", "TMP_REF")),
    *(("REAC", edit) for edit in ("FORMULA='CH4'", "C=2", "H=2", "O=1", "N=1", "HEAT_OF_COMBUSTION=18000")),
    (
        "REAC other",
        "FUEL='METHANE'",
        {"SURF burner": "SPEC_ID='PROPANE'", "REAC spare": "FUEL='PROPANE', CO_YIELD=0.1"},
    ),
    *(("SPEC gas", edit) for edit in ("FORMULA='CH4'", "C=2", "H=2", "O=1", "N=1")),
    *(("MATL soil", f"{name}=3") for name in ("DENSITY", "CONDUCTIVITY", "SPECIFIC_HEAT")),
    *(("OBST house", edit) for edit in ("XB=5,7,5,7,0,3", "SURF_ID='soil wall'", "PERMIT_HOLE=F", "MULT_ID='row'")),
    ("OBST house", "SURF_IDS='soil wall'"),
    ("OBST house", "SURF_ID6='soil wall'"),
    ("OBST fence", "THICKEN=T"),
    ("OBST porch", "REMOVABLE=F"),
    ("HOLE", "XB=5,6,5,6,0,3"),
    ("HOLE", "MULT_ID='row'"),
    *(("VENT fire", edit) for edit in ("XB=0,1,0,2,0,0", "SURF_ID='pool'", "AREA_ADJUST=F", "SPREAD_RATE=1")),
    *(("VENT fire", edit) for edit in ("DEVC_ID='clock'", "CTRL_ID='switch'")),
    ("VENT fire", "XYZ=0,0,0", {"VENT fire": "SPREAD_RATE=1"}),
    ("VENT fence", "IOR=1", {"OBST fence": "SURF_ID='INERT'", "OBST house": "XB=4,7,4,7,0,2"}),
    *(("VENT side", edit) for edit in ("MB='YMAX'", "DB='YMAX'", "PBX=0", "PBY=0", "PBZ=4")),
    ("VENT grass", "MULT_ID='row'"),
    *(("RAMP curve", f"{name}=0.25") for name in "TXZF"),
    *(
        ("INIT heat", edit)
        for edit in ("XB=1,3,1,2,0,1", "DB='WHOLE DOMAIN'", "MULT_ID='row'", "HRRPUV=200", "RAMP_Q='other'")
    ),
    *(("INIT rods", edit) for edit in ("XYZ=1,1,1", "DX=1", "DY=1", "DZ=1", "PART_ID='leaves'", "N_PARTICLES=3")),
    *(("INIT rods", edit) for edit in ("PARTICLE_WEIGHT_FACTOR=2", "DEVC_ID='clock'", "CTRL_ID='switch'")),
    ("INIT ring", "UNIFORM=T"),
    ("INIT rods", "N_PARTICLES=0, N_PARTICLES_PER_CELL=5"),
    *(("INIT crown", edit) for edit in ("SHAPE='CYLINDER'", "RADIUS=1", "INNER_RADIUS=1", "HEIGHT=4", "DRY=T")),
    ("INIT crown", "MASS_PER_VOLUME=2"),
    ("INIT voxels", "BULK_DENSITY_FACTOR=2"),
    ("INIT crown", "BULK_DENSITY_FILE='crown.bdf'"),
    ("PART rods", "SURF_ID='leaf'"),
    ("PART leaves", "AGE=5"),
    ("PART rods", "AGE=5"),
    ("PART leaves", "MASSLESS=T"),
    *(("SURF wall", edit) for edit in ("DEFAULT=T", "ADIABATIC=T", "EMISSIVITY=0.5", "TMP_FRONT=50")),
    ("SURF wall", "TAU_T=5", {"SURF wall": "TMP_FRONT=50"}),
    ("SURF shed", "TMP_FRONT=20"),
    *(
        ("SURF grass", f"{name}({layer})=0.3")
        for name in ("THICKNESS", "MASS_PER_VOLUME", "MOISTURE_CONTENT", "MOISTURE_FRACTION")
        for layer in (1, 2)
    ),
    *(("SURF grass", edit) for edit in ("SURFACE_VOLUME_RATIO=100", "MATL_ID(2,1)='char'", "GEOMETRY='SPHERICAL'")),
    (
        "SURF grass",
        "MATL_MASS_FRACTION(1,1:2)=0.6,0.4",
        {"SURF grass": "MATL_ID(1,2)='char', MATL_MASS_FRACTION(1,1:2)=2*0.5"},
    ),
    *(
        ("SURF leaf", edit)
        for edit in ("THICKNESS=0.001", "MOISTURE_CONTENT=0.1", "GEOMETRY='SPHERICAL'", "EMISSIVITY=0.5")
    ),
    ("SURF leaf", "IGNITION_TEMPERATURE=300"),
    ("SURF leaf", "MATL_ID='char'"),
    *(
        ("SURF rod", edit)
        for edit in ("RADIUS=0.01", "LENGTH=1", "TMP_FRONT=710", "RAMP_T='other'", "TAU_T=3", "EMISSIVITY=0.5")
    ),
    ("SURF rod", "WIDTH=1", {"SURF rod": "GEOMETRY='CARTESIAN'"}),
    *(
        ("SURF burner", edit)
        for edit in ("HRRPUA=100", "SPEC_ID='PROPANE'", "RAMP_Q='other'", "TAU_Q=3", "BURN_DURATION=5")
    ),
    ("SURF burner", "HRRPUA=0, MLRPUA=0.1"),
    ("SURF burner", "SPREAD_RATE=1, XYZ=0,0,0"),
    ("SURF burner", "XYZ=0,3,0", {"SURF burner": "SPREAD_RATE=1, XYZ=0,0,0"}),
    *(("SURF pool", edit) for edit in ("MASS_FLUX=0.02", "RAMP_MF='other'", "TAU_MF=3")),
    *(("SURF shed", f"{name}=40") for name in ("IGNITION_TEMPERATURE", "REFERENCE_HEAT_FLUX", "REFERENCE_THICKNESS")),
    *(
        ("SURF shed", f"{name}=40")
        for name in ("REFERENCE_HEAT_FLUX_TIME_INTERVAL", "MINIMUM_SCALING_HEAT_FLUX", "MAXIMUM_SCALING_HEAT_FLUX")
    ),
    *(
        ("SURF in", edit, INLET)
        for edit in ("VEL=-3", "VOLUME_FLOW=-9", "VEL_T=1,0", "TAU_V=3", "RAMP_V='other'", "PROFILE='ATMOSPHERIC'")
    ),
    *(("SURF in", edit, INLET | {"SURF in": "VEL=-2, PROFILE='ATMOSPHERIC'"}) for edit in ("Z0=2", "PLE=0.1")),
    ("SURF in", "RAMP_V_Z='other'", INLET | {"SURF in": "VEL=-2, PROFILE='RAMP'"}),
]
READ_TO_REFUSE = [
    *(("MESH", f"TRN{axis}_ID='stretch'", "stretched") for axis in "XYZ"),
    ("MISC", "RESTART=T, RESTART_CHID='earlier'", "RESTART_CHID"),
    ("PART rods", "STATIC=F", "STATIC"),
    ("SURF shed", "INERT_Q_REF=F", "INERT_Q_REF"),
]
TEXTS = {"SIMULATION_MODE": "'LES'", "BACKING": "'VOID'", "SPEC_ID": "'PROPANE'", "MATL_ID": "'soil'"}


@pytest.fixture
def read(tmp_path):
    write_voxels(tmp_path / "crown.bdf")
    (tmp_path / "more.inc").write_text("&MISC TMPA=25 /")

    def with_edits(*edits):
        records = dict(RECORDS)
        for name, edit in (item for each in edits for item in each.items()):
            records[name] = f"{records.get(name, '')} {edit}"
        keys = ((*key.partition(" ")[::2], body) for key, body in records.items())
        lines = (f"&{group} {f'ID={name!r}' if name else ''} {body} /\n" for group, name, body in keys)
        (tmp_path / "case.fds").write_text("".join(lines) + REST)
        return read_scenario(tmp_path / "case.fds")

    return with_edits


def is_alike(first, second):
    try:
        assert_same(first, second, skip=("input_text", "notes"))
    except (AssertionError, ValueError):
        return False
    return fixed_parameters(first) == fixed_parameters(second)


def records_of(group):
    return [key for key in RECORDS if key.split()[0] == group]


def other_value(group, name):
    """Of a type that the parameter could have, and not its default."""
    if name in TEXTS:
        return TEXTS[name]
    if "RAMP" in name.split("_") or name.endswith(("_ID", "_IDS")) or name in ("FYI", "COLOR", "ID", "DRAG_LAW"):
        return "'other'"
    return {"T": "F", "7": "8"}.get(default_value(group, name), "7")


def names_in(edit):
    return {part.split()[-1].partition("(")[0].rpartition(",")[2] for part in edit.split("=")[:-1]}


def test_the_edits_cover_every_parameter_that_is_read():
    edited = {(key.split()[0], name) for key, edit, *_ in EDITS + READ_TO_REFUSE for name in names_in(edit)}
    assert {(group, name) for group, names in READ.items() for name in names - {"ID"}} - edited == set()


def test_no_parameter_plays_two_parts():
    for group in FDS_PARAMETERS:
        assert not (READ[group] & FIXED[group] or NO_EFFECT[group] & (READ[group] | FIXED[group]))
    assert FDS_PARAMETERS.keys() == {key.split()[0] for key in RECORDS} | {*WHOLE_GROUPS, *PASSIVE_GROUPS}


@pytest.mark.parametrize("case", EDITS, ids=lambda case: f"{case[0]} {case[1]}")
def test_a_parameter_that_is_read_changes_the_scenario(read, case):
    record, edit, *needed = case
    assert not is_alike(read(*needed), read(*needed, {record: edit}))


@pytest.mark.parametrize(("record", "edit", "cause"), READ_TO_REFUSE)
def test_a_value_that_cannot_be_modelled_is_refused(read, record, edit, cause):
    with pytest.raises(FireNetError, match=cause):
        read({record: edit})


@pytest.mark.parametrize("group", [group for group, names in FIXED.items() if names])
def test_a_fixed_parameter_changes_the_fixed_parameters(read, group):
    before = fixed_parameters(read())
    for name in sorted(FIXED[group]):
        value = "T" if name in ("IDEAL", "BACKGROUND") else other_value(group, name)
        assert fixed_parameters(read({records_of(group)[0]: f"{name}={value}"})) != before, name


@pytest.mark.parametrize("record", ["MATL char", "MATL soil"])
@pytest.mark.parametrize("name", ["DENSITY", "CONDUCTIVITY", "SPECIFIC_HEAT", "EMISSIVITY"])
def test_residues_and_deeper_layers_are_fixed(read, record, name):
    before, after = (fixed_parameters(read(edit))["ground fuel"] for edit in ({}, {record: f"{name}=0.7"}))
    assert before != after


@pytest.mark.parametrize("group", sorted(FDS_PARAMETERS.keys() - {*WHOLE_GROUPS, *PASSIVE_GROUPS}))
def test_every_other_parameter_is_refused_by_its_name(read, group):
    for name in sorted(FDS_PARAMETERS[group] - READ[group] - FIXED[group] - NO_EFFECT[group]):
        with pytest.raises(FireNetError, match=rf"has {name} \(|--ignore {name}\b"):
            read({records_of(group)[0]: f"{name}={other_value(group, name)}"})


@pytest.mark.parametrize("group", WHOLE_GROUPS)
def test_a_group_that_is_not_modelled_is_refused(read, group):
    with pytest.raises(FireNetError, match=group):
        read({group: ""})


@pytest.mark.parametrize("group", sorted(FDS_PARAMETERS.keys() - {*WHOLE_GROUPS, "HEAD"}))
def test_parameters_without_effect_raise_no_alarm(read, group):
    names = sorted(NO_EFFECT[group] & FDS_PARAMETERS[group] - {"ID"})
    values = (f"{name}=F" if name == "RESTART" else f"{name}='other'" for name in names)
    record = f"{group} spare" if group in PASSIVE_GROUPS else records_of(group)[0]
    assert is_alike(read(), read({record: " ".join(values)}))
