"""A scene in a few numbers."""

from dataclasses import asdict
from typing import Any

import numpy as np

from firenet.grid.faces import Role
from firenet.scene.reader import SceneLike, open_scene
from firenet.scene.scenario import WIND_HEIGHT_M


def describe(scene: SceneLike) -> dict[str, Any]:
    """What `firenet info` shows. Values that need the gas are None for a scene without it, or after a runaway."""
    scene = open_scene(scene)
    scenario, grid = scene.scenario, scene.scenario.grid
    scene.require_memory(per_corner=15, per_face=110, doing="Describing")
    peak_c, z = None, grid.low[2] + WIND_HEIGHT_M
    if scene.has_gas:
        hottest = np.max([scene.read("temperature", frames).max() for frames in scene.batches()])
        peak_c = float(hottest) if np.isfinite(hottest) else None
    return {
        "name": scenario.name,
        "title": scenario.title,
        "origin": scene.origin,
        **(asdict(scene.provenance) | {"extrapolated": [*scene.provenance.extrapolated]} if scene.provenance else {}),
        **({"fds_version": scene.fds_version} if scene.fds_version else {}),
        "storage": scene.storage,
        "fields": list(scene.fields.by_name),
        "blocks": len(grid.blocks),
        "cell_sizes_m": np.unique(grid.cell_sizes.round(6)).tolist(),
        "extent_m": (grid.high - grid.low).round(6).tolist(),
        "corners": grid.corner_count,
        "faces": len(scenario.faces),
        "unrecorded_faces": int((~scenario.faces.recorded).sum()),
        "frames": len(scene),
        "last_time": float(scene.times[-1]),
        "ended_early": scene.ended_early,
        "has_gas": scene.has_gas,
        "gas_volume_m3": round(float(grid.corner_volumes.sum()), 6),
        "house_area_m2": round(scenario.house_area_m2, 6),
        "pmma_area_m2": round(scenario.area_of(Role.PMMA), 6),
        "ground_fuel_area_m2": round(scenario.area_of(Role.GROUND_FUEL), 6),
        "ambient_c": scenario.ambient_c,
        "wind_speed_m_s": scenario.wind_speed_m_s,
        "wind_direction_deg": float(scenario.wind.direction(scene.times[0]) + scenario.wind.direction_profile(z)),
        "peak_temperature_c": peak_c,
        "notes": list(scenario.notes),
    }
