"""What an input file asks of FDS that FireNet neither models nor holds fixed.

Parameters are listed by what is understood, so that one which a later FDS adds is reported instead of passed over.
"""

from collections.abc import Iterator
from typing import NamedTuple

from firenet.fds.input.bulk_density import voxel_file
from firenet.fds.input.burning import ends_at_unknown_point, has_unknown_reference_flux, is_burner, prescribed_release
from firenet.fds.input.deck import Deck
from firenet.fds.input.fuels import ASSUMED_HEAT_OF_COMBUSTION, fuel_name, heat_of_combustion, read_fuels
from firenet.fds.input.inlet import moves_air, read_inlet
from firenet.fds.input.parameters import FIXED, NO_EFFECT, READ, changed_elements
from firenet.fds.input.particles import placements
from firenet.fds.input.record import InputRecord
from firenet.fds.input.regions import SHAPES, shape_of
from firenet.fds.input.sources import insertion_time
from firenet.fds.input.timers import active_spans, is_switched
from firenet.fds.input.usage import releases_tracers, surface_names, used_records
from firenet.fds.input.wind import dies_away

LEVEL_SET = "LEVEL_SET_MODE"

# fmt: off
_HEATING = frozenset({
    LEVEL_SET, "NET_HEAT_FLUX", "CONVECTIVE_HEAT_FLUX", "EXTERNAL_FLUX", "INTERNAL_HEAT_SOURCE", "TMP_GAS_FRONT",
    "RAMP_T", "TEMPERATURE", "TMP_EXTERIOR", "MASS_FRACTION", "VOLUME_FRACTION", "INIT_IDS", "SPARK",
})
_FORCING = _HEATING | {
    "MASS_FLUX_TOTAL", "MASS_FLUX_VAR", "VEL_BULK", "VEL_GRAD", "RAMP_V_X", "RAMP_V_Y", "AREA_MULTIPLIER", "PART_ID",
    "HVAC", "CSVF", "UVW_FILE", "TIME_SHRINK_FACTOR",
    *(f"RAMP_{component}{axis}" for component in "UVW" for axis in "XYZ"),
}
# fmt: on
_FORCING_GROUPS = ("WIND", "INIT", "VENT", "RAMP")
_RELEASE_OF_TRACERS = {"PART_ID", "DT_INSERT", "NPPC", "UVW", "VEL_PART", "RAMP_PART", "TAU_PART"}
_GROUPS = {
    "GEOM": "unstructured geometry",
    "HVAC": "ducts and fans",
    "ZONE": "pressure zones",
    "CSVF": "initial fields from files",
    "BACK": "another background gas",
}


class _Finding(NamedTuple):
    name: str
    record: InputRecord
    what: str
    is_forcing: bool = False


def find_unmodelled(deck: Deck) -> dict[str, str]:
    """By the name under which each can be ignored: what it is, and where it first occurs."""
    return _described(deck, list(_findings(deck)))


def find_unrepresented_forcing(deck: Deck) -> dict[str, str]:
    """The part of `find_unmodelled` that puts in heat, fuel or wind which the scenario lacks."""
    return _described(deck, [found for found in _findings(deck) if found.is_forcing or found.name in _FORCING])


def find_unrepresented_fire(deck: Deck) -> dict[str, str]:
    """The part of `find_unmodelled` that can start a fire."""
    return _described(deck, [found for found in _findings(deck) if found.name in _HEATING])


def _described(deck: Deck, findings: list[_Finding]) -> dict[str, str]:
    found: dict[str, str] = {}
    for name, record, what, _ in findings:
        found.setdefault(name, f"{name} ({what}; {record.place.removeprefix(f'{deck.path.parent}/')})")
    return found


