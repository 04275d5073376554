"""Scenarios, their frames, and the HDF5 file that holds both."""

from firenet.scene.provenance import Provenance
from firenet.scene.reader import Scene, SceneLike, open_scene
from firenet.scene.scenario import Scenario
from firenet.scene.summary import describe
from firenet.scene.writer import write_scene

__all__ = ["Provenance", "Scenario", "Scene", "SceneLike", "describe", "open_scene", "write_scene"]
