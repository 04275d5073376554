"""The network's inputs that stay as they are through a run: geometry and materials."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from firenet.grid.faces import Role
from firenet.grid.symmetry import Symmetry
from firenet.grid.tables import Tables, cells_to_nodes
from firenet.scene.scenario import Scenario
from firenet.scene.surfaces import Surface


class Property(NamedTuple):
    """A property of a surface that the face head reads."""

    label: str
    read: Callable[[Surface], float]
    encode: Callable[[float], float]
    """Brings usual values near one."""


# fmt: off
MATERIAL = {
    "is_held": Property("temperature is held (0 or 1)", lambda s: s.fixed_temperature_c is not None, float),
    "emissivity": Property("emissivity", lambda s: s.emissivity, float),
    "thickness": Property("thickness (m)", lambda s: s.thickness, lambda x: np.log1p(x / 1e-3) / 5),
    "density": Property("density (kg/m³)", lambda s: s.density, lambda x: np.log1p(x) / 5),
    "conductivity": Property("conductivity (W/m/K)", lambda s: s.conductivity, lambda x: np.log1p(x / 0.2)),
    "specific_heat": Property("specific heat (kJ/kg/K)", lambda s: s.specific_heat, lambda x: x / 2),
    "moisture": Property("moisture (kg/kg)", lambda s: s.moisture, lambda x: np.log1p(x / 0.1)),
    "surface_volume_ratio": Property("surface to volume (1/m)", lambda s: s.surface_volume_ratio, lambda x: x / 1e4),
    "fuel_load": Property("fuel load (kg/m²)", lambda s: s.fuel_load, np.log1p),
    "heat_of_combustion": Property("heat of combustion (kJ/kg)", lambda s: s.heat_of_combustion, lambda x: x / 2e4),
    "ignition_temperature": Property(
        "ignition temperature (°C)", lambda s: (s.burning and s.burning.ignition_c) or 0.0, lambda x: x / 400
    ),
}
# fmt: on
KINDS = {"is_pmma": Role.PMMA, "is_ground_fuel": Role.GROUND_FUEL, "is_burner": Role.BURNER}
STATIC_CHANNELS = ("cell_size", "gas_fraction", "height", "wall_area", "vegetation", "ambient")
FACE_STATIC_CHANNELS = ("normal_x", "normal_y", "normal_z", "face_size", *KINDS, *MATERIAL)


def _static_channels(
    scenario: Scenario, cell_size: np.ndarray, gas_fraction: np.ndarray, height: np.ndarray, **others: np.ndarray
) -> Float[np.ndarray, "n channel"]:
    channels = others | {
        "cell_size": np.log2(cell_size),
        "gas_fraction": gas_fraction - 1,
        "height": np.log1p(height) / 2 - 1,
        "ambient": np.full_like(height, (scenario.ambient_c - 20) / 50),
    }
    return np.stack([channels.get(name, np.zeros_like(height)) for name in STATIC_CHANNELS], axis=1)


def node_statics(scenario: Scenario, tables: Tables) -> Float[np.ndarray, "node channel"]:
    vegetation = cells_to_nodes(scenario.grid, tables, scenario.vegetation.cells) @ scenario.vegetation.values
    return _static_channels(
        scenario,
        tables.cell_sizes,
        tables.gas_fractions,
        tables.heights,
        wall_area=tables.face_scatter.sum(axis=1) * tables.cell_sizes / 2,
        vegetation=np.log1p(vegetation / 0.2),
    )


def padding_statics(scenario: Scenario, tables: Tables) -> Float[np.ndarray, "padding channel"]:
    """Open air at each height beyond the domain's sides and top, and solid below its floor."""
    stencil = tables.stencil
    height = (stencil.padding_z - scenario.grid.low[2]).clip(min=0)
    return _static_channels(scenario, stencil.padding_cell_size, 1.0 - stencil.padding_is_ground, height)


def face_statics(scenario: Scenario, symmetry: Symmetry) -> Float[np.ndarray, "face channel"]:
    """Normal, size, kind of surface and material. Being the house is not physics, so it is not among them."""
    faces = scenario.faces
    kinds = faces.role[:, None] == list(KINDS.values())
    materials = np.array([[p.encode(p.read(surface)) for p in MATERIAL.values()] for surface in scenario.surfaces])
    normals, sizes = symmetry.turn_vectors(faces.normals), np.log2(scenario.face_areas) / 2
    return np.column_stack([normals, sizes, kinds, materials[faces.surface]])
