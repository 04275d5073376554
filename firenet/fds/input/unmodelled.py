"""What an input file asks of FDS that FireNet does not model.

Parameters are listed by what is understood, so that one which a later FDS adds is reported instead of passed over.
"""

from collections.abc import Iterator

from firenet.fds.input.burning import ASSUMED_HEAT_OF_COMBUSTION, has_unknown_reference_flux, read_fuels
from firenet.fds.input.deck import Deck
from firenet.fds.input.record import InputRecord
from firenet.fds.input.regions import ROUND_SHAPES

_GROUPS = {
    "GEOM": "unstructured geometry",
    "CTRL": "control functions",
    "HVAC": "ducts and fans",
    "ZONE": "pressure zones",
    "CSVF": "initial fields from files",
}
_EVERYWHERE = "ID FYI COLOR RGB TRANSPARENCY OUTLINE TEXTURE_ORIGIN TEXTURE_MAP TEXTURE_WIDTH TEXTURE_HEIGHT"
# Each group's parameters that are modelled, or that only concern numerics, output or what the model learns.
_UNDERSTOOD = {
    "MESH": "IJK XB MULT_ID MPI_PROCESS N_THREADS BNDF_MESH CHECK_MESH_ALIGNMENT",
    "TIME": "T_BEGIN T_END DT DT_END_FILL DT_END_MINIMUM LIMITING_DT_RATIO LOCK_TIME_STEP RESTRICT_TIME_STEP "
    "WALL_INCREMENT",
    "MISC": "TMPA TAU_DEFAULT THICKEN_OBSTRUCTIONS BNDF_DEFAULT RESTART RESTART_CHID OVERWRITE VERBOSE RND_SEED NOISE "
    "NOISE_VELOCITY HUMIDITY SIMULATION_MODE CFL_MAX CFL_MIN CFL_VELOCITY_NORM CHECK_VN CHECK_HT CHECK_FO VN_MAX "
    "VN_MIN FLUX_LIMITER PARTICLE_CFL MPI_TIMEOUT IBLANK_SMV MAX_RAMPS MAX_LEAK_PATHS NORTH_BEARING ORIGIN_LAT "
    "ORIGIN_LON TERRAIN_IMAGE MAXIMUM_VISIBILITY VISIBILITY_FACTOR SMOKE_ALBEDO ALIGNMENT_TOLERANCE PROFILING "
    "MINIMUM_ZONE_VOLUME NO_PRESSURE_ZONES NEIGHBOR_SEPARATION_DISTANCE",
    "RADI": "NUMBER_RADIATION_ANGLES TIME_STEP_INCREMENT ANGLE_INCREMENT RADIATION_ITERATIONS "
    "INITIAL_RADIATION_ITERATIONS PATH_LENGTH",
    "COMB": "CHECK_REALIZABILITY COMPUTE_ADIABATIC_FLAME_TEMPERATURE CVODE_ORDER DO_CHEM_LOAD_BALANCE FUEL_ID_FOR_AFT "
    "MAX_CHEMISTRY_SUBSTEPS N_FIXED_CHEMISTRY_SUBSTEPS ODE_MIN_ATOL ODE_REL_ERROR ODE_SOLVER ZZ_MIN_GLOBAL",
    "WIND": "SPEED DIRECTION U0 V0 RAMP_SPEED_T RAMP_SPEED_Z RAMP_DIRECTION_T RAMP_DIRECTION_Z SIGMA_THETA TAU_THETA "
    "Z_0 Z_REF GROUND_LEVEL U_STAR THETA_STAR TMP_REF",
    "OBST": "XB MULT_ID SURF_ID SURF_IDS SURF_ID6 THICKEN PERMIT_HOLE REMOVABLE BNDF_OBST BNDF_FACE",
    "HOLE": "XB MULT_ID",
    "VENT": "XB MB DB PBX PBY PBZ MULT_ID SURF_ID IOR AREA_ADJUST",
    "RAMP": "T X Z F NUMBER_INTERPOLATION_POINTS",
    "INIT": "XB XYZ DB MULT_ID SHAPE RADIUS INNER_RADIUS HEIGHT HRRPUV RAMP_Q RADIATIVE_FRACTION PART_ID N_PARTICLES "
    "N_PARTICLES_PER_CELL CELL_CENTERED UNIFORM PARTICLE_WEIGHT_FACTOR MASS_PER_VOLUME DRY",
    "PART": "SURF_ID STATIC AGE MASSLESS DRAG_COEFFICIENT DRAG_LAW SHAPE_FACTOR QUANTITIES QUANTITIES_SPEC_ID "
    "SAMPLING_FACTOR PROP_ID",
    "SURF": "DEFAULT MATL_ID MATL_MASS_FRACTION THICKNESS BACKING EMISSIVITY EMISSIVITY_BACK TMP_FRONT RAMP_T TAU_T "
    "MASS_PER_VOLUME MOISTURE_CONTENT MOISTURE_FRACTION SURFACE_VOLUME_RATIO DRAG_COEFFICIENT SHAPE_FACTOR GEOMETRY "
    "RADIUS LENGTH WIDTH HRRPUA MLRPUA MASS_FLUX SPEC_ID RAMP_Q TAU_Q RAMP_MF TAU_MF IGNITION_TEMPERATURE "
    "BURN_DURATION REFERENCE_HEAT_FLUX REFERENCE_THICKNESS REFERENCE_HEAT_FLUX_TIME_INTERVAL INERT_Q_REF "
    "MINIMUM_SCALING_HEAT_FLUX MAXIMUM_SCALING_HEAT_FLUX TIME_STEP_FACTOR CELL_SIZE CELL_SIZE_FACTOR STRETCH_FACTOR "
    "N_LAYER_CELLS_MAX MINIMUM_LAYER_THICKNESS MINIMUM_LAYER_MASS_FRACTION REMESH_RATIO DELTA_TMP_MAX",
}
_FORCING = ("VEL", "VOLUME_FLOW", "SPREAD_RATE", "DEVC_ID", "CTRL_ID", "FORCE_VECTOR", "EXTERNAL_FLUX", "HVAC")
_ON_BY_DEFAULT = ("RADIATION", "STRATIFICATION", "SUPPRESSION", "OVERLAY", "ALLOW_VENT", "POROUS_FLOOR")
_SWITCH_VALUES = {"T": True, ".T.": True, "TRUE": True, ".TRUE.": True}
_SWITCH_VALUES |= {"F": False, ".F.": False, "FALSE": False, ".FALSE.": False}


