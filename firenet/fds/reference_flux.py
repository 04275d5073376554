"""Fitting the reference flux of a burning law to a run, where the input does not give it."""

from dataclasses import replace

import numpy as np
from jaxtyping import Float

from firenet.fds.case import Case
from firenet.fds.input.burning import has_unknown_reference_flux
from firenet.fds.scenario import AREA_FACTOR_MARK
from firenet.scene.scenario import Scenario
from firenet.scene.surfaces import BurningLaw, Surface

_CANDIDATES = np.geomspace(0.25, 16, 833)
"""Multiples of REFERENCE_HEAT_FLUX, 0.5% apart."""
_MOST_FACES = 200
"""Of each surface. More would slow the fit without changing it."""


def with_fitted_reference_fluxes(case: Case) -> Scenario:
    """The case's scenario, with one constant flux fitted for each &SURF on which INERT_Q_REF is off."""
    scenario = case.scenario
    surfaces, notes = list(scenario.surfaces), list(scenario.notes)
    for name, record in case.deck.named("SURF").items():
        laws = {n: s.burning for n, s in enumerate(surfaces) if _is_copy_of(s, name) and s.burning}
        if not laws or not has_unknown_reference_flux(record):
            continue
        samples = _samples(case, list(laws))
        given = next(iter(laws.values())).reference_flux
        if not any(rate.sum() > 0 for _, _, rate in samples):
            notes.append(
                f"INERT_Q_REF is off on '{name}', which never burns: its reference flux stays {given:g} kW/m²."
            )
            continue
        errors = [
            sum(
                ((_rate(law, given * factor, *sample[:2]) - sample[2]) ** 2).sum()
                for law, sample in zip(laws.values(), samples, strict=True)
            )
            for factor in _CANDIDATES
        ]
        fitted = float(given * _CANDIDATES[np.argmin(errors)])
        misfit = np.sqrt(min(errors) / sum((rate**2).sum() for _, _, rate in samples))
        for number, law in laws.items():
            surfaces[number] = surfaces[number].model_copy(
                update={"burning": law.model_copy(update={"reference_flux": fitted})}
            )
        notes.append(
            f"INERT_Q_REF is off on '{name}', so its reference flux was fitted to the run: {fitted:.3g} kW/m² in place "
            f"of {given:g}, which leaves {misfit:.0%} rms error in the burning rate."
        )
    return replace(scenario, surfaces=tuple(surfaces), notes=tuple(notes))


def _is_copy_of(surface: Surface, name: str) -> bool:
    return surface.name == name or surface.name.startswith(name + AREA_FACTOR_MARK)


def _samples(case: Case, surfaces: list[int]) -> list[Float[np.ndarray, "3 sample"]]:
    """For each surface: energy since ignition, scaling flux and FDS's burning rate, wherever a face is alight."""
    faces = case.scenario.faces
    chosen = [np.flatnonzero((faces.surface == surface) & faces.recorded) for surface in surfaces]
    chosen = [own[:: 1 + len(own) // _MOST_FACES] for own in chosen]
    parts: list[list[np.ndarray]] = [[] for _ in surfaces]
    for _, fields in case.face_frames(case.scenario):
        for part, own in zip(parts, chosen, strict=True):
            lit = fields["ignited"][:, own] > 0
            part.append(
                np.stack(
                    [fields[name][:, own][lit] for name in ("energy_since_ignition", "scaling_flux", "burning_rate")]
                )
            )
    return [np.hstack(part) for part in parts]


def _rate(
    law: BurningLaw, reference_flux: float, energy: Float[np.ndarray, " sample"], flux: Float[np.ndarray, " sample"]
) -> Float[np.ndarray, " sample"]:
    return law.curve(energy / reference_flux) * flux / reference_flux
