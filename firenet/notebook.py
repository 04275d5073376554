"""A scene in the forms that a notebook wants: xarray, pandas, and a plot in one call."""

from collections.abc import Sequence
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.colors import Normalize

from firenet.errors import FireNetError
from firenet.evaluation.maps import draw_house
from firenet.evaluation.plots import HEAT_COLOURS, SOLID_COLOUR
from firenet.evaluation.rasters import interpolation
from firenet.fds.export.house_table import face_columns
from firenet.fds.export.patches import faces_with_data
from firenet.fds.house_parts import SIDES
from firenet.fields import STEP_S, Field
from firenet.grid.blocks import Grid
from firenet.grid.faces import Role
from firenet.memory import require_memory
from firenet.scene import Scene, SceneLike, open_scene

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_BYTES_PER_POINT = 500
"""While the weights that resample a field are built."""
_SLICE_PIXELS = 400
_TOTALS = {
    "dose_kj_m2": "dose, kJ/m²",
    "time_above_40_s": "time above 40 kW/m², s",
    "peak_net_flux_kw_m2": "peak net flux, kW/m²",
}


def _extra(name: str) -> ModuleType:
    try:
        return import_module(name)
    except ImportError as error:
        raise FireNetError(f"This needs {name}. Install FireNet with its extra: pip install '.[notebook]'") from error


def _frame_at(scene: Scene, time_s: float | None) -> int:
    if time_s is None:
        return len(scene) - 1
    if not scene.times[0] - STEP_S <= time_s <= scene.times[-1] + STEP_S:
        raise FireNetError(
            f"{scene.path} has no frame at {time_s} s. Give {scene.times[0]:g} to {scene.times[-1]:g} s."
        )
    return int(np.abs(scene.times - time_s).argmin())


def _field(scene: Scene, name: str, on: str) -> Field:
    fields = {field.name: field for field in scene.fields.by_name.values() if field.on == on}
    if on == "corner":
        scene.require_gas()
    if name not in fields:
        raise FireNetError(f"{scene.path} has no field {name!r} on its {on}s. Give one of: {', '.join(fields)}.")
    return fields[name]


def _unit(field: Field) -> str:
    return "°C" if field.unit == "C" else field.unit  # FDS's spelling would be read as coulombs


def _centres(grid: Grid, size_m: float) -> list[np.ndarray]:
    return [np.arange(low + size_m / 2, high, size_m) for low, high in zip(grid.low, grid.high, strict=True)]


def _points(axes: Sequence[np.ndarray]) -> np.ndarray:
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, 3)


def to_xarray(
    scene: SceneLike,
    fields: str | Sequence[str] | None = None,
    block: int | None = None,
    cell_size_m: float | None = None,
    frames: slice | int | Sequence[int] = slice(None),
) -> Any:
    """Gas fields over time, x, y and z: a `DataArray` for one name, or else a `Dataset`, by default of all.

    With `block`, counted from 0, they are that block's own corners. Otherwise the whole domain is resampled at the
    centres of cells of `cell_size_m`, by default the finest, with NaN in solids and outside the meshes.
    """
    xarray, scene = _extra("xarray"), open_scene(scene)
    scene.require_gas()
    names = [fields] if isinstance(fields, str) else fields or [field.name for field in scene.fields.gas]
    chosen, grid = [_field(scene, name, "corner") for name in names], scene.scenario.grid
    try:
        numbers = np.atleast_1d(np.arange(len(scene))[frames]).tolist()
    except IndexError as error:
        raise FireNetError(f"{scene.path} has the frames 0 to {len(scene) - 1}. Give some of those.") from error
    if block is None:
        if (
            not 0
            < (size_m := grid.cell_sizes.min() if cell_size_m is None else cell_size_m)
            <= min(grid.high - grid.low)
        ):
            raise FireNetError(f"Cannot resample to cells of {size_m} m. Give a size above 0 that fits the domain.")
        count = np.ceil((grid.high - grid.low) / size_m).prod()
    elif cell_size_m is None and 0 <= block < len(grid.blocks):
        count = np.prod(grid.blocks[block].corners)
    else:
        raise FireNetError(f"{scene.path} has the blocks 0 to {len(grid.blocks) - 1}. Give one, or a cell_size_m.")
    needed = count * (4 * len(numbers) * len(chosen) + _BYTES_PER_POINT * (block is None))
    require_memory(needed, f"That array of {scene.path}", "Take fewer frames or fields, or a larger cell_size_m.")
    if block is None:
        solid, weights = interpolation(grid, _points(axes := _centres(grid, size_m)))
    else:
        own = grid.blocks[block]
        axes = [low + own.cell_size * np.arange(corners) for low, corners in zip(own.origin, own.corners, strict=True)]
    coordinates = {"time": ("time", scene.times[numbers], {"units": "s"})}
    coordinates |= {name: (name, axis, {"units": "m"}) for name, axis in zip("xyz", axes, strict=True)}
    arrays = {}
    for field in chosen:
        values = np.empty((len(numbers), *map(len, axes)), np.float32)
        for frame, number in zip(values, numbers, strict=True):
            corners = scene.read(field.name, number)
            flat = np.where(solid, np.nan, weights @ corners) if block is None else grid.corner_view(corners, block)
            frame[...] = flat.reshape(frame.shape)
        arrays[field.name] = (tuple(coordinates), values, {"units": _unit(field), "long_name": field.name})
    dataset = xarray.Dataset(arrays, coordinates, {"scene": str(scene.path), "origin": scene.origin})
    return dataset[fields] if isinstance(fields, str) else dataset


