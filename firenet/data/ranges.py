"""What a model was trained on, so that a scenario beyond it can be refused.

The quantities follow from the lists of input channels: a channel without an entry in `_MEASURES` is an error.
"""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Bool, Float
from scipy.spatial import KDTree

from firenet.arrays import trapezoid
from firenet.data.forcing import FORCING_CHANNELS
from firenet.data.inputs import FACE_STATIC_CHANNELS, KINDS, MATERIAL, STATIC_CHANNELS
from firenet.errors import FireNetError
from firenet.fds import fixed_parameters, unmatched_parameters
from firenet.fds.scenario import AREA_FACTOR_MARK
from firenet.fields import STEP_S
from firenet.grid.blocks import Cell
from firenet.grid.faces import Role
from firenet.records import Record
from firenet.scene import Scene
from firenet.scene.scenario import WIND_HEIGHT_M, Scenario
from firenet.scene.surfaces import Surface

LENGTH = "length of the run (s)"
NEAR_THE_FIRE_M = 4.0
ANGLE_SLACK_DEG = 5.0
_UP = 3


class Quantity(NamedTuple):
    """Something that a scenario puts before the network, and how far beyond the training runs it may lie."""

    label: str
    values: Iterable[float]
    """It is passed over if there are none."""
    tolerance: float = 0.05
    slack: float = 0.0
    """The margin is the share `tolerance` of the value, plus `slack` in the quantity's own unit."""
    less_is_safe: bool = False


def _cells(scenario: Scenario, _end_s: float) -> Iterator[Quantity]:
    grid, faces = scenario.grid, scenario.faces
    yield Quantity("cell size (m)", grid.cell_sizes)
    yield Quantity("cell size on the house (m)", np.unique(grid.size_of_cells(faces.cell[faces.is_house])))
    yield Quantity("cell size in the fire's sources (m)", np.unique(grid.size_of_cells(_source_cells(scenario))))


def _geometry(scenario: Scenario, _end_s: float) -> Iterator[Quantity]:
    grid, faces, areas = scenario.grid, scenario.faces, scenario.face_areas
    length, width, height = extent = grid.high - grid.low
    yield Quantity("domain length or width (m)", extent[:2])
    yield Quantity("domain height (m)", [height])
    filled = (grid.cell_counts.prod(axis=1) * grid.cell_sizes**3).sum() / extent.prod()
    yield Quantity("share of the domain's box that meshes fill", [filled])
    on_boundary, looks_up = faces.obstruction < 0, faces.orientation == _UP
    closed = areas[on_boundary & ~looks_up].sum() / (length * width + 2 * height * (length + width))
    yield Quantity("share of the sides and top that is not open", [closed], slack=0.01)
    gas_on_floor = sum(
        (grid.cell_view(grid.cell_kind, number)[..., 0] == Cell.GAS).sum() * block.cell_size**2
        for number, block in enumerate(grid.blocks)
        if block.origin[2] < grid.low[2] + block.cell_size / 2
    )
    tops = faces.centres(grid)[:, 2] - grid.low[2]
    open_floor = gas_on_floor - areas[looks_up & (tops < grid.cell_sizes.min() / 2)].sum()
    yield Quantity("share of the floor that is open", [round(open_floor / (length * width), 6)], slack=0.01)
    below = grid.cells_at(faces.centres(grid)[looks_up] - (0, 0, grid.cell_sizes.min() / 2))
    kind = np.where(below >= 0, grid.cell_kind[below], Cell.GAS)
    terrain, buildings = (tops[looks_up][kind == solid].max(initial=0) for solid in (Cell.TERRAIN, Cell.SOLID))
    yield Quantity("height of the terrain (m)", [terrain], less_is_safe=True)
    yield Quantity("height of the tallest building (m)", [buildings], tolerance=0.25, less_is_safe=True)


def _vegetation(scenario: Scenario, _end_s: float) -> Iterator[Quantity]:
    densest = scenario.vegetation.values.max(initial=0)
    yield Quantity("vegetation: largest density (kg/m³)", [densest], less_is_safe=True)
    yield Quantity("vegetation: mass (kg)", [scenario.vegetation_kg], tolerance=0.25, less_is_safe=True)


