import tracemalloc

import numpy as np
import pytest

from firenet.errors import FireNetError
from firenet.evaluation import measure, measure_frames, ratios
from firenet.evaluation.frames import scene_frames
from firenet.evaluation.measurements import amounts
from firenet.evaluation.wall_checks import pmma_buildings
from firenet.grid.faces import Role
from tests.evaluation.doctored import NoChange


def test_the_cabin_has_the_totals_that_fds_reports(cabin_scene):
    run = measure(cabin_scene)
    found = amounts(run, len(run))
    assert found["heat_released"] == pytest.approx(7561e3, rel=0.01)
    assert found["house_dose"] == pytest.approx(391e3, rel=0.01)
    assert found["time_above_40"] == pytest.approx(2586, rel=0.01)
    assert run.walls.ignition_s.min() == 13


def test_the_streamed_deviation_of_w_is_that_of_the_last_phase(tiny_scene):
    w = tiny_scene.read("w")[5:, tiny_scene.scenario.grid.gas_octants > 0]
    run = measure(tiny_scene, phase_edges_s=[1, 2])
    assert run.gas.w_deviation[-1] == pytest.approx(np.sqrt(w.var(axis=0).mean()), rel=1e-5)


def test_heat_aloft_is_the_stored_heat_of_the_gas_above_20_m(cabin_scene):
    scenario = cabin_scene.scenario
    frame = scenario.ambient_gas() | scenario.ambient_faces()
    frame["temperature"] += 10
    gas = measure_frames(scenario, [(0.0, frame)]).gas
    share_of_volume = 48 * 32 * 12 / scenario.grid.corner_volumes.sum()
    assert gas.heat_aloft_kj[0] / gas.cell_totals["E_s"].sum() == pytest.approx(share_of_volume)


def test_a_shorter_rollout_is_compared_over_its_own_frames(tiny_scene):
    found = ratios(measure_frames(tiny_scene.scenario, scene_frames(tiny_scene, 7)), measure(tiny_scene))
    assert found["heat_released_0_3s_ratio"] == found["house_dose_ratio"] == found["plume_liveliness_ratio"] == 1


def test_a_further_frame_costs_less_memory_than_a_byte_a_corner(cabin_scene):
    def peak_bytes(steps):
        tracemalloc.start()
        measure_frames(cabin_scene.scenario, frames(steps))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    def frames(steps):
        for time_s, frame in NoChange(cabin_scene.scenario).run(steps):
            yield time_s, {name: values.copy() for name, values in frame.items()}

    assert peak_bytes(210) - peak_bytes(10) < 200 * cabin_scene.scenario.grid.corner_count


@pytest.mark.parametrize("edges", [[3, 1], [0], [float("nan")]])
def test_phases_must_rise(tiny_scene, edges):
    with pytest.raises(FireNetError, match="rising times"):
        measure(tiny_scene, edges)


def test_a_shed_cut_by_a_mesh_boundary_is_one_building(tiny_scene):
    faces = tiny_scene.scenario.faces
    ((name, members),) = pmma_buildings(tiny_scene.scenario)
    assert name == "shed 1" and len(set(faces.obstruction[members])) > 1
    assert len(members) == ((faces.role == Role.PMMA) & faces.recorded).sum()
