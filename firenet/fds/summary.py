"""An input file in a few figures."""

from pathlib import Path
from typing import Any

from firenet.fds.input.deck import Deck
from firenet.fds.input.unmodelled import find_unmodelled
from firenet.fds.scenario import Names, assemble, ignored_names, read_walls
from firenet.scene.scenario import describe_scenario


def describe_input(path: Path | str, house: Names = (), ignore: Names = ()) -> dict[str, Any]:
    """What `firenet info` shows of an input file, even one that prediction refuses.

    `unmodelled` has the names that are still to be ignored, and `problems` the other causes for a refusal.
    """
    deck = Deck(path)
    walls, unmodelled = read_walls(deck), find_unmodelled(deck)
    reading = assemble(deck, walls, house, unmodelled.values())
    scenario = reading.scenario
    return describe_scenario(scenario) | {
        "start_s": scenario.start_s,
        "end_s": scenario.end_s,
        "unmodelled": [name for name in unmodelled if name not in ignored_names(ignore)],
        "problems": reading.problems,
        "notes": list(scenario.notes),
    }