def _ambient(scenario: Scenario, _end_s: float) -> Iterator[Quantity]:
    yield Quantity("ambient temperature (°C)", [scenario.ambient_c], tolerance=0, slack=2)


def _source_cells(scenario: Scenario) -> np.ndarray:
    return np.concatenate([np.zeros(0, int), *(source.strength.cells for source in scenario.sources)])


def _turning_points(points: Iterable[float], low: float, high: float) -> Float[np.ndarray, " point"]:
    """Where piecewise-linear functions can have their extremes between two bounds."""
    return np.unique(np.clip([low, high, *points], low, high))


def _sources(scenario: Scenario, end_s: float) -> Iterator[Quantity]:
    if not scenario.sources:
        return
    grid, faces = scenario.grid, scenario.faces
    times = _turning_points((x for source in scenario.sources for x in source.law.ramp.x), scenario.start_s, end_s)
    ignitor_area = 0.0
    for kind, label in (
        ("heat", "heat source: strength (kW/m³)"),
        ("vapour", "fuel source: strength (kW/m³)"),
        ("ignitor", "ignitors: surface (m²/m³)"),
    ):
        own = [source for source in scenario.sources if source.law.kind == kind]
        peaks = np.zeros(len(grid.cell_kind) * bool(own))
        for source in own:
            share = 1.0 if kind == "ignitor" else source.law.ramp(times).max()
            np.add.at(peaks, source.strength.cells, source.strength.values * share)
            if source.law.temperature_c is not None:
                ignitor_area += source.strength.total(grid)
                rise = (source.law.temperature_c - scenario.ambient_c) * source.law.ramp(times).max()
                yield Quantity("ignitors: temperature (°C)", [scenario.ambient_c + rise])
        yield Quantity(label, [peaks.max()] if own else [])
    power = scenario.prescribed_power_kw(times)
    yield Quantity("ignitors: whole surface (m²)", [ignitor_area], tolerance=0.25)
    yield Quantity("prescribed fire: peak power (kW)", [power.max()])
    if power.max() > 0:
        lasts, starts = trapezoid(power, times) / power.max(), times[max(int(np.argmax(power > 0)) - 1, 0)]
        yield Quantity("prescribed fire: duration (s)", [lasts], slack=1, less_is_safe=power[-1] > 0)
        yield Quantity("prescribed fire: start (s)", [starts - scenario.start_s], slack=1, less_is_safe=True)
    fire = grid.cell_centres(_source_cells(scenario))
    near = KDTree(fire).query(faces.centres(grid), distance_upper_bound=NEAR_THE_FIRE_M)[0] < np.inf
    bare = scenario.face_areas[near] @ (scenario.face_properties.fuel_load[near] == 0)
    share = bare / max(scenario.face_areas[near].sum(), 1e-9)
    label = f"share of the surfaces within {NEAR_THE_FIRE_M:g} m of the fire's sources that hold no fuel"
    yield Quantity(label, [share], slack=0.15, less_is_safe=True)


