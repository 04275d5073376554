from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from firenet import Domain, FireNetError, Runtime, Simulator, load_model, run_freely, unroll
from firenet.backends.conformance import relative_difference
from tests.support import BACKENDS, narrow_model, require_backend

FP32 = Runtime(device="cpu", precision="fp32")


def with_dropout(model):
    layer = model.network.encoder[0][0]
    layer.activation = nn.Sequential(layer.activation, nn.Dropout(0.5))
    return model


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_batch_gives_what_its_members_give_alone(backend, tiny_scene, tiny_terrain_scene):
    require_backend(backend)
    tiny, model = tiny_scene.scenario, narrow_model()
    members = [tiny.with_wind(3, 262), tiny.with_wind(6, 20), tiny.without_fire(), tiny_terrain_scene.scenario]
    members.append(replace(members[0], ambient_c=31.0))
    simulator = Simulator(model, members, backend, "cpu", "fp32", extrapolate=True)
    *_, (_, together) = simulator.run_batch(3)
    assert simulator.domain.members[0].tables is simulator.domain.members[-1].tables
    assert len({float(frame["u"].sum()) for frame in together}) == len(members)
    for scenario, frame in zip(members, together, strict=True):
        for name, alone in simulator.for_scenario(scenario).forecast(3).items():
            assert relative_difference(torch.tensor(frame[name]), torch.tensor(alone)) < 1e-5, name


def test_each_member_of_a_batch_has_its_own_times_and_its_own_gradient(tiny_scene):
    model, starts = narrow_model(), [2, 9]

    def gradients(starts):
        domain = Domain([tiny_scene.scenario] * len(starts), FP32)
        first = domain.state_of([tiny_scene.frame(start) for start in starts])
        forcing = domain.forcing.between(np.array([tiny_scene.times[start : start + 3] for start in starts]))
        first.gas.requires_grad_()
        *_, last = unroll(model, first, forcing, domain)
        return torch.autograd.grad(domain.house_dose_mj(last)[-1], first.gas)[0].split(domain.node_counts)

    (other, own), (alone,) = gradients(starts), gradients(starts[1:])
    assert not other.any()
    assert relative_difference(own, alone) < 1e-5 < alone.norm()


@pytest.mark.parametrize("what", ["wind", "sources"])
def test_the_gradient_of_the_dose_agrees_with_finite_differences(what, cabin_scene):
    model, domain = load_model("cabin").requires_grad_(False), Domain(cabin_scene.scenario, FP32)

    def dose(factor):
        forcing = [step._replace(**{what: factor * getattr(step, what)}) for step in domain.forcing.steps(8)]
        *_, last = unroll(model, domain.ambient_state(), forcing, domain, recompute=factor.requires_grad)
        return domain.house_dose_mj(last)[0]

    factor = torch.tensor(1.0, requires_grad=True)
    (gradient,) = torch.autograd.grad(dose(factor), factor)
    assert float(gradient) == pytest.approx(float(dose(torch.tensor(1.001)) - dose(torch.tensor(0.999))) / 0.002, 0.02)


def test_recomputed_steps_draw_the_same_random_numbers(tiny_scene):
    model, domain, gradients = with_dropout(narrow_model()), Domain(tiny_scene.scenario, FP32), []
    for recompute, seed in ((False, 0), (True, 0), (False, 1)):
        torch.manual_seed(seed)
        *_, last = unroll(model, domain.state_of(tiny_scene.frame(4)), domain.forcing.steps(3, 2.0), domain, recompute)
        loss = model.encode_gas(last, domain).square().mean()
        gradients.append(torch.autograd.grad(loss, model.network.first_layer.weight)[0])
    assert relative_difference(gradients[1], gradients[0]) < 1e-6
    assert relative_difference(gradients[2], gradients[0]) > 1e-2


def test_a_free_run_switches_dropout_off_and_leaves_modes_and_gradients_as_they_were(tiny_scene):
    model, domain = with_dropout(narrow_model()), Domain(tiny_scene.scenario, FP32)
    model.gas_head.eval()
    for state in run_freely(model, domain.ambient_state(), domain.forcing.steps(2), domain):
        assert (torch.is_grad_enabled(), model.network.training, model.gas_head.training) == (True, True, False)
        assert not state.gas.requires_grad
    *_, without = run_freely(narrow_model(), domain.ambient_state(), domain.forcing.steps(2), domain)
    assert torch.equal(state.gas, without.gas)


def test_a_call_for_one_scenario_refuses_a_batch(tiny_scene):
    with pytest.raises(FireNetError, match="holds 2 scenarios"):
        Simulator(narrow_model(), [tiny_scene.scenario] * 2).run(1)
    with pytest.raises(FireNetError, match="one frame of each"):
        Domain(tiny_scene.scenario).state(torch.zeros(2, 3482, 7), torch.zeros(2, 452, 11))
