"""The parameters that the network cannot see, for each kind of thing in an input.

Keys say what a parameter does and never hold an ID, and defaults are left out, so that equal physics compares equal.
"""

from collections.abc import Iterable, Iterator

from firenet.fds.input.burning import prescribed_release
from firenet.fds.input.deck import Deck
from firenet.fds.input.fuels import CHEMICALS, Chemical, fuel_name, is_simple_chemistry, read_atoms, read_fuels
from firenet.fds.input.inlet import read_inlet
from firenet.fds.input.materials import DIMENSIONS, Layer, moisture, read_layers, thickness
from firenet.fds.input.parameters import FIXED, changed_elements
from firenet.fds.input.particles import Placement
from firenet.fds.input.ramps import named_ramp
from firenet.fds.input.record import FIRST, InputRecord, Subscript
from firenet.fds.input.usage import used_records
from firenet.fds.input.wind import is_driven

Settings = dict[str, str]
"""Canonical values, by keys such as `layer 1, residue: DENSITY on &MATL`."""

STEADY_WIND_DEG = 2.0
"""A wind whose SIGMA_THETA is no larger counts as steady."""
IGNITOR_BAND_C = 100
"""The network sees an ignitor's area times its temperature rise, and radiation depends on the temperature itself."""

_SOLVER_GROUPS = ("TIME", "MISC", "DUMP", "RADI", "COMB", "PRES", "CLIP")
_SET_BY_MODE = ("CFL_MAX", "CFL_MIN", "CFL_VELOCITY_NORM", "VN_MAX", "VN_MIN", "FLUX_LIMITER")
_AIR_AND_PRODUCTS = {"AIR", "OXYGEN", "NITROGEN", "WATER VAPOR", "CARBON DIOXIDE", "CARBON MONOXIDE", "SOOT"}
_AIR_AND_PRODUCTS |= {"HYDROGEN CYANIDE", "HYDROGEN", "PRODUCTS"}
_FUEL_DEFAULTS = ("RADIATIVE_FRACTION", "CRITICAL_FLAME_TEMPERATURE", "LOWER_OXYGEN_LIMIT")
_OF_A_REACTION = {"A", "E", "N_S", "N_T", "N_O2", "HEAT_OF_REACTION", "GAS_DIFFUSION_DEPTH", "MAX_REACTION_RATE"}
_OF_A_REACTION |= {"REFERENCE_TEMPERATURE", "REFERENCE_RATE", "HEATING_RATE", "PYROLYSIS_RANGE"}
_PRODUCTS = {"SPEC_ID", "NU_SPEC", "MATL_ID", "NU_MATL", "N_REACTIONS"}
_BURNING_LAW = {"HRRPUA", "MLRPUA", "MASS_FLUX", "RAMP_Q", "TAU_Q", "RAMP_MF", "TAU_MF", "IGNITION_TEMPERATURE"}
_BURNING_LAW |= {"BURN_DURATION", "REFERENCE_HEAT_FLUX", "REFERENCE_THICKNESS", "REFERENCE_HEAT_FLUX_TIME_INTERVAL"}
_BURNING_LAW |= {"INERT_Q_REF", "MINIMUM_SCALING_HEAT_FLUX", "MAXIMUM_SCALING_HEAT_FLUX"}
_MOST_REACTIONS, _LONGEST_RESIDUE_CHAIN = 10, 6


