"""Where the short windows of check 3 lie, and how far a run is from FDS at their ends."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float, Int

from firenet.evaluation.frames import Values, steps_in
from firenet.scene import Scene

WINDOW_STEPS = 20
WINDOW_EVERY_S = 5.0
WINDOW_FIELDS = ("temperature", "u", "v", "w")


def window_ends(truth: Scene) -> Int[np.ndarray, " window"]:
    return np.arange(WINDOW_STEPS, len(truth), steps_in(WINDOW_EVERY_S))


def distances(runs: Sequence[Values], truth: Scene, frame: int) -> Float[np.ndarray, "run field"]:
    """Mean squared, over the gas corners."""
    gas = truth.scenario.grid.gas_octants > 0
    true = {name: truth.read(name, frame)[gas] for name in WINDOW_FIELDS}
    return np.array([[np.square(run[name][gas] - true[name], dtype=float).mean() for name in true] for run in runs])
