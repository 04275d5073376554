"""How a scenario is laid out in a scene file (docs/scene-format.md)."""

from dataclasses import fields
from typing import Any, Literal

import h5py
import numpy as np

from firenet.grid.blocks import Block, Grid
from firenet.grid.faces import Faces, Role
from firenet.records import Record
from firenet.scene.forcing import CellValues, Source, SourceLaw, Wind
from firenet.scene.scenario import Obstructions, Scenario
from firenet.scene.surfaces import Surface
from firenet.scene.validation import read_array

FORMAT = "firenet-scene"
FORMAT_VERSION = 2

CODE_OF_ZERO = 128
"""In 16-bit storage. Small values of either sign then share their high byte, which compresses to nothing."""

Origin = Literal["fds", "prediction"]
Storage = Literal["lossless", "16-bit"]


class _Description(Record):
    """The part of a scenario that is small enough for JSON."""

    name: str
    title: str
    ambient_c: float
    start_s: float
    end_s: float
    blocks: tuple[Block, ...]
    surfaces: tuple[Surface, ...]
    obstruction_names: tuple[str, ...]
    wind: Wind
    sources: tuple[SourceLaw, ...]
    notes: tuple[str, ...]
    input_text: str


_PLAIN = [name for name in _Description.model_fields if name not in ("blocks", "sources")]


def write_texts(target: h5py.HLObject, **texts: str | list[str]) -> None:
    """As attributes of fixed length: HDF5 keeps those of variable length where no checksum covers them."""
    target.attrs.update({name: np.char.encode(np.array(text), "utf-8") for name, text in texts.items()})


def read_text(target: h5py.HLObject, name: str) -> Any:
    """A string or a list of them; empty if there is no such attribute."""
    return np.char.decode(np.asarray(target.attrs.get(name, ""), "S"), "utf-8").tolist()


def _write_array(group: h5py.Group, name: str, values: np.ndarray) -> None:
    group.create_dataset(name, data=values, compression="gzip", compression_opts=1, shuffle=True, fletcher32=True)


def _write_columns(parent: h5py.Group, name: str, record: Any) -> None:
    group = parent.create_group(name)
    for column in fields(record):
        _write_array(group, column.name, getattr(record, column.name))


def _read_columns(group: h5py.Group, record_type: Any) -> Any:
    return record_type(**{column.name: read_array(group, column.name) for column in fields(record_type)})


def write_scenario(group: h5py.Group, scenario: Scenario) -> None:
    description = _Description(
        blocks=scenario.grid.blocks,
        sources=tuple(source.law for source in scenario.sources),
        **{name: getattr(scenario, name) for name in _PLAIN},
    )
    _write_array(group, "description", np.frombuffer(description.model_dump_json().encode(), np.uint8))
    _write_array(group, "cell_kind", scenario.grid.cell_kind)
    _write_columns(group, "faces", scenario.faces)
    _write_columns(group, "obstructions", scenario.obstructions)
    _write_columns(group, "vegetation", scenario.vegetation)
    for number, source in enumerate(scenario.sources):
        _write_columns(group, f"sources/{number}", source.strength)


def _read_faces(group: h5py.Group, format_version: int) -> Faces:
    """Format 1 has no label for the house, which was then always without fuel."""
    if format_version > 1:
        return _read_columns(group, Faces)
    columns = {column.name: read_array(group, column.name) for column in fields(Faces) if column.name != "is_house"}
    return Faces(**columns, is_house=columns["role"] == Role.HOUSE)


def read_scenario(group: h5py.Group) -> Scenario:
    description = _Description.model_validate_json(read_array(group, "description").tobytes())
    return Scenario(
        grid=Grid(description.blocks, read_array(group, "cell_kind")),
        faces=_read_faces(group["faces"], group.file.attrs["format_version"]),
        obstructions=_read_columns(group["obstructions"], Obstructions),
        vegetation=_read_columns(group["vegetation"], CellValues),
        sources=tuple(
            Source(law, _read_columns(group[f"sources/{number}"], CellValues))
            for number, law in enumerate(description.sources)
        ),
        **{name: getattr(description, name) for name in _PLAIN},
    )
