"""Pairing a scene's frames with those of the FDS run that it should match."""

import numpy as np
from jaxtyping import Float

from firenet.errors import FireNetError
from firenet.fields import MEMORY_FIELDS, STEP_S
from firenet.scene import Scenario, Scene


def _layout(scenario: Scenario) -> dict[str, np.ndarray]:
    grid, faces = scenario.grid, scenario.faces
    return {
        "meshes": np.column_stack([grid.origins, grid.cell_counts, grid.cell_sizes]).round(3),
        "obstructions": grid.gas_octants,
        "wall faces": np.stack([faces.cell, faces.orientation]),
    }


def require_fds_run(scene: Scene, role: str) -> None:
    if scene.origin != "fds":
        raise FireNetError(
            f"{scene.path} is a prediction, so it cannot be {role}. "
            "Give the prediction first, and imported FDS runs as the truth and the twins."
        )


class _AtRestAfterItsEnd(Scene):
    """A prediction that ended because its fire was out, followed by ambient frames. They keep the faces' memory."""

    def __init__(self, prediction: Scene, later_times: Float[np.ndarray, " frame"]) -> None:
        super().__init__(prediction.path)
        self._stored, scenario = len(self), self.scenario
        self._at_rest = scenario.ambient_gas(self.fields) if self.has_gas else {}
        self._at_rest |= scenario.ambient_faces(self.fields)
        self._at_rest |= {field.name: prediction.read(field.name, -1) for field in MEMORY_FIELDS}
        self.times = np.concatenate([self.times, later_times])

    def read(self, name: str, frames: int | slice = slice(None)) -> Float[np.ndarray, "*frame n"]:
        read_stored, numbers = super().read, range(len(self))[frames]
        if isinstance(numbers, int):
            return read_stored(name, numbers) if numbers < self._stored else self._at_rest[name].copy()
        return np.array([self.read(name, number) for number in numbers])


def as_long_as(prediction: Scene, truth: Scene) -> Scene:
    """A prediction that ended early says that nothing more happens, which FDS may contradict."""
    if prediction.ended_early and len(prediction) < len(truth):
        return _AtRestAfterItsEnd(prediction, truth.times[len(prediction) :])
    return prediction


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
            raise FireNetError(f"{run.path} has no step to evaluate. Give a run of at least two frames.")
    frames = min(len(scene), len(truth))
    apart = np.flatnonzero(np.abs(scene.times[:frames] - truth.times[:frames]) >= STEP_S)
    if apart.size:
        frame = apart[0]
        raise FireNetError(
            f"{scene.path} cannot be compared with {truth.path}: frame {frame} is at {scene.times[frame]:g} s in one "
            f"and {truth.times[frame]:g} s in the other. Give runs that start together and step {STEP_S} s."
        )
