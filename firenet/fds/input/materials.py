"""&SURF and &MATL records as physical properties."""

from collections import Counter
from typing import Any, NamedTuple

from firenet.fds.input.burning import burning_law, fuel_load, prescribed_release
from firenet.fds.input.deck import Deck
from firenet.fds.input.fuels import read_fuels
from firenet.fds.input.ramps import named_ramp
from firenet.fds.input.record import FIRST, InputRecord
from firenet.scene.surfaces import Surface

DIMENSIONS = {"CARTESIAN": 1, "CYLINDRICAL": 2, "SPHERICAL": 3}
"""A body's surface over its volume is this over its radius or half thickness."""
_DEFAULT_EMISSIVITY = 0.9
_LONGEST_RESIDUE_CHAIN = 4
_NEVER_NEGATIVE = ("emissivity", "conductivity", "specific_heat", "surface_volume_ratio")


class Layer(NamedTuple):
    number: int
    materials: list[tuple[InputRecord, float]]
    """Each with its share of the dry mass."""
    density: float  # kg/m³, dry; the bulk density of a fuel bed
    is_bed: bool


def read_layers(deck: Deck, surface: InputRecord) -> list[Layer]:
    """Front first."""
    layers = []
    subscripts = surface.subscripts("MATL_ID")
    for number in sorted({layer for layer, _ in subscripts}):
        parts = [
            (deck.find("MATL", surface.text("MATL_ID", at=at), surface), share)
            for at in subscripts
            if at[0] == number and (share := surface.number("MATL_MASS_FRACTION", float(at[1] == 1), at)) > 0
        ]
        if not parts:
            raise surface.error(f"has no mass in layer {number}. Give its MATL_MASS_FRACTION.")
        total = sum(share for _, share in parts)
        materials = [(material, share / total) for material, share in parts]
        bulk = surface.number("MASS_PER_VOLUME", 0.0, (number, 1))
        solid = 1 / sum(share / material.positive("DENSITY") for material, share in materials)
        layers.append(Layer(number, materials, bulk if bulk > 0 else solid, bulk > 0))
    return layers


def moisture(surface: InputRecord, layer: int = 1) -> float:
    """In kg of water per kg of dry fuel. MOISTURE_FRACTION is the older name."""
    name = "MOISTURE_FRACTION" if "MOISTURE_FRACTION" in surface else "MOISTURE_CONTENT"
    return max(surface.number(name, 0.0, (layer, 1)), 0.0)


def thickness(surface: InputRecord, layer: int = 1) -> float:
    """In m: THICKNESS, or else what SURFACE_VOLUME_RATIO gives, or else RADIUS. Zero without any."""
    if (given := surface.number("THICKNESS", -1.0, (layer, 1))) >= 0:
        return given
    if (ratio := surface.number("SURFACE_VOLUME_RATIO", 0.0, (layer, 1))) > 0:
        return DIMENSIONS.get(surface.text("GEOMETRY"), 1) / ratio
    return max(surface.number("RADIUS", 0.0), 0.0) if layer == 1 else 0.0


def read_surface(deck: Deck, record: InputRecord, ambient_c: float) -> Surface:
    layers = read_layers(deck, record)
    properties: dict[str, Any] = {"name": record.text("ID")}
    if layers:
        properties |= _front_layer(deck, record, layers[0], ambient_c) | _pyrolysis(deck, record, layers)
    elif not record.flag("ADIABATIC"):
        properties["fixed_temperature_c"] = record.number("TMP_FRONT", ambient_c)
    if "EMISSIVITY" in record:
        properties["emissivity"] = record.number("EMISSIVITY")
    if record.flag("ADIABATIC") or any(layer.is_bed for layer in layers):
        properties["emissivity"] = 1.0
    if release := prescribed_release(deck, record):
        law = burning_law(record, release)
        properties |= {
            "burning": law,
            "fuel_load": fuel_load(law, deck.end_s - deck.start_s),
            "vapour": release.vapour,
            "heat_of_combustion": release.heat_of_combustion,
        }
    if negative := [name for name, value in properties.items() if name in _NEVER_NEGATIVE and value < 0]:
        raise record.error(f"has a negative {negative[0].replace('_', ' ')}. Mend it, there or on its &MATL.")
    return Surface(**properties)


def _front_layer(deck: Deck, surface: InputRecord, layer: Layer, ambient_c: float) -> dict[str, float]:
    def mean(name: str, default: float) -> float:
        return sum(
            share * float(named_ramp(deck, material, f"{name}_RAMP", material.number(name, default))(ambient_c))
            for material, share in layer.materials
        )

    return {
        "emissivity": mean("EMISSIVITY", _DEFAULT_EMISSIVITY),
        "thickness": thickness(surface),
        "density": layer.density,
        "conductivity": mean("CONDUCTIVITY", 0.0),
        "specific_heat": mean("SPECIFIC_HEAT", 0.0),
        "moisture": moisture(surface),
        "surface_volume_ratio": surface.number("SURFACE_VOLUME_RATIO", 0.0, FIRST) * layer.is_bed,
    }


def _pyrolysis(deck: Deck, surface: InputRecord, layers: list[Layer]) -> dict[str, Any]:
    """The fuel that the layers can give off, named for the vapour that is most of it."""
    fuels = read_fuels(deck)
    masses: Counter[str] = Counter()
    for layer in layers:
        load = layer.density * thickness(surface, layer.number)
        for material, share in layer.materials:
            masses.update(_gas_yields(deck, material, load * share, _LONGEST_RESIDUE_CHAIN))
    released = {species: mass for species, mass in masses.items() if species in fuels and mass > 0}
    if not released:
        return {}
    total = sum(released.values())
    return {
        "fuel_load": total,
        "vapour": max(released, key=released.__getitem__),
        "heat_of_combustion": sum(mass / total * fuels[species] for species, mass in released.items()),
    }


def _gas_yields(deck: Deck, material: InputRecord, mass: float, depth: int) -> Counter[str]:
    """The gases that `mass` of a material and its residues turn into. Competing reactions take equal shares."""
    gases: Counter[str] = Counter()
    mass /= max(material.integer("N_REACTIONS", 1), 1)
    for at in material.subscripts("SPEC_ID"):
        gases.update({material.text("SPEC_ID", at=at): mass * material.number("NU_SPEC", 0.0, at)})
    for at in material.subscripts("MATL_ID")[:_LONGEST_RESIDUE_CHAIN] if depth else ():
        residue = deck.find("MATL", material.text("MATL_ID", at=at), material)
        gases.update(_gas_yields(deck, residue, mass * material.number("NU_MATL", 0.0, at), depth - 1))
    return gases
