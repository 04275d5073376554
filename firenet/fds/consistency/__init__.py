"""Whether the input file, the frames and `_hrr.csv` tell of the same run. A scene where they do not would mislead."""

from collections.abc import Mapping
from itertools import chain

import numpy as np
from jaxtyping import Float

from firenet.errors import FireNetError
from firenet.fds.case import Case
from firenet.fds.consistency.air import AirCheck
from firenet.fds.consistency.burning import BurningCheck
from firenet.fds.consistency.heat import HeatCheck
from firenet.fds.consistency.materials import material_mismatches
from firenet.fds.input.unmodelled import find_unrepresented_forcing
from firenet.fds.scenario import Names
from firenet.scene.scenario import Scenario

_EFFECTS_OF_FORCING = {"WIND", "HRR"}
"""Whoever ignores forcing that the scenario lacks has accepted that these differ."""


class ConsistencyCheck:
    """Watches the frames as import streams them. Each mismatch has a name under which it can be ignored."""

    def __init__(self, case: Case, scenario: Scenario, ignore: Names) -> None:
        """Forcing that the scenario cannot hold is refused at once."""
        self._case = case
        self._ignored = {name.upper().removeprefix("&") for name in ([ignore] if isinstance(ignore, str) else ignore)}
        self._forcing = find_unrepresented_forcing(case.deck)
        self._refuse(
            self._forcing, "has forcing that FireNet cannot represent", "Give the fire or the wind in another way"
        )
        if self._forcing:
            self._ignored |= _EFFECTS_OF_FORCING
        self._heat = HeatCheck(case, scenario)
        self._checks = AirCheck(case, scenario), self._heat, BurningCheck(case, scenario)

    @np.errstate(over="ignore", invalid="ignore")  # an unstable run's last values can overflow a sum
    def add(self, batch: slice, values: Mapping[str, Float[np.ndarray, "frame n"]]) -> None:
        for check in self._checks:
            check.add(batch, values)

    @np.errstate(over="ignore", invalid="ignore")
    def conclude(self) -> list[str]:
        """After the last frame: refuses the run, or returns the notes for its scene."""
        found: dict[str, str] = {}
        materials = material_mismatches(self._case.deck, self._case.log_path)
        for name, what in chain(materials, *(check.mismatches() for check in self._checks)):
            found.setdefault(name, f"{name} ({what})")
        self._refuse(found, "does not agree with its run", "Restore the files that FDS read and wrote")
        ignored = (self._forcing | found).values()
        notes = [f"Ignored on import, so the scenario may not be what FDS ran: {what}." for what in ignored]
        return [*notes, *self._heat.notes()]

    def _refuse(self, found: Mapping[str, str], cause: str, mend: str) -> None:
        if refused := [name for name in found if name not in self._ignored]:
            raise FireNetError(
                f"{self._case.deck.path} {cause}: {', '.join(found[name] for name in refused)}. "
                f"Its scene would teach a model something false. {mend}, or import it all the same: "
                f"{' '.join(f'--ignore {name}' for name in refused)}"
            )