def air_settings(deck: Deck) -> Settings:
    """What holds everywhere: the air, the solver, and chemistry that is more than one fuel's own reaction."""
    found: Settings = {}
    for group in _SOLVER_GROUPS:
        found |= _given(deck, deck.settings(group), FIXED[group])
    if "SIMULATION_MODE on &MISC" in found:  # another mode has other defaults
        misc = deck.settings("MISC")
        found |= {f"{name} on &MISC": misc.canonical(name) for name in _SET_BY_MODE if name in misc}
    for species in deck["SPEC"]:
        is_ambient = species.flag("BACKGROUND") or species.number("MASS_FRACTION_0", 0.0) > 0
        if is_ambient or species.text("ID") in _AIR_AND_PRODUCTS:
            found |= _within(_species_label(deck, species.text("ID")), _given(deck, species, FIXED["SPEC"]))
    steps = [_reaction(deck, reaction) for reaction in deck["REAC"] if not is_simple_chemistry(reaction)]
    ramps = (record for record in used_records(deck) if record.group == "RAMP")
    tables = sorted({value for point in ramps for value in _given(deck, point, FIXED["RAMP"]).values()})
    return (
        found
        | _each("reaction", steps)
        | ({"NUMBER_INTERPOLATION_POINTS on &RAMP": " ".join(tables)} if tables else {})
    )


def wind_settings(deck: Deck) -> Settings | None:
    """How the wind is driven, and how the air is layered. None for still, even air."""
    record = deck.settings("WIND")
    starts_moving = any(record.number(name, 0.0) for name in ("U0", "V0"))
    found = _given(deck, record, ("L", "Z_0", "THETA_STAR")) if record.number("L", 0.0) else {}
    if record.number("SIGMA_THETA", 0.0) > STEADY_WIND_DEG:
        found |= _given(deck, record, ("SIGMA_THETA", "TAU_THETA"))
    if inlet := read_inlet(deck):
        for name in sorted(inlet.surfaces):
            found |= _within("inlet", _given(deck, deck.named("SURF")[name], FIXED["SURF"] | {"EMISSIVITY"}))
        return found | {"the drive": "an inlet vent (VEL)" + starts_moving * " after U0 and V0"}
    if is_driven(record):
        return found | {"the drive": "SPEED on &WIND"}
    return (found | {"the drive": "none after U0 and V0"}) if starts_moving else found or None


def heat_settings(deck: Deck, record: InputRecord) -> Settings:
    return _given(deck, record, FIXED["INIT"])


def wall_settings(deck: Deck, surface: InputRecord, ambient_c: float) -> Settings:
    """The network sees the front layer's bulk properties, the fuel load and the burning law."""
    layers = read_layers(deck, surface)
    names = FIXED["SURF"] | {"GEOMETRY", "LENGTH", "WIDTH"}
    if not layers:
        names -= {"BACKING", "EMISSIVITY_BACK"}
    if not any(layer.is_bed for layer in layers):
        names -= {"DRAG_COEFFICIENT", "SHAPE_FACTOR"}
    found = _given(deck, surface, names) | _layers(deck, surface, layers, seen_front=True) | _release(deck, surface)
    if "TMP_FRONT" in surface and (layers or surface.number("TMP_FRONT") != ambient_c):
        rise_s = surface.number("TAU_T", deck.settings("MISC").number("TAU_DEFAULT", 1.0))
        found |= _numbers("SURF", TMP_FRONT=surface.number("TMP_FRONT"), TAU_T=rise_s)
    return found


def particle_settings(deck: Deck, placement: Placement) -> Settings:
    """The network sees a source's strength and the dry mass of vegetation, and nothing else of a particle."""
    _, particle_class, surface = placement
    names = FIXED["SURF"] - {"BACKING", "EMISSIVITY_BACK", "DRAG_COEFFICIENT", "SHAPE_FACTOR"} | {"EMISSIVITY"}
    found = _given(deck, particle_class, FIXED["PART"]) | _release(deck, surface)
    if placement.is_vegetation:
        names |= {"GEOMETRY", "ADIABATIC"} | _BURNING_LAW
        found |= _given(deck, particle_class, ["AGE"])
    found |= _given(deck, surface, names | {"ADIABATIC"})
    if found.get("EMISSIVITY on &SURF") == "0.9" and "MATL_ID" not in surface:
        del found["EMISSIVITY on &SURF"]
    found |= _layers(deck, surface, read_layers(deck, surface), seen_front=False)
    if placement.is_ignitor:
        band = round(surface.number("TMP_FRONT") / IGNITOR_BAND_C) * IGNITOR_BAND_C
        found["TMP_FRONT on &SURF"] = f"{band} ± {IGNITOR_BAND_C // 2}"
    return found


