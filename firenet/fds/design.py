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
from firenet.fds.house import HOUSE_COMMENT, HOUSE_LINE
from firenet.fds.input.deck import Deck
from firenet.fds.input.obstructions import obstruction_names
from firenet.fds.input.rewriting import Rewrite
from firenet.fds.scenario import Names, listed, scenario_of
from firenet.files import atomic_path, claim_output
from firenet.grid.blocks import Cell
from firenet.scene import Scenario, SceneLike, open_scene

NOTICED_SHARE = 0.1
_SNAPS_BACK = "it snaps back to the same cells. Move it further"


class Design:
    """An FDS input. Each edit returns a new design, whose `scenario` is read from the edited text.

    `source` is a `.fds` file, a scene or a scenario. `house` and `ignore` are as in `read_scenario`.
    """

    def __init__(self, source: SceneLike | Scenario, house: Names = (), ignore: Names = ()) -> None:
        self.changes: tuple[str, ...] = ()
        self._house, self._ignore = listed(house), listed(ignore)
        if isinstance(source, Path | str) and Path(source).suffix.lower() == ".fds":
            deck, given = Deck(source), None
        else:
            given = source if isinstance(source, Scenario) else open_scene(source).scenario
            deck = Deck(f"{file_stem(given.name)}.fds", given.input_text)
        self._path, self._files, self._folder, self._name = deck.path, deck.files, deck.path.parent.absolute(), ""
        self._read(deck, given)
        if given and (given.wind, len(given.sources)) != (self.scenario.wind, len(self.scenario.sources)):
            raise FireNetError(f"{given.name} no longer is what its input says. Make the design first, and edit that.")

    def _read(self, deck: Deck, before: Scenario | None) -> None:
        """The house stays what is left of that of `before`, where the choice would now be another."""
        self.text: str = deck.text
        known = before.house_names if before else []
        wanted = [name for name in known if name in obstruction_names(deck)] or known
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
        return self._name or ", ".join(self.changes) or self._path.stem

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

    def _mark(self, mark: str, cause: str) -> None:
        """Where an edit has not done what it seems to, that is said, and stays in the design's name."""
        logging.getLogger("firenet").warning("warning: %s: %s", self.changes[-1], cause)
        self.changes = (*self.changes[:-1], f"{self.changes[-1]} ({mark})")

    def _said_if_unchanged(self, before: "Design", cause: str) -> Self:
        ours, theirs = (_cells_of(design.scenario) for design in (self, before))
        if len(ours) == len(theirs) and all(map(np.array_equal, ours, theirs)):
            self._mark("same cells", cause)
        return self

    def _with_fireline(self, change: str, offset_m: tuple[float, ...], strength: float, length: float) -> Self:
        other = self._edited(change, edits.change_fireline, self.scenario, offset_m, strength, length)
        found_mj, expected_mj = other.scenario.source_energy_mj, strength * length * self.scenario.source_energy_mj
        if strength != 1 and not expected_mj:
            raise FireNetError(f"{self._path} prescribes no heat to scale. Add a heat source or a burner.")
        if abs(found_mj - expected_mj) > NOTICED_SHARE * expected_mj:
            cause = "Part of it lies in a solid, outside the meshes or under an earlier vent, or did before"
            other._mark(
                f"{found_mj / expected_mj:.0%} of its heat",
                f"it gives {found_mj:,.0f} MJ, not {expected_mj:,.0f}. {cause}",
            )
        return other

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
        moved = self._edited(f"{building} {_offset_text(offset)}", edits.move_building, self.scenario, building, offset)
        moved._require_standing(self)
        (volume, undersides), (old_volume, old_undersides) = (_bulk(design.scenario) for design in (moved, self))
        cell_m = self.scenario.grid.cell_sizes.min()
        if abs(volume - old_volume) > cell_m**3 / 2:
            cause = "It reaches into another obstruction or out of the meshes, or snaps to other cells"
            moved._mark(f"{volume - old_volume:+.3g} m³", f"the buildings' volume changes. {cause}")
        if undersides > old_undersides + cell_m**2 / 2 and not dz_m:
            moved._mark("off the ground", "part of it now hangs in the air. Lower it with dz_m")
        return moved._said_if_unchanged(self, _SNAPS_BACK) if any(offset) else moved

    def add(self, building: str, xb: tuple[float, ...], surface: str = "INERT") -> Self:
        """Add a box with the bounds `xb`, in m, and a &SURF of the input. It is not part of the house."""
        return self._edited(f"{building} added", edits.add_building, building, xb, surface)._require_standing(
            self, building
        )

    def remove(self, building: str) -> Self:
        return self._edited(f"no {building}", edits.remove_building, self.scenario, building)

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
        moved = self._with_fireline(f"fireline {_offset_text(offset)}", offset, 1, 1)
        return moved._said_if_unchanged(self, _SNAPS_BACK) if any(offset) else moved

    def scale_fireline(self, strength: float = 1.0, length: float = 1.0) -> Self:
        """Multiply its heat per m² or m³, or stretch it about its middle along x or y, whichever is longer."""
        for name, factor in (("strength", strength), ("length", length)):
            _require(name, factor, "a factor above 0", factor > 0)
        change = f"fireline ×{strength:g}" + f" and ×{length:g} as long" * (length != 1)
        return self._with_fireline(change, (0.0, 0.0, 0.0), strength, length)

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
        comments = ["! " + one_line(f"Made from {self._path.name} with: {', '.join(self.changes) or 'no change'}")]
        comments += [HOUSE_COMMENT + name for name in self._house]
        text = HOUSE_LINE.sub("", rewrite.text()) if self._house else rewrite.text()
        with claim_output(path, overwrite, self._files), atomic_path(path, overwrite) as scratch:
            scratch.write_text("\n".join([*comments, text]), "utf-8")
        return path


def _require(name: str, value: float, wanted: str, holds: bool) -> None:
    if not (holds and math.isfinite(value)):
        raise FireNetError(f"{name} is {value:g}. Give {wanted}.")


def _offset_text(offset_m: tuple[float, ...]) -> str:
    parts = [f"{value:+g} m in {axis}" for axis, value in zip("xyz", offset_m, strict=True) if value]
    return " and ".join(parts) or "in place"


def _bulk(scenario: Scenario) -> tuple[float, float]:
    """The buildings' volume in m³, and the area of all that looks down in m²."""
    grid = scenario.grid
    volume = (grid.size_of_cells(np.flatnonzero(grid.cell_kind == Cell.SOLID)) ** 3).sum()
    return float(volume), float(scenario.face_areas[scenario.faces.orientation == -3].sum())


def _cells_of(scenario: Scenario) -> list[np.ndarray]:
    """Where everything is."""
    faces, placed = scenario.faces, (scenario.vegetation, *(source.strength for source in scenario.sources))
    return [scenario.grid.cell_kind, faces.cell, faces.role, *(own.cells for own in placed)]
