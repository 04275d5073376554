"""Fires that the input asks for and the scenario lacks. A prediction without them would show a safe house."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from firenet.fds.burners import Burner
from firenet.fds.input.burning import is_burner
from firenet.fds.input.deck import Deck
from firenet.fds.input.namelist import skipped_records
from firenet.fds.input.record import InputRecord
from firenet.fds.input.unmodelled import find_unrepresented_fire
from firenet.fds.input.usage import surface_names
from firenet.fds.walls import Walls
from firenet.scene.forcing import Ramp, Source

_CAUSES = {
    "heat": "It holds the centre of no gas cell: put its XB inside the domain and outside solids, and a cell thick.",
    "INIT": "It places no particle in the gas: give N_PARTICLES or N_PARTICLES_PER_CELL, in the domain's open air.",
    "VENT": "No wall in the open has its surface: put it on the floor or on an obstruction inside the domain, make "
    "it a cell wide, and list it before any vent that it overlaps.",
    "OBST": "None of its burning sides is in the open: put it inside the domain and clear of other obstructions, "
    "and make it a cell wide.",
    "GEOM": "It lies on unstructured geometry, which the scenario lacks: build that from &OBST records.",
}


def missing_fires(
    deck: Deck, walls: Walls, burners: Sequence[Burner], in_volumes: Mapping[InputRecord, Sequence[Source]]
) -> Iterator[str]:
    """One message for each, with its place and its mend."""
    burning = {name for name, surface in deck.named("SURF").items() if is_burner(deck, surface)}
    boxes = np.concatenate([[-1], *(walls.faces.box[burner.faces] for burner in burners)])
    present = {deck["OBST"][name] for name in np.unique(walls.geometry.obstructions.name[boxes[boxes >= 0]])}
    present |= {burner.vent for burner in burners if burner.vent}
    on_walls = (record for group in ("VENT", "OBST", "GEOM") for record in deck[group] if record not in present)
    missing = [record for record, sources in in_volumes.items() if not sources]
    missing += [record for record in on_walls if burning & surface_names(record)]
    for record in missing:
        kind = "heat" if "HRRPUV" in record else "GEOM" if record.flag("GEOM") else record.group
        yield str(record.error(f"asks for a fire that the scenario lacks. {_CAUSES[kind]}"))
    ramps = [burner.release.ramp for burner in burners] + [s.law.ramp for own in in_volumes.values() for s in own]
    if ramps and _stay_off(deck, ramps):
        yield (
            f"{deck.path} asks for a fire that stays off from {deck.start_s:g} s until T_END={deck.end_s:g}. "
            "Mend its ramp or its timer, or raise T_END."
        )
    if missing or ramps:
        return
    for description in find_unrepresented_fire(deck).values():
        yield f"{deck.path} has no fire without {description}. Give it as a burner vent, or as HRRPUV on an &INIT."
    for line in skipped_records(deck.texts[0], ("INIT", "VENT", "OBST")):
        yield (
            f"{deck.path} has no fire, and FDS takes line {line} for a comment. "
            "Write that record's name in upper case with no tab before its &, or remove it."
        )


def _stay_off(deck: Deck, ramps: Sequence[Ramp]) -> bool:
    """An input without a length of its own is rolled out for as long as the user says."""
    has_length = "T_END" in deck.settings("TIME") and deck.end_s > deck.start_s
    end_s = deck.end_s if has_length else np.inf
    return not any((ramp(np.clip([deck.start_s, *ramp.x, end_s], deck.start_s, end_s)) > 0).any() for ramp in ramps)
