"""The report's images. An animation is one PNG of frames stacked from the top down, so each is small and inline."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float
from matplotlib.colors import Normalize, to_hex, to_rgba_array
from matplotlib.figure import Figure
from PIL import Image

from firenet.evaluation.evaluator import Evaluation
from firenet.evaluation.plots import CURVES, HEAT_COLOURS, SOLID_COLOUR, draw_curves, name_of, rise_scale
from firenet.evaluation.rasters import cut_through_fire, house_net
from firenet.physics import FLUX_LIMIT

MOST_FRAMES = 201
_PIXELS = 100
"""Along an animation's longer edge, whatever the scene's size."""
_SHADES = 96
_NOT_FINITE, _SOLID, _CLEAR = range(_SHADES, _SHADES + 3)
_PALETTE = np.vstack([HEAT_COLOURS([*np.linspace(0, 1, _SHADES), np.nan]), to_rgba_array([SOLID_COLOUR, "white"])])
GRADIENT = ", ".join(map(to_hex, HEAT_COLOURS(np.linspace(0, 1, 12))))


@dataclass(frozen=True)
class ImagePair:
    """FDS's image and the prediction's, on one colour scale."""

    title: str
    images: tuple[str, ...]
    frames: int
    aspect: float
    ticks: tuple[str, ...]
    """Evenly spaced along the scale."""
    caption: str = ""
    overlay: str = ""


def data_url(media_type: str, content: io.BytesIO) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content.getvalue()).decode()}"


def _png(shades: np.ndarray) -> str:
    image, content = Image.fromarray(shades.reshape(-1, shades.shape[-1]).astype(np.uint8)), io.BytesIO()
    image.putpalette(np.rint(255 * _PALETTE[:, :3]).astype(np.uint8).tobytes())
    image.save(content, "png", transparency=_CLEAR)
    return data_url("image/png", content)


def _pair(
    title: str,
    runs: Sequence[Float[np.ndarray, "frame row column"]],
    scale: Normalize,
    clear: Bool[np.ndarray, "row column"] | bool = False,
    **details: str,
) -> ImagePair:
    images = []
    for values in runs:
        shares = np.asarray(scale(np.nan_to_num(values).clip(scale.vmin, scale.vmax)))
        shades = np.where(np.isfinite(values), np.rint(shares * (_SHADES - 1)), _NOT_FINITE)
        images.append(_png(np.where(clear, _CLEAR, shades)))
    frames, rows, columns = runs[0].shape
    ticks = tuple(f"{float(f'{tick:.2g}'):g}" for tick in np.asarray(scale.inverse(np.linspace(0, 1, 5))))
    return ImagePair(title, tuple(images), frames, columns / rows, ticks, **details)


def shown_frames(count: int) -> list[int]:
    return np.unique(np.linspace(0, count - 1, MOST_FRAMES).round().astype(int)).tolist()


def curves_image(evaluation: Evaluation) -> str:
    figure, content = Figure((12, 3.3), layout="constrained"), io.BytesIO()
    panels = figure.subplots(1, len(CURVES), width_ratios=(1.6, 1, 1))
    draw_curves(panels, evaluation.comparison, name_of(evaluation.prediction))
    figure.savefig(content, format="svg", metadata={"Date": None})
    return data_url("image/svg+xml", content)


def gas_animation(evaluation: Evaluation, frames: Sequence[int]) -> ImagePair | None:
    if evaluation.comparison.true_gas is None:
        return None
    truth, cut = evaluation.truth, cut_through_fire(evaluation.truth, _PIXELS)
    rises = [
        np.array([cut.sample(scene.read("temperature", frame) - truth.scenario.ambient_c) for frame in frames])
        for scene in (truth, evaluation.prediction)
    ]
    return _pair(
        "Gas temperature, K above ambient",
        rises,
        rise_scale(rises[0]),
        caption=f"A vertical cut through the fire, {cut.length_m:.0f} m long and {cut.height_m:.0f} m high. "
        "The wind blows to the right.",
        overlay=_png(np.where(cut_through_fire(truth, 5 * _PIXELS).solid, _SOLID, _CLEAR)),
    )


def house_images(evaluation: Evaluation, frames: Sequence[int]) -> list[ImagePair]:
    """The net flux over time, the dose and the time above. Empty without a house."""
    comparison, faces = evaluation.comparison, evaluation.truth.scenario.faces
    house = np.flatnonzero(faces.recorded_house)
    if not house.size:
        return []
    net = house_net(comparison.scenario, house, _PIXELS)
    scenes, runs = (evaluation.truth, evaluation.prediction), (comparison.truth, comparison.predicted)
    pairs = {
        "Net flux, kW/m²": [np.array([scene.read("net_flux", f)[net] for f in frames]) for scene in scenes],
        "Dose, MJ/m²": [run.walls.dose_kj_m2[net][None] / 1e3 for run in runs],
        f"Time above {FLUX_LIMIT:g} kW/m², s": [run.walls.time_above_s[net][None] for run in runs],
    }
    return [
        _pair(title, pair, Normalize(0, max(np.nanpercentile(pair[0][:, net >= 0], 99.9), 0) or 1), clear=net < 0)
        for title, pair in pairs.items()
    ]
