"""The input's materials and reactions, against those that FDS lists in its `.out` file. Frames cannot show them."""

import re
from collections.abc import Iterator
from pathlib import Path

from firenet.fds.input.deck import Deck
from firenet.fds.input.record import FIRST, InputRecord
from firenet.files import unreadable

_HEAD_BYTES = 2**24
"""The lists come first, before the log of the time steps."""
_NUMBER = r" *(-?\d+\.\d+(?:E[-+]\d\d)?)"
_NUMBERED = r"^[ \d]{3}\d (.+?)(?: \(DEFAULT\))? *$"
_SECTIONS = {
    "REAC": ("Gas Phase Reaction Information", r"^ +Reaction ID: +(.+?) *$"),
    "MATL": ("Material Information", _NUMBERED),
    "SURF": ("Surface Conditions", _NUMBERED),
}
"""For each group, the heading of its list, and the line that starts an entry."""
_LABELS = {
    "REAC": {"RADIATIVE_FRACTION": r"Prescribed Radiative Fraction:"},
    "MATL": {
        "DENSITY": r"Density \(kg/m3\):",
        "EMISSIVITY": r"Emissivity:",
        "SPECIFIC_HEAT": r"Specific Heat .* K:",
        "CONDUCTIVITY": r"Therm\. Cond\. .* K:",
        "A": r"A \(1/s\):",
        "E": r"E \(J/mol\):",
        "HEAT_OF_REACTION": r"H_R \(kJ/kg\) TMP_REF, .* K:",
    },
    "SURF": {
        "THICKNESS": r"Thickness +\(m\):",
        "TMP_FRONT": r"Wall or Vent Temperature \(C\)",
        "HRRPUA": r"HRR Per Unit Area \(kW/m2\)",
    },
}
"""The first such line of an entry is of its first layer, or its first reaction."""
_OVERRIDDEN_BY = {
    "SPECIFIC_HEAT": ("SPECIFIC_HEAT_RAMP",),
    "CONDUCTIVITY": ("CONDUCTIVITY_RAMP",),
    "A": ("REFERENCE_TEMPERATURE",),
    "E": ("REFERENCE_TEMPERATURE",),
    "HEAT_OF_REACTION": ("BOILING_TEMPERATURE",),
    "THICKNESS": ("INNER_RADIUS", "RADIUS"),
    "MOISTURE_CONTENT": ("MOISTURE_FRACTION",),
}
_VEGETATION = ("MASS_PER_VOLUME", "MOISTURE_CONTENT", "MOISTURE_FRACTION")
_SHARE, _HEAT_OF_REACTION_KJ_KG = 0.01, 5.0
"""Allowed beyond the printed digits. FDS lists the heat of reaction at a whole number of kelvin."""


def material_mismatches(deck: Deck, path: Path) -> Iterator[tuple[str, str]]:
    """None if the run has been kept without the file."""
    if not path.is_file():
        return
    try:
        with path.open(encoding="utf-8", errors="replace") as file:
            text = file.read(_HEAD_BYTES)
    except OSError as error:
        raise unreadable(path, error) from error
    for group, section in _SECTIONS.items():
        for name, entry in _entries(text, *section).items():
            if (record := deck.named(group).get(name)) is None:
                continue
            for key, value, rounding in _listed(record, entry):
                if abs(value - (given := record.number(key, at=FIRST))) > rounding + _SHARE * abs(given):
                    yield group, f"{record.label} has {key}={given:g} in the input, and {value:.4g} in {path.name}"


def _listed(record: InputRecord, entry: str) -> Iterator[tuple[str, float, float]]:
    """Each parameter that the record gives and the entry shows: its name, FDS's value, and that value's rounding."""

    def is_given(key: str) -> bool:
        return bool(record.text(key)) and not any(other in record for other in _OVERRIDDEN_BY.get(key, ()))

    for key, label in _LABELS[record.group].items():
        if is_given(key) and (found := re.search(f"^ +{label}{_NUMBER}", entry, re.MULTILINE)):
            decimals, _, exponent = found[1].partition(".")[2].partition("E")
            rounding = 10.0 ** (int(exponent or 0) - len(decimals))
            yield key, float(found[1]), rounding + _HEAT_OF_REACTION_KJ_KG * (key == "HEAT_OF_REACTION")
    if record.group == "SURF":
        yield from _vegetation(entry, [key for key in _VEGETATION if is_given(key)])


def _vegetation(entry: str, keys: list[str]) -> Iterator[tuple[str, float, float]]:
    """FDS lists the first layer's density and its water by wet mass, each with two decimals."""
    layer = entry.partition("Layer  1")[2].partition("Layer  2")[0]
    density, water = (
        re.search(label + _NUMBER, layer) for label in (r"Density \(kg/m3\):", "MOISTURE, Mass fraction:")
    )
    dry_share = max(1 - float(water[1]), 0.01) if water else 1.0
    if density is None:
        return
    for key in keys:
        if key == "MASS_PER_VOLUME":
            yield key, float(density[1]) * dry_share, 0.006 * (1 + float(density[1]))
        else:
            yield key, 1 / dry_share - 1, 0.006 / dry_share**2


def _entries(text: str, heading: str, start: str) -> dict[str, str]:
    """A list ends at the next heading, which follows two empty lines."""
    section = text.partition(f"\n {heading}\n")[2].partition("\n\n\n ")[0]
    parts = re.split(start, section, flags=re.MULTILINE)
    return dict(zip(parts[1::2], parts[2::2], strict=True))
