"""A lot that can be changed from Python, and written back as an input file for FDS."""

import logging
import math
import os
from collections.abc import Callable
from copy import copy
from glob import escape
from pathlib import Path
from typing import Any, Self

import numpy as np

from firenet.errors import FireNetError
from firenet.fds import edits
from firenet.fds.export.escaping import file_stem, one_line
from firenet.fds.input.deck import Deck
from firenet.fds.input.rewriting import Rewrite
from firenet.fds.scenario import Names, listed, scenario_of
from firenet.files import atomic_path, claim_output
from firenet.scene import Scenario, SceneLike, open_scene


class Design:
    """An FDS input. Each edit returns a new design, whose `scenario` is read from the edited text.

    `source` is a `.fds` file, a scene or a scenario. `house` and `ignore` are as in `read_scenario`.
    """

    def __init__(self, source: SceneLike | Scenario, house: Names = (), ignore: Names = ()) -> None:
        self.changes: tuple[str, ...] = ()
        self._house, self._ignore = listed(house), listed(ignore)
        if isinstance(source, Path | str) and Path(source).suffix.lower() == ".fds":
            self._path, given = Path(source), None
            self._read(Deck(source))
        else:
            given = source if isinstance(source, Scenario) else open_scene(source).scenario
            self._path = Path(f"{file_stem(given.name)}.fds")
            self._read(Deck(self._path, given.input_text), given)
        self._stem, self._folder, self._name = self._path.stem, self._path.parent.absolute(), ""
        if given and (given.wind, len(given.sources)) != (self.scenario.wind, len(self.scenario.sources)):
            raise FireNetError(f"{given.name} no longer is what its input says. Make the design first, and edit that.")

    def _read(self, deck: Deck, before: Scenario | None = None) -> None:
        """The house stays that of `before`, where the default choice would now be another."""
        self.text: str = deck.text
        wanted = before.house_names if before else []
        try:
            self.scenario = scenario_of(deck, self._house, self._ignore)
            if not wanted or self.scenario.house_names == wanted:
                return
        except FireNetError:
            if not wanted:
                raise
        self._house = [escape(name) for name in wanted]
        self.scenario = scenario_of(deck, self._house, self._ignore)

    @property
    def name(self) -> str:
        return self._name or ", ".join(self.changes) or self._stem

    def named(self, name: str) -> Self:
        """The same design, under this name in tables and reports."""
        other = copy(self)
        other._name = name
        return other

    def __repr__(self) -> str:
        return f"<Design of {self._path.name}: {', '.join(self.changes) or 'unchanged'}>"

    def _deck(self) -> Deck:
        return Deck(self._path, self.text if self.text.endswith("\n") else f"{self.text}\n")

    def _edited(self, change: str, edit: Callable[..., None], *arguments: Any) -> Self:
        rewrite = Rewrite(deck := self._deck())
        edit(deck, rewrite, *arguments)
        other = copy(self)
        other.changes, other._name = (*self.changes, change), ""
        try:
            other._read(Deck(self._path, rewrite.text()), self.scenario)
        except FireNetError as error:
            raise FireNetError(f"With {change}: {error}") from error
        return other

    def _said_if_unchanged(self, before: "Design", cause: str) -> Self:
        ours, theirs = (_cells_of(design.scenario) for design in (self, before))
        if len(ours) == len(theirs) and all(map(np.array_equal, ours, theirs)):
            logging.getLogger("firenet").warning("warning: %s: %s", self.changes[-1], cause)
            self.changes = (*self.changes[:-1], f"{self.changes[-1]} (same cells)")
        return self

    def _require_standing(self, before: "Design", added: str | None = None) -> Self:
        standing = [
            {own.obstruction_names[n] for n in own.obstructions.name} for own in (before.scenario, self.scenario)
        ]
        if lost := sorted((standing[0] | ({added} if added else set())) - standing[1]):
            raise FireNetError(
                f"With {self.changes[-1]}, FDS would drop '{lost[0]}' from {self._path}: it lies outside the meshes, "
                "inside another obstruction, or is smaller than a cell. Give it another place."
            )
        return self

    def move(self, building: str, dx_m: float = 0.0, dy_m: float = 0.0, dz_m: float = 0.0) -> Self:
        """Move the obstructions whose IDs match, wildcards included, with the vents, holes and gauges on them."""
        offset = dx_m, dy_m, dz_m
        moved = self._edited(f"{building} {_offset_text(offset)}", edits.move_building, building, offset)
        moved._require_standing(self)
        return (
            moved._said_if_unchanged(self, "it snaps back to the same cells. Move it further") if any(offset) else moved
        )

    def add(self, building: str, xb: tuple[float, ...], surface: str = "INERT") -> Self:
        """Add a box with the bounds `xb`, in m, and a &SURF of the input. It is not part of the house."""
        return self._edited(f"{building} added", edits.add_building, building, xb, surface)._require_standing(
            self, building
        )

    def remove(self, building: str) -> Self:
        return self._edited(f"no {building}", edits.remove_building, building)

    def clear_fuel(self, distance_m: float) -> Self:
        """Make the ground bare, and remove every plant, within this distance of the house as seen from above."""
        _require("distance_m", distance_m, "0 or more", distance_m >= 0)
        cleared = self._edited(f"cleared to {distance_m:g} m", edits.clear_fuel, self.scenario, distance_m)
        return cleared._said_if_unchanged(self, "no cell with fuel lies that near") if distance_m else cleared

    def with_fuel(self, surface: str = "*", moisture: float | None = None, load_kg_m2: float | None = None) -> Self:
        """Set the matching fuel beds' moisture, in kg per kg, or their dry mass. A bed keeps its depth."""
        if moisture is None and load_kg_m2 is None:
            raise FireNetError("with_fuel has nothing to change. Give a moisture or a load.")
        parts = []
        if moisture is not None:
            _require("moisture", moisture, "kg of water per kg of dry fuel, such as 0.08", 0 <= moisture <= 3)
            parts.append(f"moisture {moisture:g}")
        if load_kg_m2 is not None:
            _require("load_kg_m2", load_kg_m2, "more than 0", load_kg_m2 > 0)
            parts.append(f"{load_kg_m2:g} kg/m²")
        change = f"{'fuel' if surface == '*' else surface} at {' and '.join(parts)}"
        return self._edited(change, edits.change_fuel, surface, moisture, load_kg_m2)

    def move_fireline(self, dx_m: float = 0.0, dy_m: float = 0.0) -> Self:
        """Move every heat source, burner and ignitor."""
        offset = dx_m, dy_m, 0.0
        moved = self._edited(f"fireline {_offset_text(offset)}", edits.change_fireline, self.scenario, offset, 1, 1)
        return (
            moved._said_if_unchanged(self, "it snaps back to the same cells. Move it further") if any(offset) else moved
        )

    def scale_fireline(self, strength: float = 1.0, length: float = 1.0) -> Self:
        """Multiply its heat per m² or m³, or stretch it about its middle along x or y, whichever is longer."""
        for name, factor in (("strength", strength), ("length", length)):
            _require(name, factor, "a factor above 0", factor > 0)
        change = f"fireline ×{strength:g}" + f" and ×{length:g} as long" * (length != 1)
        return self._edited(change, edits.change_fireline, self.scenario, (0.0, 0.0, 0.0), strength, length)

    def with_wind(self, speed_m_s: float, direction_deg: float) -> Self:
        """A steady wind, as in `Scenario.with_wind`."""
        change = f"wind {speed_m_s:g} m/s from {direction_deg:g}°"
        return self._edited(change, edits.change_wind, self.scenario, speed_m_s, direction_deg)

    def write(self, path: Path | str, overwrite: bool = False) -> Path:
        """As one input file, whose CHID is the file's name, so that FDS's output replaces no other run's."""
        path, rewrite = Path(path), Rewrite(deck := self._deck())
        if path.suffix.lower() != ".fds":
            raise FireNetError(f"{path} would not be read as an input file. End its name in .fds.")
        for record in deck["HEAD"]:
            rewrite.set(record, {"CHID": file_stem(path.stem)})
        for record in (record for record in deck["INIT"] if "BULK_DENSITY_FILE" in record):
            voxels = self._folder / record.text("BULK_DENSITY_FILE")
            rewrite.set(record, {"BULK_DENSITY_FILE": os.path.relpath(voxels, path.absolute().parent)})
        comments = [f"Made from {self._path.name} with: {', '.join(self.changes) or 'no change'}"]
        comments += [f"Give FireNet the house: --house '{name}'" for name in self._house]
        header = "".join(f"! {one_line(comment).replace('&', 'and')}\n" for comment in comments)
        with claim_output(path, overwrite, [self._folder / self._path.name]), atomic_path(path, overwrite) as scratch:
            scratch.write_text(header + rewrite.text(), "utf-8")
        return path


def _require(name: str, value: float, wanted: str, holds: bool) -> None:
    if not (holds and math.isfinite(value)):
        raise FireNetError(f"{name} is {value:g}. Give {wanted}.")


def _offset_text(offset_m: tuple[float, ...]) -> str:
    parts = [f"{value:+g} m in {axis}" for axis, value in zip("xyz", offset_m, strict=True) if value]
    return " and ".join(parts) or "in place"


def _cells_of(scenario: Scenario) -> list[np.ndarray]:
    """Where everything is."""
    faces, placed = scenario.faces, (scenario.vegetation, *(source.strength for source in scenario.sources))
    return [scenario.grid.cell_kind, faces.cell, faces.role, *(own.cells for own in placed)]
