"""Checks that a scene file holds what docs/scene-format.md says, so that damage is met on opening it."""

import math
import re

import h5py
import numpy as np

from firenet.fields import CORE, FieldSet
from firenet.grid.blocks import Cell
from firenet.grid.faces import Role
from firenet.scene.scenario import Scenario

_LARGEST_ARRAY_BYTES = 2**30


def read_array(group: h5py.Group, name: str) -> np.ndarray:
    """A whole dataset, unless it claims a size that no scene has."""
    dataset = group[name]
    _require(dataset.nbytes <= _LARGEST_ARRAY_BYTES and dataset.dtype.kind in "biuf", f"{name} is not a fitting array")
    return np.asarray(dataset[()])


def scenario_bytes(file: h5py.File) -> int:
    """Of the arrays that grow with the domain. One that `read_array` will refuse counts for nothing."""
    arrays = [file["scenario/cell_kind"], *file["scenario/faces"].values(), *file["scenario/obstructions"].values()]
    return sum(array.nbytes for array in arrays if array.nbytes <= _LARGEST_ARRAY_BYTES)


def validate_scenario(scenario: Scenario) -> None:
    grid, faces, boxes = scenario.grid, scenario.faces, scenario.obstructions
    _require(bool(grid.blocks) and all(min(*b.cells, b.cell_size) > 0 for b in grid.blocks), "a block is empty")
    cells, surfaces = sum(math.prod(block.cells) for block in grid.blocks), len(scenario.surfaces)
    columns = [
        ("cell_kind", grid.cell_kind, (cells,), 0, len(Cell)),
        ("faces/cell", faces.cell, (len(faces),), 0, cells),
        ("faces/orientation", np.abs(faces.orientation), (len(faces),), 1, 4),
        ("faces/surface", faces.surface, (len(faces),), 0, surfaces),
        ("faces/obstruction", faces.obstruction, (len(faces),), -1, len(boxes)),
        ("faces/role", faces.role, (len(faces),), 0, len(Role)),
        ("faces/recorded", faces.recorded, (len(faces),), 0, 2),
        ("faces/is_house", faces.is_house, (len(faces),), 0, 2),
        ("obstructions/block", boxes.block, (len(boxes),), 0, len(grid.blocks)),
        ("obstructions/low", boxes.low, (len(boxes), 3), 0, cells + 1),
        ("obstructions/high", boxes.high, (len(boxes), 3), 0, cells + 1),
        ("obstructions/surfaces", boxes.surfaces, (len(boxes), 6), 0, surfaces),
        ("obstructions/name", boxes.name, (len(boxes),), 0, len(scenario.obstruction_names)),
    ]
    for part in (scenario.vegetation, *(source.strength for source in scenario.sources)):
        columns.append(("the cells of a source or of the vegetation", part.cells, part.values.shape, 0, cells))
    for name, values, shape, first, stop in columns:
        fits = values.shape == shape and values.dtype.kind in "biu"
        _require(fits and bool(((values >= first) & (values < stop)).all()), f"{name} does not fit the rest")


def validate_fields(fields: FieldSet) -> None:
    names = [field.name for field in fields.gas + fields.faces]
    # Names go into exported files and their headers.
    _require(all(re.fullmatch(r"\w+", name) for name in names), "a field's name is not a plain word")
    _require(len(set(names)) == len(names), "a field is listed twice")
    lacking = {*CORE.wall} - {*fields.wall} or (fields.gas and {*CORE.gas} - {*fields.gas})
    _require(not lacking, "it lacks a core field")


def validate_frames(file: h5py.File, scenario: Scenario, fields: FieldSet, times: np.ndarray) -> None:
    rising = times.ndim == 1 and len(times) > 0 and np.isfinite(times).all() and (np.diff(times) > 0).all()
    _require(bool(rising), "its times do not rise")
    counts = {"corner": scenario.grid.corner_count, "face": len(scenario.faces)}
    for field in fields.gas + fields.faces:
        dataset = file["frames"][field.name]
        _require(dataset.shape == (len(times), counts[field.on]), f"{field.name} has the wrong shape")
        if dataset.dtype != np.float32:
            _require(file["steps"][field.name].shape == times.shape, f"{field.name} lacks its steps")


def _require(holds: bool, cause: str) -> None:
    if not holds:
        raise ValueError(cause)