def faces_table(scene: SceneLike, time_s: float | None = None) -> Any:
    """A `DataFrame` of the faces that have data: place, kind, totals over the run, and every field at `time_s`.

    By default that is the last frame. `attrs["units"]` has the fields' units.
    """
    pandas, scene = _extra("pandas"), open_scene(scene)
    faces, frame, chosen = scene.scenario.faces, _frame_at(scene, time_s), np.flatnonzero(faces_with_data(scene))
    columns = face_columns(scene, chosen) | {
        "role": [Role(role).name.lower() for role in faces.role[chosen]],
        "is_house": faces.is_house[chosen],
        "side": [SIDES[faces.orientation[face]] if faces.is_house[face] else None for face in chosen],
    }
    table = pandas.DataFrame(columns | {f.name: scene.read(f.name, frame)[chosen] for f in scene.fields.faces})
    table.attrs = {"time_s": float(scene.times[frame]), "units": {f.name: _unit(f) for f in scene.fields.faces}}
    return table.set_index("face")


def _axes(given: "Axes | None") -> "Axes":
    return given or import_module("matplotlib.pyplot").subplots(layout="constrained")[1]


def plot_slice(
    scene: SceneLike,
    field: str = "temperature",
    time_s: float | None = None,
    *,
    x: float | None = None,
    y: float | None = None,
    z: float | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """A gas field on the plane at `x`, `y` or `z`, in m. By default: the last frame, at the middle y of the house."""
    scene = open_scene(scene)
    grid, faces, unit = scene.scenario.grid, scene.scenario.faces, _unit(_field(scene, field, "corner"))
    middle = faces.centres(grid)[faces.is_house, 1].mean() if faces.is_house.any() else (grid.low + grid.high)[1] / 2
    (axis, place), *others = [pair for pair in enumerate((x, y, z)) if pair[1] is not None] or [(1, middle)]
    if others or place is None or not grid.low[axis] <= place <= grid.high[axis]:
        raise FireNetError(
            f"Give one of x, y and z, within the domain: from {grid.low.tolist()} to {grid.high.tolist()} m."
        )
    axes = _centres(grid, max(grid.high - grid.low) / _SLICE_PIXELS)
    axes[axis], frame = np.array([min(place, grid.high[axis] - 1e-6)]), _frame_at(scene, time_s)
    solid, weights = interpolation(grid, _points(axes))
    across, up = (other for other in range(3) if other != axis)
    values = np.ma.masked_array(weights @ scene.read(field, frame), solid).reshape(len(axes[across]), -1).T
    extent, ax = (grid.low[across], grid.high[across], grid.low[up], grid.high[up]), _axes(ax)
    image = ax.imshow(values, HEAT_COLOURS.with_extremes(bad=SOLID_COLOUR), origin="lower", extent=extent)
    ax.figure.colorbar(image, ax=ax, label=f"{field}, {unit}", shrink=0.7)
    title = f"{'xyz'[axis]} = {place:.4g} m, {scene.times[frame]:.1f} s"
    ax.set(xlabel=f"{'xyz'[across]}, m", ylabel=f"{'xyz'[up]}, m", title=title)
    return ax


def plot_house(
    scene: SceneLike, field: str = "dose_kj_m2", time_s: float | None = None, ax: "Axes | None" = None
) -> "Axes":
    """The house with its walls folded outward: a face field at `time_s`, or one of `faces_table`'s totals."""
    scene = open_scene(scene)
    faces, has_data = scene.scenario.faces, faces_with_data(scene)
    if not (house := np.flatnonzero(faces.is_house & has_data)).size:
        raise FireNetError(f"{scene.path} has no house. Import or predict it again, with --house.")
    values = np.full(len(faces), np.nan)
    if field in _TOTALS and time_s is None:
        values[house], label = face_columns(scene, house)[field], _TOTALS[field]
    else:
        unit, frame = _unit(_field(scene, field, "face")), _frame_at(scene, time_s)
        values[house], label = scene.read(field, frame)[house], f"{field} at {scene.times[frame]:.1f} s, {unit}"
    ax = _axes(ax)
    scale = Normalize(np.nanmin(values), np.nanmax(values))
    ax.figure.colorbar(draw_house(ax, scene.scenario, values, scale), ax=ax, label=label, shrink=0.7)
    return ax
