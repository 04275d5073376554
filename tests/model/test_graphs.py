"""Replayed steps against eager ones: on the GPU, or else with a stand-in for its graphs."""

import pytest
import torch

from firenet import train
from firenet.backends.conformance import relative_difference
from firenet.benchmark import jobs
from firenet.data import Domain, Runtime
from firenet.grid.random_layout import random_grid
from firenet.model import ModelSettings, load_model, run_freely, unroll
from firenet.model.graphs import GraphedStep, GraphPool
from firenet.model.unroll import FEWEST_GRAPHED_STEPS
from tests.stand_in_graphs import LaunchCounter, graph_on_the_cpu
from tests.support import DEVICES, NARROW, narrow_model, on_grid, stirred

DEVICE = torch.device(DEVICES[-1])


@pytest.fixture(autouse=True)
def graphs(monkeypatch):
    if DEVICE.type == "cpu":
        graph_on_the_cpu(monkeypatch)


def window(step, model, domain, steps=3):
    """The last state of a window, and the gradient of a loss on all its states."""
    start = domain.state_of(stirred(domain.scenario))
    with domain.active():
        states = list(unroll(step, start, domain.forcing.steps(steps), domain))
        loss = sum(
            model.encode_gas(s, domain).square().mean() + model.encode_wall(s, domain).square().mean() for s in states
        )
        return [states[-1].gas, states[-1].faces, *torch.autograd.grad(loss, list(model.parameters()))]


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_a_graphed_rollout_is_the_eager_one(precision, cabin_scene):
    model, domain = (
        load_model("cabin", DEVICE),
        Domain(cabin_scene.scenario, Runtime(precision=precision)),
    )
    start, forcing = domain.ambient_state(), domain.forcing.steps(2 * FEWEST_GRAPHED_STEPS)
    with torch.no_grad():
        assert GraphedStep.of(model, start, forcing[0], domain)
        eager = list(unroll(model.eval(), start, forcing, domain))
    for ours, theirs in zip(list(run_freely(model, start, forcing, domain)), eager, strict=True):
        torch.testing.assert_close((ours.gas, ours.faces), (theirs.gas, theirs.faces), rtol=0, atol=0)


def test_scenes_that_share_a_pool_get_the_eager_gradients_as_the_weights_change(tiny_scene):
    model, pool = narrow_model().to(DEVICE), GraphPool()
    scenarios = [on_grid(tiny_scene.scenario, random_grid(seed)) for seed in range(3)]
    domains = [Domain(scenario, Runtime(precision="fp32")) for scenario in scenarios]
    steps = [(GraphedStep.of(model, d.ambient_state(), d.forcing.steps(1)[0], d, pool), d) for d in domains]
    for graphed, domain in 2 * steps:
        assert max(map(relative_difference, window(graphed, model, domain), window(model, model, domain))) < 1e-5
        for weight in model.parameters():
            weight.data *= 0.9


def test_a_hook_that_is_added_during_a_rollout_sees_every_later_step(cabin_scene):
    model, domain, calls = load_model("cabin", DEVICE), Domain(cabin_scene.scenario), []
    for step, _ in enumerate(run_freely(model, domain.ambient_state(), domain.forcing.steps(50), domain), 1):
        if step == 40:
            model.gas_head.register_forward_hook(lambda *_: calls.append(1))
    assert len(calls) == 10


def test_training_learns_the_same_weights_with_graphs_as_without(tiny_scene, tmp_path, monkeypatch):
    stages = [{"updates": 6, "steps": 2, "pushforward": [2, 4]}]
    settings = {"scenes": tiny_scene.path, "model": NARROW, "precision": "fp32", "curriculum.stages": stages}
    settings |= {"data.workers": 0, "validate_every": 0}
    replays, backward = [], GraphedStep.backward
    monkeypatch.setattr(GraphedStep, "backward", lambda *given: replays.append(1) or backward(*given))
    graphed = train("spec", settings | {"output": tmp_path / "graphed"})
    monkeypatch.setattr("firenet.model.graphs.MOST_GRAPHED_NODES", 0)
    eager = train("spec", settings | {"output": tmp_path / "eager"})
    assert len(replays) == 12
    torch.testing.assert_close(*(load_model(run.weights).state_dict() for run in (graphed, eager)), rtol=0, atol=1e-4)


def test_a_replay_that_gives_nothing_is_not_used(cabin_scene, monkeypatch, caplog):
    model, domain = load_model("cabin", DEVICE), Domain(cabin_scene.scenario)
    monkeypatch.setattr(torch.cuda.CUDAGraph, "replay", lambda _: None)
    assert GraphedStep.of(model, domain.ambient_state(), domain.forcing.steps(1)[0], domain) is None
    assert "replaying steps is off" in caplog.text


@pytest.mark.skipif(DEVICE.type == "cpu", reason="needs a GPU")
def test_the_gpu_has_the_cpus_states_and_gradients(tiny_scene):
    scenario, results = on_grid(tiny_scene.scenario, random_grid(3)), []
    for device in ("cuda", "cpu"):
        model = narrow_model().to(device)
        results.append(window(model, model, Domain(scenario, Runtime(device=device, precision="fp32"))))
    assert max(map(relative_difference, *results)) < 1e-4


def test_a_replayed_step_and_a_one_step_update_take_few_launches(tiny_scene, monkeypatch):
    graph_on_the_cpu(monkeypatch)
    domain = Domain(tiny_scene.scenario, Runtime(device="cpu"))
    model = jobs.random_model(ModelSettings(widths=(8, 8, 8, 8)))  # the full network's layers
    launches = []
    for job in (jobs.rollout_step(model, domain), jobs.training_update(model, domain, tiny_scene, steps=1)):
        job(), job()
        launches.append(LaunchCounter().count(job, monkeypatch))
    assert 0 < launches[0] < 10
    assert 100 < launches[1] < 700
