"""The checks on the faces of one free rollout: the house (4), ignition (6) and the bounds (7)."""

from dataclasses import replace

import numpy as np
from jaxtyping import Int
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from firenet.evaluation.comparison import Comparison
from firenet.evaluation.measurements import Measurements
from firenet.evaluation.verdicts import Check, Metric
from firenet.fields import FIELDS
from firenet.grid.faces import Role
from firenet.physics import FLUX_LIMIT
from firenet.scene import Scenario, Scene

IGNITION_WITHIN_S = 2.0


def _rounding(prediction: Scene, name: str, largest: float) -> float:
    """The step in which the file holds values of the field as large as `largest`."""
    if prediction.storage == "16-bit":
        return max(FIELDS[name].resolution, largest * 2**-14)
    return max(1.0, largest) * 2**-20


def house(comparison: Comparison, prediction: Scene) -> Check:
    faces, walls = comparison.scenario.faces, comparison.predicted.walls
    on_house = faces.recorded_house
    if not on_house.any():
        return Check("4", "House", note="The scene has no house faces with wall data.")
    peak = float(np.nan_to_num(walls.peak_net_flux[on_house], posinf=0).max())
    rounding = 4 * _rounding(prediction, "net_flux", peak)  # the identity joins three fluxes and a temperature
    identity = Metric("Largest error of the flux identity, kW/m²", walls.flux_identity_error, high=rounding, spec=".2g")
    if prediction.origin == "fds":
        # FDS writes each flux separately, so the error tells only how the run was averaged and rounded since.
        identity = replace(identity, high=np.inf, note="an FDS run: no limit")
    metrics = (
        comparison.ratio_metric("Dose", "house_dose", low=0.94, high=1.06),
        comparison.ratio_metric(f"Time above {FLUX_LIMIT:g} kW/m²", "time_above_40", low=0.94, high=1.06),
        identity,
    )
    return Check("4", "House", metrics)


def pmma_buildings(scenario: Scenario) -> list[tuple[str, Int[np.ndarray, " face"]]]:
    """A name and the recorded PMMA faces of each group of obstructions that touch."""
    faces, boxes, grid = scenario.faces, scenario.obstructions, scenario.grid
    pmma = np.flatnonzero(faces.recorded_as(Role.PMMA))
    on_ground, pmma = pmma[faces.obstruction[pmma] < 0], pmma[faces.obstruction[pmma] >= 0]
    buildings = [("the ground", on_ground)] if on_ground.size else []
    if not pmma.size:
        return buildings
    used, box_of_face = np.unique(faces.obstruction[pmma], return_inverse=True)
    origins, sizes = grid.origins[boxes.block[used]], grid.cell_sizes[boxes.block[used], None]
    low, high = origins + boxes.low[used] * sizes, origins + boxes.high[used] * sizes + sizes / 100
    rows = [
        sparse.csr_array(((low <= high[[box]]) & (high >= low[[box]])).all(axis=1)[None]) for box in range(len(used))
    ]
    count, group = connected_components(sparse.vstack(rows), directed=False)
    for number in range(count):
        name = scenario.obstruction_names[boxes.name[used[group == number][0]]]
        buildings.append((name or f"building {number + 1}", pmma[group[box_of_face] == number]))
    return buildings


def _first_ignition(comparison: Comparison, name: str, faces: Int[np.ndarray, " face"]) -> Metric:
    true = comparison.truth.walls.ignition_s[faces].min()

    def error(run: Measurements) -> float:
        first = run.walls.ignition_s[faces].min()
        return 0.0 if first == true else float(first - true)

    return comparison.metric(
        f"First ignition of {name}, s after FDS's",
        error,
        low=-IGNITION_WITHIN_S,
        high=IGNITION_WITHIN_S,
        note=f"at {true:g} s in FDS" if np.isfinite(true) else "never in FDS",
        spec="+.1f",
    )


def ignition(comparison: Comparison, prediction: Scene) -> Check:
    buildings = pmma_buildings(comparison.scenario)
    if not buildings:
        return Check("6", "Ignition", note="The scene has no PMMA faces with wall data.")
    true = comparison.truth.walls.ignition_s
    lit = np.isfinite(true)
    walls, is_fds = comparison.predicted.walls, prediction.origin == "fds"
    # FDS's wall can pass its ignition temperature and cool again between two frames. The model's cannot.
    allowance = _rounding(prediction, "wall_temperature", 1000.0) + (walls.fastest_warming_k if is_fds else 0)
    too_early = int((walls.ignition_shortfall_k > allowance).sum())

    def share_on_time(run: Measurements) -> float:
        return float(np.mean(np.abs(run.walls.ignition_s[lit] - true[lit]) <= IGNITION_WITHIN_S))

    note = "an FDS run: by more than one step's warming" if is_fds else ""
    metrics = [Metric("Faces that burn below their ignition temperature", too_early, high=0, note=note, spec="d")]
    metrics += [_first_ignition(comparison, name, faces) for name, faces in buildings]
    if lit.any():
        metrics.append(
            comparison.metric(f"Faces that ignite within {IGNITION_WITHIN_S:g} s", share_on_time, spec=".0%")
        )
    return Check("6", "Ignition", tuple(metrics))


def bounds(comparison: Comparison, prediction: Scene) -> Check:
    run, load = comparison.predicted, comparison.scenario.face_properties.fuel_load
    rounding = _rounding(prediction, "fuel", float(load.max(initial=0)))
    released = Metric("Fuel released by an empty face, kg/m²", None, high=rounding, spec=".2g")
    checked = np.ones(len(load), bool)
    if prediction.origin == "fds":
        # FDS's fuel is summed from samples of its burning rate, and can reach nil while the true fuel has not.
        checked, released = load == 0, replace(released, note="an FDS run: only faces that never held fuel")
    metrics = (
        Metric("Values that are not finite", run.non_finite_values, high=0, spec=",d"),
        Metric("Largest rise of a face's fuel, kg/m²", run.walls.fuel_rise_kg_m2, high=rounding, spec=".2g"),
        replace(released, value=float(run.walls.release_when_empty_kg_m2[checked].max(initial=0))),
        Metric("Lowest Z", run.gas.lowest_mixture_fraction if run.gas else None, low=0, spec=".2g"),
    )
    return Check("7", "Bounds", metrics)
