"""What the loss terms know of a scene beyond a window's frames: its peaks, its dead zones and its fuel release."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from jaxtyping import Float
from pydantic import NonNegativeFloat
from scipy.integrate import cumulative_trapezoid
from torch import Tensor

from firenet.data import Domain, State
from firenet.data.windows import read_stored
from firenet.fields import CORE, STEP_S, FieldSet
from firenet.grid.faces import Role
from firenet.losses import summary
from firenet.losses.summary import Peaks, Summariser, Summary
from firenet.physics import FLUX_LIMIT
from firenet.records import Record
from firenet.scene import Scene

PROBES = 24
"""How many frames stand for a scene in its peaks, its twins' spread and the model's scaling."""


def probe_frames(frames: int) -> list[int]:
    """Spread over the run and denser at its start, where the fire changes fastest. Each has a frame before it."""
    return np.unique(1 + np.rint((frames - 2) * np.linspace(0, 1, PROBES) ** 2).astype(int)).tolist()


def vapour_release(scene: Scene) -> dict[str, Float[np.ndarray, " frame"]]:
    """FDS's mass-loss rate of each fuel around each frame, in kg/s, less what is prescribed. NaN past its table."""
    scenario, table = scene.scenario, scene.totals()
    released = {}
    for name in (vapour for vapour in scenario.vapours if f"MLR_{vapour}" in table):
        time = table["Time"]
        mass = np.cumsum(table[f"MLR_{name}"] * np.diff(time, prepend=time[0]))
        fine_time = np.linspace(time[0], time[-1], 20 * len(time))
        for source in scenario.sources:
            if source.law.vapour == name and source.law.heat_of_combustion:
                power = source.strength.values @ scenario.grid.size_of_cells(source.strength.cells) ** 3
                burnt = cumulative_trapezoid(source.law.ramp(fine_time), fine_time, initial=0)
                mass -= np.interp(time, fine_time, burnt) * power / source.law.heat_of_combustion
        before, after = ((scene.times + shift).clip(time[0], time[-1]) for shift in (-STEP_S / 2, STEP_S / 2))
        rate = (np.interp(after, time, mass) - np.interp(before, time, mass)) / (after - before).clip(min=1e-6)
        released[name] = np.where(after > before, rate.clip(min=0), np.nan)
    return released


class DeadZones(Record):
    """Relative errors that cost nothing in a long rollout. A scene's twins replace these with their own spread."""

    heat: NonNegativeFloat = 0.02
    """For totals over the domain."""
    fields: NonNegativeFloat = 0.02
    """For totals and means in 16 m cells."""
    dose: NonNegativeFloat = 0.06
    """For the house's dose."""
    time_above: NonNegativeFloat = 0.06
    """For its area × time above 40 kW/m²."""
    flux_distribution: NonNegativeFloat = 0.10
    """For the distribution of the flux over it."""


NO_DEAD_ZONES = DeadZones(heat=0, fields=0, dose=0, time_above=0, flux_distribution=0)


@dataclass
class Statistics:
    """What takes a pass over a scene to find. It is small, and is kept from one visit of the scene to the next."""

    peaks: Peaks
    dead_zones: DeadZones
    exposure: Float[Tensor, "frame 2"] | None = None
    """What each step adds to the house's dose and time above."""


