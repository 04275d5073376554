"""That the benchmarks measure the right thing. How fast anything is, is not tested."""

import numpy as np
import pytest
import torch

from firenet import compare
from firenet.backends.conformance import relative_difference
from firenet.benchmark import jobs
from firenet.benchmark.bench import step_times
from firenet.benchmark.layouts import generated_scenario
from firenet.benchmark.plain import PlainDomain
from firenet.data import Domain, Runtime
from firenet.grid.random_layout import random_grid
from firenet.meters import peak_bytes
from tests.support import BACKENDS, narrow_model, on_grid, stirred

FP32 = Runtime(device="cpu", precision="fp32")


@pytest.mark.parametrize("sizes", [(0.5, 1.0, 2.0), (1.0,)])
def test_the_plain_baseline_computes_the_same_network(sizes, tiny_scene):
    scenario, model, results = on_grid(tiny_scene.scenario, random_grid(3, sizes)), narrow_model(), []
    for domain in (Domain(scenario, FP32), PlainDomain(scenario, FP32)):
        state = model(domain.state_of(stirred(scenario)), domain.forcing.between(np.array([1, 1.5]))[0], domain)
        loss = model.encode_gas(state, domain).square().mean() + model.encode_wall(state, domain).square().mean()
        results.append([state.gas, state.faces, *torch.autograd.grad(loss, list(model.parameters()))])
    assert max(map(relative_difference, *results)) < 1e-5


def test_the_floor_runs_exactly_the_convolutions_of_a_step(tiny_scene, monkeypatch):
    domain, model, calls = Domain(tiny_scene.scenario, FP32), narrow_model(widths=(8, 12, 16, 20)), []
    backend = type(domain.nodes.backend)
    convolve = backend.convolve
    monkeypatch.setattr(backend, "convolve", lambda *a: calls.append((a[1].shape, a[2].shape)) or convolve(*a))
    jobs.rollout_step(model, domain)()
    in_a_step, calls[:] = sorted(calls), []
    jobs.convolutions_alone(model, domain)()
    assert sorted(calls) == in_a_step
    assert len(calls) == 9


def test_a_generated_layout_fills_its_domain_with_mixed_blocks():
    grid = generated_scenario("30k").grid
    assert (grid.cell_counts.prod(axis=1) * grid.cell_sizes**3).sum() == np.prod(grid.high - grid.low)
    assert set(grid.cell_sizes) == {0.5, 1, 2}
    assert len({block.cells for block in grid.blocks}) > 5


def test_step_times_has_the_headline_figures(tiny_scene, tmp_path):
    row = step_times(str(tiny_scene.path), FP32, tmp_path, quick=True)
    assert row["rollout_speedup"] == row["plain_rollout_step_s"] / row["rollout_step_s"]
    assert min(row["training_speedup"], row["conv_floor_share"]) > 0


def test_the_memory_gauge_sees_the_peak_and_not_the_sum():
    def job():
        for size in (2**20, 2**22, 2**21):
            torch.ones(size)

    assert peak_bytes(job, torch.device("cpu")) == pytest.approx(4 * 2**22, rel=0.01)


def test_compare_has_a_row_for_each_backend(tiny_scene):
    rows = compare(tiny_scene, narrow_model(), rounds=1)
    assert [row["backend"] for row in rows] == [*BACKENDS, "dense"]
    assert rows[0]["gradient_difference"] == 0 < rows[2]["gradient_difference"] < 1e-5
