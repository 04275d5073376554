"""Whether two scenes can be compared at all."""

import numpy as np

from firenet.errors import FireNetError
from firenet.fields import STEP_S
from firenet.scene import Scenario, Scene


def _layout(scenario: Scenario) -> dict[str, np.ndarray]:
    grid, faces = scenario.grid, scenario.faces
    return {
        "meshes": np.column_stack([grid.origins, grid.cell_counts, grid.cell_sizes]).round(3),
        "obstructions": grid.gas_octants,
        "wall faces": np.stack([faces.cell, faces.orientation]),
    }


def require_match(scene: Scene, truth: Scene) -> None:
    """Refuse a scene whose corners, faces or frames do not pair up with the truth's."""
    ours, theirs = _layout(scene.scenario), _layout(truth.scenario)
    for part in ours:
        if not np.array_equal(ours[part], theirs[part]):
            raise FireNetError(
                f"{scene.path} cannot be compared with {truth.path}: their {part} differ. "
                "Give a prediction or a twin of the same scenario."
            )
    for run in (scene, truth):
        if len(run) < 2:
            raise FireNetError(f"{run.path} has no step to judge. Give a run of at least two frames.")
    frames = min(len(scene), len(truth))
    apart = np.flatnonzero(np.abs(scene.times[:frames] - truth.times[:frames]) >= STEP_S)
    if apart.size:
        frame = apart[0]
        raise FireNetError(
            f"{scene.path} cannot be compared with {truth.path}: frame {frame} is at {scene.times[frame]:g} s in one "
            f"and {truth.times[frame]:g} s in the other. Give runs that start together and step {STEP_S} s."
        )
