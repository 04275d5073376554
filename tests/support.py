"""Small models and scenarios that several test folders use."""

from dataclasses import fields, replace

import numpy as np
import pytest
import torch

from firenet.backends import BACKENDS as REGISTERED
from firenet.backends.optional import NotInstalledError
from firenet.benchmark.jobs import random_model
from firenet.data.ranges import TrainedRanges
from firenet.fields import FIELDS
from firenet.grid.blocks import Cell, Grid
from firenet.grid.faces import Faces
from firenet.model import ModelSettings
from firenet.scene.forcing import CellValues

NARROW = {"widths": (8, 8, 8, 8), "depths": (2, 1, 1, 1), "face_width": 16}
DEVICES = ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]
BACKENDS = REGISTERED.names()


def require_backend(name, device=DEVICES[-1]):
    try:
        REGISTERED[name].require_device(torch.device(device))
    except NotInstalledError as error:
        pytest.skip(str(error))


def narrow_model(seed=0, head_size=0.1, **settings):
    """With random weights in the heads too: an untrained model's output would not depend on the U-Net."""
    return random_model(ModelSettings(**NARROW | settings), seed, head_size)


def knowing(model, *scenarios):
    """The model, as if it had been trained on the scenarios."""
    model.trained_ranges = TrainedRanges.joined(map(TrainedRanges.of, scenarios))
    return model


def no_faces():
    return Faces(*np.zeros((5, 0), int), *np.zeros((2, 0), bool))


def on_grid(scenario, grid: Grid, seed=0):
    """The scenario's materials and wind on another grid, with faces of its kinds on some gas cells."""
    random = np.random.default_rng(seed)
    cells = random.choice(np.flatnonzero(grid.cell_kind == Cell.GAS), 40, replace=False)
    like, faces = random.integers(len(scenario.faces), size=len(cells)), scenario.faces
    faces = Faces(cells, *(getattr(faces, column.name)[like] for column in fields(Faces)[1:]))
    sources = tuple(replace(source, strength=CellValues(cells[:5], np.full(5, 100.0))) for source in scenario.sources)
    return replace(scenario, grid=grid, faces=faces, sources=sources, vegetation=CellValues.empty())


def stirred(scenario, seed=0):
    """A frame far from ambient everywhere."""
    random, frame = np.random.default_rng(seed), scenario.ambient_gas() | scenario.ambient_faces()
    for name, field in FIELDS.items():
        if field.kind in ("change", "absolute"):
            frame[name] = frame[name] + (3 * field.scale * random.random(len(frame[name]))).astype(np.float32)
    return frame