def _findings(deck: Deck) -> Iterator[_Finding]:
    if (misc := deck.settings("MISC")).number(LEVEL_SET, 0.0) > 0:
        yield _Finding(LEVEL_SET, misc, "a fire front given as a level set")
    if misc.flag("RESTART") and misc.text("RESTART_CHID") not in ("", deck.settings("HEAD").text("CHID")):
        yield _Finding("RESTART_CHID", misc, "the run starts from the end of another", is_forcing=True)
    for group, what in _GROUPS.items():
        yield from (_Finding(group, record, what) for record in deck[group][:1])
    used = used_records(deck)
    for record in used:
        yield from _unknown_parameters(deck, record)
    surfaces = [record for record in used if record.group == "SURF"]
    for surface in surfaces:
        yield from _surface_cases(deck, surface)
    yield from _wind_cases(deck, surfaces)
    yield from _vent_cases(deck)
    yield from _volume_cases(deck)
    yield from _device_cases(deck)
    for record in deck["REAC"]:
        if heat_of_combustion(deck, record) is None:
            assumed = f"without HEAT_OF_COMBUSTION or a formula: taken as {ASSUMED_HEAT_OF_COMBUSTION:,.0f} kJ/kg"
            yield _Finding("FUEL", record, f"an unknown fuel, '{fuel_name(record)}', {assumed}", is_forcing=True)


def _unknown_parameters(deck: Deck, record: InputRecord) -> Iterator[_Finding]:
    group = record.group
    names = record.values.keys() - NO_EFFECT[group] - READ[group] - FIXED[group]
    if releases_tracers(deck, record):
        names -= _RELEASE_OF_TRACERS
    for name in sorted(names) if group != "GEOM" else ():
        is_level_set = name.startswith("VEG_LSET") and deck.settings("MISC").number(LEVEL_SET, 0.0) > 0
        if changed_elements(record, name) and not is_level_set:
            walls = (deck.named("SURF").get(surface) for surface in surface_names(record))
            on_source = group in _FORCING_GROUPS or any(is_burner(deck, surface) for surface in walls)
            yield _Finding(name, record, f"on {record.label}", on_source)


def _surface_cases(deck: Deck, record: InputRecord) -> Iterator[_Finding]:
    if any(
        record.number(name, 0.0, at) for name in ("HRRPUA", "MLRPUA", "MASS_FLUX") for at in record.subscripts(name)
    ):
        fuels, species = read_fuels(deck), record.texts("SPEC_ID")
        if not fuels or len(species) > 1 or set(species) - fuels.keys():
            what = f"{record.label} does not release exactly one fuel that a &REAC burns"
            yield _Finding("FUEL", record, what, is_forcing=True)
    if len(record.subscripts("REFERENCE_HEAT_FLUX")) > 1:
        what = f"{record.label} has several test curves, of which the first is used"
        yield _Finding("REFERENCE_HEAT_FLUX", record, what)
    if has_unknown_reference_flux(record):
        what = f"off on {record.label}, so FDS adds a flame's flux that the input does not give"
        yield _Finding("INERT_Q_REF", record, what)
    if ends_at_unknown_point(deck, record):
        what = f"it stops {record.label} after a real time, while its curve runs faster or slower with the flux"
        yield _Finding("BURN_DURATION", record, what)
    on_particles = any(particles.text("SURF_ID") == record.text("ID") for particles in deck["PART"])
    if "RAMP_T" in record and not on_particles:
        yield _Finding("RAMP_T", record, f"{record.label} is a wall whose temperature follows a ramp")
    is_source = is_burner(deck, record) or (on_particles and "TMP_FRONT" in record)
    if record.number("SPREAD_RATE", 0.0) > 0 and not is_source:
        yield _Finding("SPREAD_RATE", record, f"on {record.label}, which is not a burner", is_forcing=True)


def _wind_cases(deck: Deck, surfaces: list[InputRecord]) -> Iterator[_Finding]:
    inlet = read_inlet(deck)
    for surface in surfaces:
        if moves_air(surface) and not (inlet and surface.text("ID") in inlet.surfaces):
            name = next(name for name in ("VEL", "VOLUME_FLOW", "VEL_T") if name in surface)
            what = f"{surface.label} moves air, but is not the one wind, blown in evenly through a whole upright side"
            yield _Finding(name, surface, what, is_forcing=True)
    if dies_away(deck):
        wind = deck.settings("WIND")
        what = "it only sets the first field, and that wind dies away during the run: give SPEED for one that lasts"
        yield _Finding("U0" if wind.number("U0", 0.0) else "V0", wind, what, is_forcing=True)


