"""Twins: FDS run again with another seed. Those of `cabin` ship as a summary of what the checks need."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from jaxtyping import Float

from firenet.archive import load_archive, save_archive
from firenet.errors import FireNetError
from firenet.evaluation.frames import PHASE_EDGES_S, phase_starts, scene_frames
from firenet.evaluation.gas_meter import GasMeasurements, HotCells
from firenet.evaluation.measurements import Measurements, measure_frames
from firenet.evaluation.pairing import require_fds_run, require_match
from firenet.evaluation.wall_meter import WallMeasurements
from firenet.evaluation.windows import WINDOW_FIELDS, distances, window_ends
from firenet.files import DATA
from firenet.scene import Scene, SceneLike, open_scene

SHIPPED = "cabin_twins"


@dataclass(frozen=True, eq=False)
class Twin:
    """What the checks need of one twin."""

    name: str
    measurements: Measurements
    window_distances: Float[np.ndarray, "window field"] | None
    """Mean squared, from the truth, at the end of each short window. None for a twin without gas."""


def _measured(twin: Scene, truth: Scene, frames: int, phase_edges_s: Sequence[float]) -> Twin:
    require_fds_run(twin, "a twin")
    require_match(twin, truth)
    if len(twin) < len(truth):
        raise FireNetError(
            f"{twin.path} ends at {twin.times[-1]:g} s, before {truth.path} does. Give a twin of full length."
        )
    apart = None
    if twin.has_gas and truth.has_gas:
        ends = window_ends(truth).tolist()
        apart = np.array([distances([{n: twin.read(n, end) for n in WINDOW_FIELDS}], truth, end)[0] for end in ends])
    return Twin(str(twin.path), measure_frames(truth.scenario, scene_frames(twin, frames), phase_edges_s), apart)


def _shipped(truth: Scene, frames: int, phase_edges_s: Sequence[float]) -> tuple[Twin, ...]:
    same_run = np.array_equal(truth.times, Scene("cabin").times)  # no two FDS runs step alike
    if not same_run or frames != len(truth) or phase_starts(phase_edges_s) != phase_starts(PHASE_EDGES_S):
        raise FireNetError(
            f"{SHIPPED} serves only for all 200 s of cabin, with the default phases. Give twins as scene files."
        )
    return load_archive(DATA / f"{SHIPPED}.npz", (Twin, Measurements, WallMeasurements, GasMeasurements, HotCells))


def measure_twins(
    twins: Sequence[SceneLike], truth: Scene, frames: int, phase_edges_s: Sequence[float] = PHASE_EDGES_S
) -> tuple[Twin, ...]:
    """Over the first `frames` frames. The name `cabin_twins` stands for the four twins of `cabin`."""
    found: tuple[Twin, ...] = ()
    for twin in [twins] if isinstance(twins, SceneLike) else twins:
        options = truth, frames, phase_edges_s
        found += _shipped(*options) if twin == SHIPPED else (_measured(open_scene(twin), *options),)
    return found


def save_summary(twins: Sequence[SceneLike], truth: SceneLike, path: Path) -> None:
    """How the shipped summary is made."""
    truth = open_scene(truth)
    found = measure_twins(twins, truth, len(truth))
    save_archive(path, tuple(Twin(Path(t.name).stem, t.measurements, t.window_distances) for t in found), compress=True)
