"""What each &REAC burns, and the heat that it gives."""

import re
from collections import Counter
from typing import NamedTuple

from firenet.fds.input.deck import Deck
from firenet.fds.input.record import InputRecord

ASSUMED_HEAT_OF_COMBUSTION = 20_000.0
"""kJ/kg, for a fuel whose heat the input does not determine."""
_HEAT_PER_OXYGEN = 13_100.0  # kJ/kg
_ATOMIC_MASSES = {"C": 12.0107, "H": 1.00794, "O": 15.9994, "N": 14.0067}  # g/mol
_FORMATION = {"CO2": -393.51, "H2O": -241.826, "CO": -110.535, "HCN": 133.082}  # kJ/mol
_ELEMENT = re.compile(r"([A-Z][a-z]?)(\d+\.?\d*|\.\d+)?")


class Chemical(NamedTuple):
    """A fuel that FDS knows by name. The defaults are what it takes for any other."""

    formula: str = ""
    formation: float | None = None  # kJ/mol
    radiative_fraction: float = 0.35
    critical_flame_temperature: float = 1427  # °C
    lower_oxygen_limit: float = 0.135


CHEMICALS = {
    "1-BUTENE": Chemical("C4H8", -0.54, 0.35, 1427, 0.135),
    "ACETONE": Chemical("C3H6O", -217.15, 0.27, 1457, 0.129),
    "ACETYLENE": Chemical("C2H2", 228.2, 0.49, 1267, 0.085),
    "ACROLEIN": Chemical("C2H3CHO", -74.47, 0.35, 1427, 0.135),
    "BENZENE": Chemical("C6H6", 82.88, 0.6, 1537, 0.133),
    "BUTADIENE": Chemical("C4H6", 110, 0.35, 1427, 0.135),
    "BUTANE": Chemical("C4H10", -125.79, 0.31, 1557, 0.134),
    "CARBON MONOXIDE": Chemical("CO", -110.54, 0.35, 1427, 0.135),
    "CYCLOHEXANE": Chemical("C6H12", -123.3, 0.35, 1427, 0.135),
    "DODECANE": Chemical("C12H26", -187.8, 0.4, 1427, 0.135),
    "ETHANE": Chemical("C2H6", -83.85, 0.25, 1357, 0.118),
    "ETHANOL": Chemical("C2H5OH", -234.95, 0.25, 1397, 0.126),
    "ETHYLENE": Chemical("C2H4", 52.5, 0.34, 1337, 0.105),
    "HYDROGEN": Chemical("H2", 0, 0.2, 807, 0.054),
    "ISOBUTANE": Chemical("C4H10", -134.99, 0.35, 1427, 0.135),
    "ISOOCTANE": Chemical("C8H18", -224.01, 0.4, 1427, 0.135),
    "ISOPROPANOL": Chemical("C3H8O", -272.7, 0.29, 1427, 0.128),
    "JET-A": Chemical("C12H23", -249.66, 0.35, 1427, 0.135),
    "JP-10": Chemical("C10H16", -86.86, 0.35, 1427, 0.135),
    "METHANE": Chemical("CH4", -74.6, 0.2, 1507, 0.139),
    "METHANOL": Chemical("CH3OH", -200.94, 0.21, 1257, 0.111),
    "METHYL ETHER": Chemical("CH3OCH3", -184.11, 0.35, 1427, 0.135),
    "N-DECANE": Chemical("C10H22", -249.7, 0.4, 1507, 0.135),
    "N-HEPTANE": Chemical("C7H16", -187.78, 0.4, 1497, 0.134),
    "N-HEXANE": Chemical("C6H14", -166.92, 0.4, 1497, 0.134),
    "N-OCTANE": Chemical("C8H18", -208.75, 0.4, 1507, 0.134),
    "N-PENTANE": Chemical("C5H12", -146.76, 0.4, 1487, 0.134),
    "PENTANOL": Chemical("C5H4OH", 80.12, 0.35, 1427, 0.135),
    "PHENOL": Chemical("C6H5OH", -96.4, 0.35, 1427, 0.135),
    "PROPANE": Chemical("C3H8", -104.68, 0.29, 1447, 0.127),
    "PROPANOL": Chemical("C3H8O", -255.2, 0.29, 1427, 0.135),
    "PROPYLENE": Chemical("C3H6", 20, 0.37, 1427, 0.135),
    "TOLUENE": Chemical("C7H8", 50.17, 0.4, 1427, 0.135),
}


