"""Predictions with known faults, made from real FDS runs."""

import numpy as np

from firenet import physics
from firenet.evaluation.frames import field_names
from firenet.scene import Scene, write_scene


class Doctored(Scene):
    """A scene whose fields pass through `changes[name](values, frame_numbers)` as they are read."""

    def __init__(self, scene, frames=None, origin="fds", **changes):
        super().__init__(scene.path)
        self.times, self.origin, self._changes = self.times[:frames], origin, changes

    def read(self, name, frames=slice(None)):
        values = super().read(name, frames)
        numbers = np.arange(len(self))[frames][..., None]
        return self._changes[name](values, numbers) if name in self._changes else values


def from_frame(first, value):
    return lambda values, frames: np.where(frames >= first, np.float32(value), values)


def saved(scene, path, scenario=None, gas=True, storage="lossless", origin="prediction", provenance=None):
    """The scene as the model would write it: fluxes derived, and no face burning while cold or empty."""
    scenario, properties = scenario or scene.scenario, scene.scenario.face_properties
    values = {name: scene.read(name, slice(len(scene))) for name in field_names(scene)}
    values |= physics.derived_fluxes(values, properties.emissivity)
    has_fuel = np.roll(values["fuel"], 1, axis=0) > 0
    is_cold = (np.maximum.accumulate(values["wall_temperature"]) < properties.ignition_c) & (properties.ignites > 0)
    values["burning_rate"] = values["burning_rate"] * (has_fuel & ~is_cold)
    with write_scene(path, scenario, len(scene), origin, storage, gas, provenance=provenance) as writer:
        writer.append(scene.times, values)
    return Scene(path)


class NoChange:
    """The forecaster that leaves its start as it is."""

    def __init__(self, scenario):
        self.scenario = scenario

    def for_scenario(self, scenario):
        return type(self)(scenario)

    def forecast(self, steps, start, start_s):
        return start

    def run(self, steps):
        frame = self.scenario.ambient_gas() | self.scenario.ambient_faces()
        return ((step / 2, frame) for step in range(steps + 1))


def failed(evaluation):
    return {key for key, check in evaluation.checks.items() if check.status == "failed"}


def failed_metrics(check):
    return [metric.label for metric in check.figures if metric.status == "failed"]