def find_unmodelled(deck: Deck) -> dict[str, str]:
    """By the name under which each can be ignored: what it is, and where it first occurs."""
    found: dict[str, str] = {}
    for name, record, what in (*_unknown_parameters(deck), *_special_cases(deck)):
        found.setdefault(name, f"{name} ({what}; {record.place.removeprefix(f'{deck.path.parent}/')})")
    return found


def find_unrepresented_forcing(deck: Deck) -> dict[str, str]:
    """The part of `find_unmodelled` that puts in heat, fuel or wind which the scenario lacks."""
    return {name: description for name, description in find_unmodelled(deck).items() if name in _FORCING}


def _used(deck: Deck, group: str) -> list[InputRecord]:
    """Libraries of surfaces and particles often hold many that a case never uses."""
    if group == "PART":
        names = {user.text("PART_ID") for kind in ("INIT", "SURF", "PROP") for user in deck[kind]}
    elif group == "SURF":
        users = [*deck["OBST"], *deck["VENT"], *_used(deck, "PART")]
        names = {name for user in users for key in ("SURF_ID", "SURF_IDS", "SURF_ID6") for name in user.texts(key)}
    else:
        return deck[group]
    return [record for record in deck[group] if record.text("ID") in names or record.flag("DEFAULT")]


def _unknown_parameters(deck: Deck) -> Iterator[tuple[str, InputRecord, str]]:
    for group, what in _GROUPS.items():
        for record in deck[group][:1]:
            yield group, record, what
    for group, names in _UNDERSTOOD.items():
        understood = {*names.split(), *_EVERYWHERE.split()}
        for record in _used(deck, group):
            for name in sorted(record.values.keys() - understood):
                if name in record and _SWITCH_VALUES.get(record.text(name).upper()) != (name in _ON_BY_DEFAULT):
                    yield name, record, f"on {record.label}"


def _special_cases(deck: Deck) -> Iterator[tuple[str, InputRecord, str]]:
    """Parameters that are understood, with values that are not."""
    for record in deck["VENT"]:
        if (kind := record.text("SURF_ID").split(" FLOW")[0]) in ("MIRROR", "PERIODIC", "HVAC"):
            yield kind, record, "a kind of boundary"
    for record in deck["REAC"]:
        if "HEAT_OF_COMBUSTION" not in record:
            assumed = f"taken as {ASSUMED_HEAT_OF_COMBUSTION:,.0f} kJ/kg"
            yield "FUEL", record, f"an unknown fuel, '{record.text('FUEL')}', without HEAT_OF_COMBUSTION: {assumed}"
    for record in deck["MATL"]:
        for name in ("HEAT_OF_COMBUSTION", "ABSORPTION_COEFFICIENT", "BOILING_TEMPERATURE", "PART_ID"):
            if name in record:
                yield name, record, f"on {record.label}"
    for record in deck["INIT"]:
        if record.text("SHAPE", "BLOCK") not in ("BLOCK", *ROUND_SHAPES):
            yield "SHAPE", record, f"'{record.text('SHAPE')}' on {record.label}"
    for record in _used(deck, "PART"):
        if "SURF_ID" in record and not record.flag("STATIC"):
            yield "STATIC", record, f"{record.label} moves, and is taken to stay where it starts"
    for record in _used(deck, "SURF"):
        yield from _surface_cases(deck, record)


def _surface_cases(deck: Deck, record: InputRecord) -> Iterator[tuple[str, InputRecord, str]]:
    if any(name in record for name in ("HRRPUA", "MLRPUA", "MASS_FLUX")):
        fuels, species = read_fuels(deck), record.texts("SPEC_ID")
        if not fuels or len(species) > 1 or set(species) - fuels.keys():
            yield "FUEL", record, f"{record.label} does not release exactly one fuel that a &REAC burns"
    if len(record.subscripts("REFERENCE_HEAT_FLUX")) > 1:
        yield "REFERENCE_HEAT_FLUX", record, f"{record.label} has several test curves, of which the first is used"
    if has_unknown_reference_flux(record):
        yield "INERT_Q_REF", record, f"off on {record.label}, so FDS adds a flame's flux that the input does not give"
    on_particles = any(particles.text("SURF_ID") == record.text("ID") for particles in deck["PART"])
    if "RAMP_T" in record and not on_particles:
        yield "RAMP_T", record, f"{record.label} is a wall whose temperature follows a ramp"