def fuel_name(reaction: InputRecord) -> str:
    return reaction.text("FUEL") or reaction.text("ID", "FUEL")


def read_fuels(deck: Deck) -> dict[str, float]:
    """The heat of combustion, in kJ/kg, of each species that burns."""
    fuels: dict[str, float] = {}
    for reaction in deck["REAC"]:
        fuels.setdefault(fuel_name(reaction), heat_of_combustion(deck, reaction) or ASSUMED_HEAT_OF_COMBUSTION)
    return fuels


def is_simple_chemistry(reaction: InputRecord) -> bool:
    """Whether FDS balances the reaction itself, from the fuel's formula and the yields."""
    return not any(name in reaction for name in ("A", "E", "SPEC_ID_NU", "EQUATION"))


def read_atoms(deck: Deck, species: str) -> dict[str, float]:
    """From the species' &REAC, its &SPEC or its name, in that order. Empty where none gives a formula."""
    records = [record for record in deck["REAC"] if fuel_name(record) == species]
    for record in records + [record for record in deck["SPEC"] if record.text("ID") == species]:
        if counts := {element: count for element in "CHON" if (count := record.number(element, 0.0)) > 0}:
            return counts
        if "FORMULA" in record:
            return _atoms(record.text("FORMULA"))
    return _atoms(CHEMICALS.get(species, Chemical()).formula)


def _atoms(formula: str) -> dict[str, float]:
    counts: Counter[str] = Counter()
    for element, count in _ELEMENT.findall(formula):
        counts.update({element: float(count or 1)})
    return {} if "(" in formula else dict(counts)


def _molar_mass(atoms: dict[str, float]) -> float:
    return sum(_ATOMIC_MASSES[element] * count for element, count in atoms.items())


def heat_of_combustion(deck: Deck, reaction: InputRecord) -> float | None:
    """In kJ/kg, as FDS derives it: given, or from heats of formation, or from the oxygen used. None if unknown."""
    given = reaction.positive("HEAT_OF_COMBUSTION") if "HEAT_OF_COMBUSTION" in reaction else None
    if given and not reaction.flag("IDEAL"):
        return given
    name = fuel_name(reaction)
    atoms = read_atoms(deck, name)
    if not (is_simple_chemistry(reaction) and atoms.keys() & {"C", "H"} and atoms.keys() <= _ATOMIC_MASSES.keys()):
        return given
    grams = _molar_mass(atoms)
    yields = {"C": "SOOT_YIELD", "CO": "CO_YIELD", "HCN": "HCN_YIELD"}
    partial = {gas: reaction.number(key, 0.0) * grams / _molar_mass(_atoms(gas)) for gas, key in yields.items()}
    products, oxygen = _burn(atoms, partial)
    if given:
        return given - 1000 * (products - _burn(atoms, {})[0]) / grams
    formation = CHEMICALS.get(name, Chemical()).formation
    if (species := deck.named("SPEC").get(name)) and "ENTHALPY_OF_FORMATION" in species:
        formation = species.number("ENTHALPY_OF_FORMATION")
    if formation is None or "EPUMO2" in reaction:
        heat = reaction.positive("EPUMO2", _HEAT_PER_OXYGEN) * oxygen * _ATOMIC_MASSES["O"] / grams
    else:
        heat = 1000 * (formation - products) / grams
    return heat if heat > 0 else None


def _burn(fuel: dict[str, float], partial: dict[str, float]) -> tuple[float, float]:
    """The products' heat of formation in kJ, and the oxygen atoms used, for a mole that leaves `partial` unburnt."""
    left = Counter(fuel)
    for gas, moles in partial.items():
        left.subtract({element: moles * count for element, count in _atoms(gas).items()})
    products = partial | {"CO2": left["C"], "H2O": left["H"] / 2}
    formation = sum(moles * _FORMATION.get(gas, 0.0) for gas, moles in products.items())
    return formation, 2 * left["C"] + left["H"] / 2 - left["O"]
