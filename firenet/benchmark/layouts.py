"""Generated scenarios of production size. They are for timing only: FDS has never run them."""

import math
import tempfile
from collections.abc import Iterator
from itertools import cycle, pairwise, product
from pathlib import Path

import numpy as np

from firenet.fds import read_scenario
from firenet.scene import Scenario

_MATERIALS = """
&HEAD CHID='generated' /
&TIME T_END=200. /
&WIND SPEED=5., DIRECTION=260. /
&SPEC ID='WOOD', FORMULA='C3.4H6.2O2.5' /
&SPEC ID='MMA', FORMULA='C5H8O2' /
&REAC FUEL='WOOD', HEAT_OF_COMBUSTION=17500. /
&REAC FUEL='MMA', HEAT_OF_COMBUSTION=24500. /
&MATL ID='plant', DENSITY=500., CONDUCTIVITY=0.2, SPECIFIC_HEAT=1.5, A=1040., E=61041., SPEC_ID='WOOD', NU_SPEC=1. /
&MATL ID='pmma', DENSITY=1190., CONDUCTIVITY=0.19, SPECIFIC_HEAT=1.5 /
&SURF ID='grass', MATL_ID='plant', THICKNESS=0.4, MASS_PER_VOLUME=1.5, SURFACE_VOLUME_RATIO=9000. /
&SURF ID='shed', MATL_ID='pmma', THICKNESS=0.001, IGNITION_TEMPERATURE=371., SPEC_ID='MMA', HRRPUA=600., RAMP_Q='q' /
&RAMP ID='q', T=0., F=1. /
&RAMP ID='q', T=200., F=0. /
&VENT PBZ=0., SURF_ID='grass' /
&INIT XB=-8,-6,-8,8,0,1, HRRPUV=900. /
"""
CELL_SIZES = (0.5, 1.0, 2.0)  # m
BLOCK_CELLS = (16, 16, 20, 16, 12)
"""The lengths of successive blocks, so that their shapes are mixed."""
EXTENTS = {
    "30k": ((8, 4), (24, 16), (48, 32)),
    "100k": ((20, 12), (40, 16), (72, 32)),
    "500k": ((40, 16), (64, 32), (128, 64)),
    "2M": ((64, 28), (128, 40), (192, 64)),
    "4M": ((96, 32), (160, 44), (204, 64)),
}
"""By the rough number of corners: the width and height, in m, of the nested regions of each cell size."""
CORNERS_PER_FACE = 16  # 254,000 faces at 4 million corners


def _cuts(low: float, high: float, size: float) -> list[float]:
    cuts, lengths = [low], cycle(BLOCK_CELLS)
    while high - cuts[-1] > max(BLOCK_CELLS) * size:
        cuts.append(cuts[-1] + min(next(lengths) * size, high - cuts[-1] - 8 * size))
    return [*cuts, high]


def _meshes(extents: tuple[tuple[int, int], ...]) -> Iterator[tuple[float, tuple[tuple[float, float], ...]]]:
    """Each region, less the finer one inside it, cut into blocks."""
    for size, (inner, inner_top), (width, top) in zip(CELL_SIZES, ((0, 0), *extents), extents, strict=False):
        across = (-width / 2, -inner / 2, inner / 2, width / 2) if inner else (-width / 2, width / 2)
        for parts in product(pairwise(across), pairwise(across), pairwise(sorted({0, inner_top, top}))):
            if parts != ((-inner / 2, inner / 2), (-inner / 2, inner / 2), (0, inner_top)):
                yield from (
                    (size, spans) for spans in product(*(pairwise(_cuts(low, high, size)) for low, high in parts))
                )


def generated_scenario(name: str) -> Scenario:
    """Three cell sizes around rows of buildings, which bring the faces up to production's share."""
    extents, lines, corners = EXTENTS[name], [_MATERIALS], 0
    for size, spans in _meshes(extents):
        cells = [round((high - low) / size) for low, high in spans]
        corners += math.prod(count + 1 for count in cells)
        lines.append(f"&MESH IJK={','.join(map(str, cells))}, XB={','.join(map(str, np.ravel(spans)))} /")
    lines += [f"&VENT DB='{side}', SURF_ID='OPEN' /" for side in ("XMIN", "XMAX", "YMIN", "YMAX", "ZMAX")]
    widths = [0, *(width for width, _ in extents)]
    ground_faces = sum(
        (outer**2 - inner**2) / size**2 for (inner, outer), size in zip(pairwise(widths), CELL_SIZES, strict=True)
    )
    lots = list(product(np.arange(-widths[1] / 2, widths[1] / 2, 8) + 1, repeat=2))
    height = np.clip(
        (corners / CORNERS_PER_FACE - ground_faces) * CELL_SIZES[0] ** 2 / (len(lots) * 24), 2, extents[0][1] - 1
    )
    for number, (x, y) in enumerate(lots):
        surface = "shed" if number % 2 else "INERT"
        lines.append(f"&OBST XB={x},{x + 6},{y},{y + 6},0,{np.floor(2 * height) / 2}, SURF_ID='{surface}' /")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "generated.fds"
        path.write_text("\n".join(lines))
        return read_scenario(path)
