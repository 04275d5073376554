"""Faces drawn to scale: the lot from above, and the house with its walls folded outward."""

import numpy as np
from jaxtyping import Float, Int
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import Colormap, Normalize
from matplotlib.patches import Rectangle
from matplotlib.patheffects import withStroke

from firenet.evaluation.plots import HEAT_COLOURS, SOLID_COLOUR
from firenet.evaluation.rasters import folded_centres
from firenet.fds.house_parts import house_parts
from firenet.grid.faces import Role
from firenet.scene import Scenario
from firenet.scene.scenario import WIND_HEIGHT_M

_SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 2
_BARE, _UNBURNT, _HOUSE, _SOURCE, _PLANT, _OUTLINE = "#f1ede4", "#bcd3a0", "#3b4656", "#d6249f", "#1f7a3d", "#00c8ff"
_LABEL_PLACES = {
    -1: (90, "right", "center"),
    1: (-90, "left", "center"),
    -2: (0, "center", "top"),
    2: (0, "center", "bottom"),
}
"""By a wall's orientation: its name's rotation and alignment."""


def _squares(
    axes: Axes, centres: Float[np.ndarray, "n 2"], sizes: Float[np.ndarray, " n"], **style: object
) -> PolyCollection:
    corners = centres[:, None] + sizes[:, None, None] * _SQUARE
    # Without smoothing, neighbours meet without a seam.
    squares = PolyCollection(list(corners), **({"linewidths": 0, "antialiased": False} | style))  # type: ignore[arg-type]
    axes.add_collection(squares)
    return squares


def _on_top(scenario: Scenario, faces: Int[np.ndarray, " n"]) -> Int[np.ndarray, " n"]:
    """In the order in which they hide each other."""
    return faces[np.argsort((scenario.faces.centres(scenario.grid) * scenario.faces.normals)[faces].sum(axis=1))]


def draw_lot(
    axes: Axes, scenario: Scenario, arrival_s: Float[np.ndarray, " face"], colours: Colormap, scale: Normalize
) -> PolyCollection:
    """When each face that looks up began to burn. The view holds all fuel, buildings and sources."""
    grid, faces, sizes = scenario.grid, scenario.faces, np.sqrt(scenario.face_areas)
    tops, centres = _on_top(scenario, np.flatnonzero(faces.orientation == 3)), faces.centres(grid)[:, :2]
    role, burnt = faces.role[tops], tops[np.isfinite(arrival_s[tops])]
    kinds = [faces.is_house[tops], role == Role.GROUND_FUEL, role == Role.GROUND]
    _squares(axes, centres[tops], sizes[tops], facecolors=np.select(kinds, [_HOUSE, _UNBURNT, _BARE], SOLID_COLOUR))
    arrivals = _squares(axes, centres[burnt], sizes[burnt], array=arrival_s[burnt], cmap=colours, norm=scale)
    sources = np.concatenate([np.zeros(0, int), *(source.strength.cells for source in scenario.sources)])
    seen = [centres[tops[role != Role.GROUND]]]
    for cells, colour, marker in ((sources, _SOURCE, "x"), (scenario.vegetation.cells, _PLANT, "^")):
        seen.append(np.unique(grid.cell_centres(cells)[:, :2], axis=0))
        axes.scatter(seen[-1][:, 0], seen[-1][:, 1], s=9, c=colour, marker=marker, linewidths=0.7)
    roofs = tops[(role == Role.PMMA) & ~faces.is_house[tops]]
    _squares(axes, centres[roofs], sizes[roofs], facecolors="none", edgecolors=_HOUSE, linewidths=0.5, antialiased=True)
    shown = np.concatenate(seen) if sum(map(len, seen)) else np.array([grid.low[:2], grid.high[:2]])
    low, high = np.maximum(shown.min(axis=0) - 3, grid.low[:2]), np.minimum(shown.max(axis=0) + 3, grid.high[:2])
    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal", xlabel="x, m", ylabel="y, m")
    wind = scenario.wind.velocity(scenario.start_s, grid.low[2] + WIND_HEIGHT_M)
    if speed := float(np.hypot(*wind)):
        tail, arrow = tuple(-24 * wind / speed), {"arrowstyle": "->", "color": _HOUSE}
        axes.annotate(
            "",
            tuple((0.12, 0.88) + 0.07 * wind / speed),
            tail,
            xycoords="axes fraction",
            textcoords="offset points",
            arrowprops=arrow,
        )
    return arrivals


def draw_house(axes: Axes, scenario: Scenario, values: Float[np.ndarray, " face"], scale: Normalize) -> PolyCollection:
    """From above, with north up. Named vents and gauges are outlined."""
    faces, sizes = scenario.faces, np.sqrt(scenario.face_areas)
    house = _on_top(scenario, np.flatnonzero(faces.is_house & (faces.orientation != -3)))
    places = np.full((len(faces), 2), np.nan)
    places[house] = folded_centres(scenario, house, gap_m=sizes[house].min() / 2)
    squares = _squares(axes, places[house], sizes[house], array=values[house], cmap=HEAT_COLOURS, norm=scale)
    for part in house_parts(scenario):
        if not len(own := np.intersect1d(part.faces, house)):
            continue
        low, high = (places[own] - sizes[own, None] / 2).min(axis=0), (places[own] + sizes[own, None] / 2).max(axis=0)
        middle, side, style = (low + high) / 2, int(faces.orientation[own[0]]), {"fontsize": 9, "parse_math": False}
        if part.kind == "wall":
            middle[abs(side) - 1] = (high + 0.15 if side > 0 else low - 0.15)[abs(side) - 1]
            rotation, horizontal, vertical = _LABEL_PLACES[side]
            axes.text(middle[0], middle[1], part.name, style, rotation=rotation, ha=horizontal, va=vertical)
            continue
        if part.kind != "roof":
            axes.add_patch(Rectangle(low, *(high - low), fill=False, color=_OUTLINE, linewidth=1))
        outline = [withStroke(linewidth=2, foreground="black")]
        axes.text(
            middle[0], middle[1], part.name[:20], style, ha="center", va="center", color="white", path_effects=outline
        )
    axes.margins(0.07)
    axes.set_aspect("equal")
    axes.set_axis_off()
    return squares
