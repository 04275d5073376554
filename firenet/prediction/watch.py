"""Watching a prediction that has no FDS run beside it: when its fire is over, and whether it has left physics."""

from collections import deque

import numpy as np

from firenet.data import Frame
from firenet.fields import STEP_S
from firenet.grid.faces import Role
from firenet.physics import ALIGHT_KG_M2_S, HOT_RISE_K
from firenet.scene import Scenario

QUIET_S = 10.0
"""Nothing must have burnt for this long before a fire counts as out."""
LONGEST_COOLING_S = 60.0
"""A wall that is still hot this long after the fire went out is held there by an ignitor, or by the model's drift."""
HEAT_WINDOW_S, VAPOUR_LAG_S = 20.0, 10.0
"""The heat of the last 20 s is held against the fuel of the last 30 s, since vapour takes time to burn."""
MOST_HEAT_PER_FUEL, NEGLIGIBLE_SHARE, NEGLIGIBLE_KW = 1.25, 0.01, 500.0
"""Heat beyond this factor on the fuel's is false, once it passes both a share of the fire's peak and a least power."""


class FireWatch:
    """Give it every frame of one scenario's rollout."""

    def __init__(self, scenario: Scenario, end_s: float) -> None:
        self.faults: list[str] = []
        """Each way in which the rollout has become unphysical."""
        self.is_over = False
        """Whether a fire has gone out and the walls have cooled, so that all that could follow is the model's drift."""
        self._scenario, faces = scenario, scenario.faces
        heats = np.array([surface.heat_of_combustion for surface in scenario.surfaces])[faces.surface]
        self._kw_per_rate = heats * scenario.face_areas * (faces.role != Role.BURNER)
        self._alight_rate = np.where(faces.role == Role.PMMA, 0, ALIGHT_KG_M2_S)
        self._hot_c = scenario.ambient_faces()["wall_temperature"] + HOT_RISE_K
        self._forced_until_s = _last_forcing_s(scenario, end_s)
        self._heat_kw: deque[float] = deque(maxlen=round(HEAT_WINDOW_S / STEP_S))
        self._fuel_kw: deque[float] = deque(maxlen=round((HEAT_WINDOW_S + VAPOUR_LAG_S) / STEP_S))
        self._peak_kw, self._last_burning_s = 0.0, np.inf

    @np.errstate(all="ignore")
    def add(self, time_s: float, frame: Frame, heat_kw: float | None = None) -> None:
        """With `heat_kw`, the frame need not have its gas."""
        prescribed_kw = float(self._scenario.prescribed_power_kw(np.array([time_s]))[0])
        heat_kw = float(frame["hrrpuv"] @ self._scenario.grid.corner_volumes) if heat_kw is None else heat_kw
        self._heat_kw.append(heat_kw)
        self._fuel_kw.append(float(frame["burning_rate"] @ self._kw_per_rate) + prescribed_kw)
        self._peak_kw = max(self._peak_kw, self._fuel_kw[-1])
        if prescribed_kw > 0 or (frame["burning_rate"] > self._alight_rate).any():
            self._last_burning_s = time_s
        out_for_s = time_s - self._last_burning_s if time_s > self._forced_until_s else 0.0
        heat_mj, fuel_mj = (sum(series) * STEP_S / 1e3 for series in (self._heat_kw, self._fuel_kw))
        negligible_mj = max(NEGLIGIBLE_SHARE * self._peak_kw, NEGLIGIBLE_KW) * HEAT_WINDOW_S / 1e3
        false_heat = heat_mj > MOST_HEAT_PER_FUEL * fuel_mj + negligible_mj
        cooled = (frame["wall_temperature"] < self._hot_c).all()
        if not (np.isfinite(heat_kw) and all(np.isfinite(values).all() for values in frame.values())):
            self.faults = self.faults or [f"the rollout ran away at {time_s:g} s, to values that are not finite"]
        elif false_heat:
            self.faults = self.faults or [
                f"the rollout gives heat without fuel: {heat_mj:,.0f} MJ in the {HEAT_WINDOW_S:g} s up to "
                f"{time_s:g} s, from fuel that holds {fuel_mj:,.0f} MJ"
            ]
        self.is_over = bool(out_for_s >= (QUIET_S if cooled else LONGEST_COOLING_S))


def _last_forcing_s(scenario: Scenario, end_s: float) -> float:
    """After this time no source gives heat or fuel, and no ignitor grows hotter."""
    last_s = scenario.start_s
    for law in (source.law for source in scenario.sources):
        times = np.unique(np.clip([scenario.start_s, *law.ramp.x, end_s], scenario.start_s, end_s))
        shares = law.ramp(times)
        acts = np.diff(shares) > 0 if law.kind == "ignitor" else np.maximum(shares[:-1], shares[1:]) > 0
        last_s = times[1:][acts].max(initial=last_s)
    return float(last_s)