def _wind(scenario: Scenario, end_s: float) -> Iterator[Quantity]:
    wind, grid = scenario.wind, scenario.grid
    times = _turning_points((*wind.speed.x, *wind.direction.x), scenario.start_s, end_s)
    heights = _turning_points((*wind.speed_profile.x, *wind.direction_profile.x), grid.low[2], grid.high[2])
    z = grid.low[2] + WIND_HEIGHT_M
    velocity, speed = wind.velocity(times, z), np.abs(wind.speed(times) * wind.speed_profile(z))
    yield Quantity(f"wind speed {WIND_HEIGHT_M:g} m up (m/s)", speed)
    if not (blows := speed > 0).any():
        return
    yield Quantity("wind: change of its speed over the run (m/s)", [np.ptp(speed)], slack=0.25, less_is_safe=True)
    profile = wind.speed_profile(heights) / wind.speed_profile(z)
    yield Quantity(f"wind: speed at other heights, over that {WIND_HEIGHT_M:g} m up", profile)
    for label, angles in (("over the run", wind.direction(times)), ("with height", wind.direction_profile(heights))):
        yield Quantity(f"wind: turn {label} (°)", [np.ptp(angles)], slack=ANGLE_SLACK_DEG, less_is_safe=True)
    if scenario.sources and scenario.faces.is_house.any():
        house = scenario.faces.centres(grid)[scenario.faces.is_house]
        line = (house.mean(axis=0) - grid.cell_centres(_source_cells(scenario)).mean(axis=0))[:2] @ (1, 1j)
        angles = np.abs(np.angle(velocity[blows] @ (1, 1j) * line.conjugate(), deg=True))
        yield Quantity("wind: angle to the line from the fire to the house (°)", angles, 0, ANGLE_SLACK_DEG)


def _kinds_of_face(scenario: Scenario) -> dict[str, Bool[np.ndarray, " face"]]:
    role, looks_up = scenario.faces.role, scenario.faces.orientation == _UP
    return {
        "ground fuel": (role == Role.GROUND_FUEL) & looks_up,
        "walls that pyrolyse": (role == Role.GROUND_FUEL) & ~looks_up,
        "burning buildings": role == Role.PMMA,
        "burners": role == Role.BURNER,
        "bare ground": role == Role.GROUND,
        "walls without fuel": np.isin(role, (Role.HOUSE, Role.OTHER)),
    }


def _area_factor(surface: Surface) -> float:
    """By which FDS scales the fuel on a side that snapping has resized. It ends the name of a scaled copy."""
    _, mark, factor = surface.name.rpartition(AREA_FACTOR_MARK)
    return float(factor) if mark and factor.replace(".", "", 1).isdigit() and float(factor) else 1.0


def _surfaces(scenario: Scenario, _end_s: float) -> Iterator[Quantity]:
    for kind, chosen in _kinds_of_face(scenario).items():
        for surface in (scenario.surfaces[number] for number in np.unique(scenario.faces.surface[chosen])):
            factor, law = _area_factor(surface), surface.burning
            as_written = surface.model_copy(update={"fuel_load": surface.fuel_load / factor})
            yield from (Quantity(f"{kind}: {p.label}", [p.read(as_written)]) for p in MATERIAL.values())
            if surface.fuel_load:
                yield Quantity(f"{kind}: factor on the fuel from snapping to the cells", [factor], tolerance=1)
            if surface.fixed_temperature_c is not None:
                rise = surface.fixed_temperature_c - scenario.ambient_c
                yield Quantity(f"{kind}: held temperature above ambient (K)", [rise], slack=2)
            if law and law.ignition_c is not None:
                per_flux = max(law.curve.y) * surface.heat_of_combustion / factor / law.reference_flux
                yield Quantity(
                    f"{kind}: peak release (kW/m²)", [per_flux * law.lowest_flux, per_flux * law.highest_flux]
                )


Measure = Callable[[Scenario, float], Iterator[Quantity]]
_MEASURES: dict[str, Measure | None] = {
    **dict.fromkeys(("cell_size", "face_size"), _cells),
    **dict.fromkeys(("gas_fraction", "height", "wall_area", "normal_x", "normal_y", "normal_z"), _geometry),
    "vegetation": _vegetation,
    "ambient": _ambient,
    **dict.fromkeys(("heat", "vapour", "ignitor"), _sources),
    **dict.fromkeys(("wind_u", "wind_v"), _wind),
    **dict.fromkeys((*KINDS, *MATERIAL), _surfaces),
    "step": None,  # always 0.5 s in a prediction
}