def _switch_name(record: InputRecord) -> str:
    return "DEVC_ID" if "DEVC_ID" in record else "CTRL_ID"


def _vent_cases(deck: Deck) -> Iterator[_Finding]:
    for record in deck["VENT"]:
        if (kind := record.text("SURF_ID").split(" FLOW")[0]) in ("MIRROR", "PERIODIC", "HVAC"):
            yield _Finding(kind, record, "a kind of boundary")
        surface = deck.named("SURF").get(record.text("SURF_ID"))
        if record.number("SPREAD_RATE", 0.0) > 0 and not is_burner(deck, surface):
            yield _Finding("SPREAD_RATE", record, f"on {record.label}, which is not a burner", is_forcing=True)
        if not is_switched(record):
            continue
        if active_spans(deck, record) is None:
            what = f"{record.label} is switched by something other than a timer"
            yield _Finding(_switch_name(record), record, what, is_forcing=True)
        elif not (is_burner(deck, surface) or (surface and moves_air(surface))):
            what = f"{record.label} is switched, and is neither a burner nor an inlet"
            yield _Finding(_switch_name(record), record, what, is_forcing=True)


def _volume_cases(deck: Deck) -> Iterator[_Finding]:
    for record in deck["INIT"]:
        shape = shape_of(record)
        if record.number("HRRPUV", 0.0) > 0 and shape != "BLOCK":
            what = f"HRRPUV in a '{shape}' on {record.label}, where FDS heats other cells than the shape's: give XB"
            yield _Finding("SHAPE", record, what, is_forcing=True)
        elif shape not in SHAPES or (shape in ("RING", "LINE") and "N_PARTICLES_PER_CELL" in record):
            yield _Finding("SHAPE", record, f"'{shape}' on {record.label}", is_forcing=True)
        if "BULK_DENSITY_FILE" in record and not voxel_file(deck, record).is_file():
            what = f"{voxel_file(deck, record)} is missing, and its vegetation with it"
            yield _Finding("BULK_DENSITY_FILE", record, what, is_forcing=True)
    for placement in placements(deck):
        record, particle_class, surface = placement
        is_source = placement.is_ignitor or is_burner(deck, surface)
        if not particle_class.flag("STATIC"):
            what = f"{particle_class.label} moves, and is taken to stay where it starts"
            yield _Finding("STATIC", particle_class, what, is_source)
        if not (is_source or placement.is_vegetation):
            burns = prescribed_release(deck, surface) is not None
            what = f"{particle_class.label} is neither a source nor of a material, so the scenario has no place for it"
            yield _Finding("PART", record, what, burns)
        if active_spans(deck, record) is None:
            what = f"{record.label} places its particles when something other than a timer says so"
            yield _Finding(_switch_name(record), record, what, is_forcing=True)
        elif (placement.is_vegetation or "SPREAD_RATE" in surface) and insertion_time(deck, record) > deck.start_s:
            what = f"{record.label} places vegetation, or particles with a SPREAD_RATE, after the start"
            yield _Finding(_switch_name(record), record, what, is_forcing=True)


def _device_cases(deck: Deck) -> Iterator[_Finding]:
    """Most devices only measure. Those with these properties act."""
    for device in deck["DEVC"]:
        if not (properties := deck.named("PROP").get(device.text("PROP_ID"))):
            continue
        if "PART_ID" in properties and not releases_tracers(deck, properties):
            yield _Finding("PART_ID", device, f"{device.label} sprays particles")
        if properties.flag("SPARK") or properties.flag("IGNITION_ZONE"):
            yield _Finding("SPARK", device, f"{device.label} lets fuel ignite around it")
