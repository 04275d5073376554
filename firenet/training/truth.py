"""What training knows of one scene beyond a window's frames: its peaks, its dead zones and its fuel release."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from jaxtyping import Float
from scipy.integrate import cumulative_trapezoid

from firenet.evaluation.frames import scene_frames
from firenet.evaluation.measurements import Measurements, measure_frames, ratios
from firenet.fields import FACE, STEP_S
from firenet.model import Domain, State
from firenet.scene import Scene
from firenet.training.data import RawFrames, read_frames
from firenet.training.losses import house, totals
from firenet.training.losses.settings import DeadZones
from firenet.training.losses.summary import Summariser, Summary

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


@dataclass
class Survey:
    """What takes a pass over a scene to find. It is small, and is kept from one visit of the scene to the next."""

    peaks: totals.Peaks
    dead_zones: DeadZones
    exposure: totals.Exposure | None = None


class Truth:
    def __init__(
        self,
        scene: Scene,
        domain: Domain,
        twins: Sequence[Path],
        default_zones: DeadZones,
        survey: Survey | None = None,
    ) -> None:
        self.scene, self.domain = scene, domain
        release = vapour_release(scene)
        self.summarise = Summariser(domain, list(release))
        self._release = domain.tensor(np.reshape(list(release.values()), (len(release), len(scene))).T)
        self.survey = survey or self._survey(twins, default_zones)
        self.peaks, self.dead_zones = self.survey.peaks, self.survey.dead_zones

    def _survey(self, twins: Sequence[Path], default_zones: DeadZones) -> Survey:
        probes = {frame: self.summary(self.state(frame), frame) for frame in probe_frames(len(self.scene))}
        peaks = totals.Peaks.of(Summary.stack(list(probes.values())))
        if not twins:
            return Survey(peaks, default_zones)
        walls = self._house_measurements(self.scene)
        spreads = [self._spread(Scene(twin), walls, probes, peaks) for twin in twins]
        widest = {name: max(s[name] for s in spreads if name in s) for spread in spreads for name in spread}
        return Survey(peaks, default_zones.model_copy(update=widest))

    def states(self, frames: RawFrames) -> Iterator[State]:
        for gas, faces in zip(*frames, strict=True):
            yield self.domain.merged(*(values.to(self.domain.device, non_blocking=True).T for values in (gas, faces)))

    def state(self, frame: int, scene: Scene | None = None) -> State:
        return next(self.states(read_frames(scene or self.scene, [frame])))

    def summary(self, state: State, frame: int) -> Summary:
        """With the release from FDS's own totals, which also cover faces that it did not write."""
        summary, reported = self.summarise(state), self._release[frame]
        return summary._replace(release=torch.where(reported.isnan(), summary.release, reported))

    def exposure(self, first: int, last: int) -> totals.Exposure:
        """The house's, from one frame to another."""
        if self.survey.exposure is None:
            steps = np.diff(self.scene.times, prepend=self.scene.times[0])
            parts = [
                self.exposure_rates(self.domain.tensor(self.scene.read("net_flux", frames)[:, self.summarise.house]))
                for frames in self.scene.batches()
            ]
            rates = (torch.cat(series) for series in zip(*parts, strict=True))
            self.survey.exposure = totals.Exposure(*(rate * self.domain.tensor(steps) for rate in rates))
        return totals.Exposure(*(series[first + 1 : last + 1].sum() for series in self.survey.exposure))

    def exposure_rates(self, flux: Float[torch.Tensor, "*step house_face"]) -> totals.Exposure:
        """Per second, at each step."""
        areas = self.summarise.house_areas
        return totals.Exposure((flux * areas).sum(-1), (house.above_limit(flux) * areas).sum(-1))

    def _house_measurements(self, scene: Scene) -> Measurements:
        return measure_frames(self.scene.scenario, scene_frames(scene, names=FACE))

    def _spread(
        self, twin: Scene, walls: Measurements, probes: dict[int, Summary], peaks: totals.Peaks
    ) -> dict[str, float]:
        """How far a twin lies from the scene, in each dead zone's own measure."""
        found = ratios(self._house_measurements(twin), walls)
        keys = {"dose": "house_dose_ratio", "time_above": "time_above_40_ratio"}
        spread = {name: abs(ratio - 1) for name, key in keys.items() if (ratio := found[key]) is not None}
        if not twin.has_gas:
            return spread
        residuals = []
        for frame in (frame for frame in probes if frame < len(twin)):
            ours, theirs = Summary.stack([self.summarise(self.state(frame, twin))]), Summary.stack([probes[frame]])
            residuals.append(totals.gas_residuals(ours, theirs, peaks))
            if len(self.summarise.house):
                residuals[-1]["flux_distribution"] = house.distribution_residual(
                    ours.house_flux, theirs.house_flux, self.summarise.house_areas, peaks.house_flux
                )
        return spread | {n: float(torch.stack([r[n] for r in residuals]).square().mean().sqrt()) for n in residuals[0]}
