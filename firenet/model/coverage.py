"""What a set of weights was trained on, so that a scenario beyond it can be reported."""

from collections.abc import Iterable, Mapping

import numpy as np

from firenet.grid.faces import Role
from firenet.scene.scenario import Scenario

Coverage = dict[str, tuple[float, float]]
"""The lowest and highest value of each quantity, by a label that users can read."""

MARGIN = 0.05
"""How far beyond the range, as a share of the value, still counts as inside."""
_FUELS = {Role.GROUND_FUEL: "ground fuel", Role.PMMA: "burning buildings"}
_PROPERTIES = {
    "fuel_load": "fuel load (kg/m²)",
    "thickness": "thickness (m)",
    "density": "density (kg/m³)",
    "conductivity": "conductivity (W/m/K)",
    "moisture": "moisture (kg/kg)",
    "surface_volume_ratio": "surface to volume (1/m)",
    "heat_of_combustion": "heat of combustion (kJ/kg)",
}


def coverage_of(scenario: Scenario) -> Coverage:
    grid, extent = scenario.grid, scenario.grid.high - scenario.grid.low
    values = {
        "cell size (m)": grid.cell_sizes,
        "domain length or width (m)": extent[:2],
        "domain height (m)": extent[2:],
        "wind speed 10 m up (m/s)": np.array([scenario.wind_speed_m_s]),
        "ambient temperature (°C)": np.array([scenario.ambient_c]),
    }
    for role, fuel in _FUELS.items():
        surfaces = [scenario.surfaces[n] for n in np.unique(scenario.faces.surface[scenario.faces.role == role])]
        values |= {
            f"{fuel}: {label}": np.array([getattr(s, name) for s in surfaces]) for name, label in _PROPERTIES.items()
        }
    return {label: (float(found.min()), float(found.max())) for label, found in values.items() if found.size}


def joined(coverages: Iterable[Mapping[str, tuple[float, float]]]) -> Coverage:
    whole: Coverage = {}
    for coverage in coverages:
        for label, (low, high) in coverage.items():
            known_low, known_high = whole.get(label, (low, high))
            whole[label] = min(low, known_low), max(high, known_high)
    return whole


def _span(low: float, high: float) -> str:
    return " to ".join(dict.fromkeys(f"{value:.4g}" for value in (low, high)))


def beyond(trained: Coverage, scenario: Scenario) -> list[str]:
    """One line for each quantity in which the scenario lies outside the training scenes."""
    lines = []
    for label, (low, high) in coverage_of(scenario).items() if trained else ():
        if label not in trained:
            lines.append(f"{label} is {_span(low, high)}; the weights were trained without any")
        elif low + MARGIN * abs(low) < trained[label][0] or high - MARGIN * abs(high) > trained[label][1]:
            lines.append(f"{label} is {_span(low, high)}; the weights were trained on {_span(*trained[label])}")
    return lines