def _given(deck: Deck, record: InputRecord, names: Iterable[str]) -> Settings:
    return {
        f"{name}{_subscript(at)} on &{record.group}": _value(deck, record, name, at)
        for name in sorted(record.values.keys() & names)
        for at in changed_elements(record, name)
    }


def _subscript(at: Subscript) -> str:
    return "" if at == FIRST else f"({at[0]})" if at[1] == 1 else f"({at[0]},{at[1]})"


def _value(deck: Deck, record: InputRecord, name: str, at: Subscript) -> str:
    """What an ID stands for takes its place."""
    if "RAMP" in name:
        ramp = named_ramp(deck, record, name, at=at)
        return "the ramp " + " ".join(f"({x:.7g}, {y:.7g})" for x, y in zip(ramp.x, ramp.y, strict=True))
    if name.startswith("SPEC_ID") or name == "THIRD_EFF_ID":
        return _species_label(deck, record.text(name, at=at))
    return record.canonical(name, at)


def _numbers(group: str, **values: float) -> Settings:
    return {f"{name} on &{group}": f"{value:.7g}" for name, value in values.items()}


def _within(part: str, settings: Settings) -> Settings:
    return {f"{part}{', ' if ': ' in key else ': '}{key}": value for key, value in settings.items()}


def _each(word: str, parts: Iterable[Settings]) -> Settings:
    """Parts whose order in the input means nothing, in an order of their own."""
    found: Settings = {}
    for number, part in enumerate(sorted(parts, key=lambda settings: sorted(settings.items())), 1):
        found |= _within(word if number == 1 else f"{word} {number}", part)
    return found


def _layers(deck: Deck, surface: InputRecord, layers: list[Layer], seen_front: bool) -> Settings:
    found: Settings = {}
    for layer in layers:
        at, is_seen = (layer.number, 1), seen_front and layer.number == 1
        own: Settings = {}
        if not is_seen:
            depth = thickness(surface, layer.number)
            own |= _numbers("SURF", MOISTURE_CONTENT=moisture(surface, layer.number))
            if seen_front:
                own |= _numbers("SURF", THICKNESS=depth)
            elif depth:
                own |= _numbers("SURF", SURFACE_VOLUME_RATIO=DIMENSIONS.get(surface.text("GEOMETRY"), 1) / depth)
            if layer.is_bed:
                ratio = surface.number("SURFACE_VOLUME_RATIO", 0.0, at)
                own |= _numbers("SURF", MASS_PER_VOLUME=layer.density, SURFACE_VOLUME_RATIO=ratio)
        if moisture(surface, layer.number) and (water := deck.named("MATL").get("MOISTURE")):
            own |= _within("moisture", _material(deck, water))
        if len(layer.materials) > 1:
            parts = (
                _material(deck, part) | _numbers("SURF", MATL_MASS_FRACTION=share) for part, share in layer.materials
            )
            own |= _each("component", parts)
        else:
            seen = {"CONDUCTIVITY", "SPECIFIC_HEAT", "EMISSIVITY", *["DENSITY"] * (not layer.is_bed)}
            own |= _material(deck, layer.materials[0][0], seen if is_seen else set())
        found |= _within(f"layer {layer.number}", own)
    if not seen_front:  # a face's heat of combustion is an input of the network, and a particle's is not
        return found
    return _without_heat(found) if len({v for k, v in found.items() if "HEAT_OF_COMBUSTION" in k}) < 2 else found


def _without_heat(settings: Settings) -> Settings:
    return {key: value for key, value in settings.items() if "HEAT_OF_COMBUSTION" not in key}