def quantities(scenario: Scenario, seconds: float) -> list[Quantity]:
    """One for each label, holding its lowest and highest value, in a run of the scenario that lasts `seconds`."""
    channels, end_s = (*STATIC_CHANNELS, *FORCING_CHANNELS, *FACE_STATIC_CHANNELS), scenario.start_s + seconds
    found = {LENGTH: Quantity(LENGTH, (seconds, seconds), less_is_safe=True)}
    for measure in filter(None, dict.fromkeys(_MEASURES[channel] for channel in channels)):
        for quantity in measure(scenario, max(end_s, scenario.end_s)):
            known = found[quantity.label].values if quantity.label in found else ()
            if (values := np.array([*quantity.values, *known], float)).size:
                found[quantity.label] = quantity._replace(values=(float(values.min()), float(values.max())))
    return list(found.values())


def span_text(low: float, high: float) -> str:
    return " to ".join(dict.fromkeys(f"{value:,.0f}" if abs(value) >= 1e3 else f"{value:.4g}" for value in (low, high)))


def input_digest(scenario: Scenario) -> str:
    return hashlib.sha256(" ".join(scenario.input_text.split()).encode()).hexdigest()[:12]


class TrainedRanges(Record):
    """Of all the runs that a model has learned from. It is empty where nothing was recorded."""

    spans: dict[str, tuple[float, float]] = {}  # noqa: RUF012 (pydantic copies it)
    """The lowest and highest value of each quantity that the network reads."""
    parameters: dict[str, tuple[str, ...]] = {}  # noqa: RUF012
    """The values of the inputs' parameters that the network does not see."""
    inputs: tuple[str, ...] = ()
    """The `input_digest` of each run, so that none of them is later taken for a held-out one."""

    @classmethod
    def of(cls, scenario: Scenario) -> Self:
        """Of one run, to the scenario's end."""
        found = quantities(scenario, scenario.end_s - scenario.start_s)
        return cls.model_validate(
            {
                "spans": {q.label: q.values for q in found},
                "parameters": fixed_parameters(scenario),
                "inputs": [input_digest(scenario)],
            }
        )

    @classmethod
    def of_scene(cls, scene: Scene) -> Self:
        if scene.origin == "prediction":
            raise FireNetError(
                f"{scene.path} is a prediction, not an FDS run. Move it away, or name the scenes singly."
            )
        seconds = (len(scene) - 1) * STEP_S
        return cls.of(replace(scene.scenario, end_s=scene.scenario.start_s + seconds))

    @classmethod
    def joined(cls, parts: Iterable["TrainedRanges"]) -> Self:
        spans: dict[str, tuple[float, float]] = {}
        parameters: dict[str, tuple[str, ...]] = {}
        inputs: set[str] = set()
        for part in parts:
            inputs.update(part.inputs)
            for label, (low, high) in part.spans.items():
                known_low, known_high = spans.get(label, (low, high))
                spans[label] = min(low, known_low), max(high, known_high)
            for label, values in part.parameters.items():
                parameters[label] = tuple(sorted({*parameters.get(label, ()), *values}))
        return cls(spans=spans, parameters=parameters, inputs=tuple(sorted(inputs)))

    def beyond(self, scenario: Scenario, seconds: float) -> list[str]:
        """One line for each way in which a run of `seconds` lies outside the training runs."""
        if not self.spans:
            return ["the weights do not record what they were trained on, which `firenet record-ranges` adds"]
        lines, groups = [], {label.partition(":")[0] for label in self.spans}
        for quantity in quantities(scenario, seconds):
            (low, high), label, group = quantity.values, quantity.label, quantity.label.partition(":")[0]
            if label not in self.spans:
                what = f"{label} is {span_text(low, high)}" if group in groups or group == label else f"it has {group}"
                lines.append(f"{what}; the weights were trained without any")
                continue
            least, most = self.spans[label]
            too_high = high > most + quantity.tolerance * abs(most) + quantity.slack + 1e-9
            too_low = low + quantity.tolerance * abs(low) + quantity.slack + 1e-9 < least
            if too_high or (too_low and not quantity.less_is_safe):
                lines.append(f"{label} is {span_text(low, high)}; the weights were trained on {span_text(least, most)}")
        return [*dict.fromkeys(lines), *unmatched_parameters(self.parameters, scenario)]