class Targets:
    """An FDS run on a device, as the loss terms compare with it."""

    def __init__(
        self,
        scene: Scene,
        domain: Domain,
        fields: FieldSet = CORE,
        twins: Sequence[Scene] = (),
        default_zones: DeadZones | None = None,
        statistics: Statistics | None = None,
    ) -> None:
        self.scene, self.domain, self.fields = scene, domain, fields
        release = vapour_release(scene)
        self.summarise = Summariser(domain, fields, list(release))
        self._release = domain.tensor(np.reshape(list(release.values()), (len(release), len(scene))).T)
        self.statistics = statistics or self._measure(twins, default_zones or DeadZones())
        self.peaks, self.dead_zones = self.statistics.peaks, self.statistics.dead_zones
        self._learned: dict[tuple[float, bool], Tensor] = {}

    def state(self, frame: int, scene: Scene | None = None) -> State:
        return read_stored(scene or self.scene, [frame], self.fields)[0].state(self.domain, self.fields)

    def summary(self, state: State, frame: int) -> Summary:
        """With the release from FDS's own totals, which also cover faces that it did not write."""
        own, reported = self.summarise(state), self._release[frame]
        return own._replace(release=torch.where(reported.isnan(), own.release, reported))

    def exposure(self, first: int, last: int) -> Float[Tensor, " 2"]:
        """The house's dose, in kJ, and its time above the flux limit, in m²·s, from one frame to another."""
        if self.statistics.exposure is None:
            rates = self.summarise.exposure_rates(self.domain.tensor(self._house_flux(self.scene)))
            self.statistics.exposure = rates * self.domain.tensor(_step_lengths(self.scene)[:, None])
        return self.statistics.exposure[first + 1 : last + 1].sum(0)

    def learned_walls(self, ground_flux_weight: float, learned_pmma: bool) -> Float[Tensor, "face wall_field"]:
        """How much each wall value counts: not at all where it is held, built in, prescribed or not recorded."""
        if (key := (ground_flux_weight, learned_pmma)) not in self._learned:
            scenario, faces = self.domain.scenario, self.domain.scenario.faces
            on_ground = np.isin(faces.role, (Role.GROUND, Role.GROUND_FUEL, Role.BURNER)) & ~faces.is_house
            flux = np.where(on_ground, ground_flux_weight, 1.0)
            counted = {
                "wall_temperature": ~scenario.temperature_is_held,
                "convective_flux": flux,
                "incident_flux": flux,
                "burning_rate": np.isin(
                    faces.role, (Role.GROUND_FUEL, Role.PMMA) if learned_pmma else Role.GROUND_FUEL
                ),
            }
            columns = [counted.get(field.name, 1.0) * faces.recorded for field in self.fields.wall]
            self._learned[key] = self.domain.tensor(np.stack(columns, axis=1))
        return self._learned[key]

    def _house_flux(self, scene: Scene) -> Float[np.ndarray, "frame house_face"]:
        return np.concatenate([scene.read("net_flux", rows)[:, self.summarise.house] for rows in scene.batches()])

    def _measure(self, twins: Sequence[Scene], default_zones: DeadZones) -> Statistics:
        probes = {frame: self.summary(self.state(frame), frame) for frame in probe_frames(len(self.scene))}
        peaks = Peaks.of(Summary.stack(list(probes.values())), self.fields)
        spreads = [self._house_spread(twin) | self._gas_spread(twin, probes, peaks) for twin in twins]
        widest = {name: max(s[name] for s in spreads if name in s) for spread in spreads for name in spread}
        return Statistics(peaks, default_zones.model_copy(update=widest))

    def _house_spread(self, twin: Scene) -> dict[str, float]:
        """How far a twin's dose and time above lie from the scene's."""
        frames, areas = min(len(twin), len(self.scene)), self.domain.scenario.face_areas[self.summarise.house]
        ours, theirs = (
            np.stack([flux, flux > FLUX_LIMIT]) @ areas @ _step_lengths(run)[:frames]
            for run in (twin, self.scene)
            for flux in [self._house_flux(run)[:frames]]
        )
        return {n: float(abs(a / b - 1)) for n, a, b in zip(("dose", "time_above"), ours, theirs, strict=True) if b}

    def _gas_spread(self, twin: Scene, probes: dict[int, Summary], peaks: Peaks) -> dict[str, float]:
        """The rms over the probed frames of a twin's residuals, in each dead zone's own measure."""
        if not twin.has_gas:
            return {}
        measures: dict[str, Callable[..., Tensor]] = {"heat": summary.heat_residual, "fields": summary.coarse_residual}
        if len(areas := self.summarise.house_areas):
            measures["flux_distribution"] = lambda a, b, peaks: summary.flux_distribution_residual(a, b, areas, peaks)
        pairs = [
            (Summary.stack([self.summarise(self.state(frame, twin))]), Summary.stack([true]))
            for frame, true in probes.items()
            if frame < len(twin)
        ]
        residuals = {name: torch.stack([measure(*pair, peaks) for pair in pairs]) for name, measure in measures.items()}
        return {name: float(values.square().mean().sqrt()) for name, values in residuals.items()}


def _step_lengths(scene: Scene) -> Float[np.ndarray, " frame"]:
    return np.diff(scene.times, prepend=scene.times[0])
