"""The input's burning surfaces, against how their faces burnt in the run."""

from collections.abc import Iterator, Mapping

import numpy as np
from jaxtyping import Float

from firenet import physics
from firenet.fds.case import Case
from firenet.fds.input.unmodelled import find_unmodelled
from firenet.fields import STEP_S
from firenet.grid.faces import Role
from firenet.scene.scenario import Scenario
from firenet.scene.surfaces import burning_curves

_MOST_FACES = 200
"""With a burning law. More would slow the import without changing the sums."""
_FEWEST_SAMPLES = 100
"""Of a face alight in a frame. The flux on a face flickers, so fewer say little."""
_SHARE = 0.15
"""By which the sums may differ."""
_INEXACT_LAWS = {"INERT_Q_REF", "REFERENCE_HEAT_FLUX"}
"""The scene's notes say of these that the scenario's law is not quite FDS's."""


class BurningCheck:
    """A prescribed law must give FDS's burning rate, when it is fed FDS's fluxes."""

    def __init__(self, case: Case, scenario: Scenario) -> None:
        self._scenario = scenario
        faces = scenario.faces
        with_law = np.flatnonzero(faces.recorded_as(Role.PMMA) & _INEXACT_LAWS.isdisjoint(find_unmodelled(case.deck)))
        self._with_law = with_law[:: 1 + len(with_law) // _MOST_FACES]
        self._curves = burning_curves(scenario.surfaces, faces.surface[self._with_law])
        self._sums = np.zeros((4, len(self._with_law)))
        """While FDS's face burns: the frames, its rate, and the least and the most that the law gives."""

    def add(self, batch: slice, values: Mapping[str, Float[np.ndarray, "frame n"]]) -> None:
        sampled = (
            values[name][:, self._with_law] for name in ("burning_rate", "energy_since_ignition", "scaling_flux")
        )
        for rate, energy, flux in zip(*sampled, strict=True):
            if rate.any():
                # FDS's face lit at some time within a step, so it may be that far ahead on its curve, or behind.
                laws = [physics.built_in_burning_rate(energy + s * flux, flux, self._curves) for s in (-STEP_S, STEP_S)]
                self._sums += (rate > 0) * np.array([rate > 0, rate, np.minimum(*laws), np.maximum(*laws)])

    def mismatches(self) -> Iterator[tuple[str, str]]:
        faces = self._scenario.faces
        for number, surface in enumerate(self._scenario.surfaces):
            samples, found, least, most = self._sums[:, faces.surface[self._with_law] == number].sum(axis=1)
            if samples >= _FEWEST_SAMPLES and not (1 - _SHARE) * least <= found <= (1 + _SHARE) * most:
                share = (least + most) / 2 / found
                yield "BURNING", f"the input has '{surface.name}' burn at {share:.0%} of its rate in the run"