def _material(deck: Deck, material: InputRecord, seen: Iterable[str] = (), depth: int = 0) -> Settings:
    """With its reactions, the gases that they give off and how those burn, and the residues that they leave."""
    ramped = {name for name in ("CONDUCTIVITY", "SPECIFIC_HEAT") if f"{name}_RAMP" in material}
    found = _given(deck, material, FIXED["MATL"] - _OF_A_REACTION - _PRODUCTS - ramped - set(seen))
    count = min(max(material.integer("N_REACTIONS", 1), 1), _MOST_REACTIONS)
    reactions = [dict(_pyrolysis(deck, material, number, depth)) for number in range(1, count + 1)]
    return found | (reactions[0] if count == 1 else _each("reaction", reactions))


def _pyrolysis(deck: Deck, material: InputRecord, number: int, depth: int) -> Iterator[tuple[str, str]]:
    for name in sorted(_OF_A_REACTION):
        if (number, 1) in changed_elements(material, name):
            yield f"{name} on &MATL", material.canonical(name, (number, 1))
    gases, residues = [], []
    for at in material.subscripts("SPEC_ID"):
        if at[1] == number and (share := material.number("NU_SPEC", 0.0, at)):
            gases.append(_species(deck, material.text("SPEC_ID", at=at)) | _numbers("MATL", NU_SPEC=share))
    for at in material.subscripts("MATL_ID") if depth < _LONGEST_RESIDUE_CHAIN else ():
        if at[1] == number and (share := material.number("NU_MATL", 0.0, at)):
            residue = deck.find("MATL", material.text("MATL_ID", at=at), material)
            residues.append(_material(deck, residue, depth=depth + 1) | _numbers("MATL", NU_MATL=share))
    yield from (_each("gas", gases) | _each("residue", residues)).items()


def _release(deck: Deck, surface: InputRecord) -> Settings:
    release = prescribed_release(deck, surface)
    if release is None:
        return {}
    on_particles = any(particles.text("SURF_ID") == surface.text("ID") for particles in deck["PART"])
    fuel = _species(deck, release.vapour)
    return _within("gas", fuel if on_particles else _without_heat(fuel))


def _species_label(deck: Deck, name: str) -> str:
    """FDS's own species go by their names, which bring their properties. Others go by their formulas."""
    formula = "".join(f"{element}{count:.7g}" for element, count in sorted(read_atoms(deck, name).items()))
    if name in CHEMICALS:
        is_redefined = any(set("CHON") & r.values.keys() or "FORMULA" in r for r in _records_of(deck, name))
        return f"{name} as {formula}" if is_redefined else name
    record = deck.named("SPEC").get(name)
    return formula or ("a gas of the input's own" if record and {"MW", "SPEC_ID"} & record.values.keys() else name)


def _records_of(deck: Deck, species: str) -> list[InputRecord]:
    reactions = [reaction for reaction in deck["REAC"] if fuel_name(reaction) == species]
    return reactions + [record for record in deck["SPEC"] if record.text("ID") == species]


def _species(deck: Deck, name: str) -> Settings:
    found = {"the species (FUEL or FORMULA)": _species_label(deck, name)}
    for record in _records_of(deck, name):
        if record.group == "SPEC":
            found |= _given(deck, record, FIXED["SPEC"])
        elif is_simple_chemistry(record):
            found |= _reaction(deck, record)
    return found


def _reaction(deck: Deck, reaction: InputRecord) -> Settings:
    name = fuel_name(reaction)
    found = {"the species (FUEL or FORMULA)": _species_label(deck, name)} | _given(deck, reaction, FIXED["REAC"])
    chemical = CHEMICALS.get(name, Chemical())
    by_fuel = {key: reaction.number(key, getattr(chemical, key.lower())) for key in _FUEL_DEFAULTS}
    return found | _numbers("REAC", HEAT_OF_COMBUSTION=read_fuels(deck)[name], **by_fuel)
