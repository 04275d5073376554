"""Compiled regions, traced on the CPU as a GPU would trace them."""

from functools import partial

import pytest
import torch
from torch._dynamo.testing import CompileCounterWithBackend

from firenet.backends import compiling
from firenet.backends.conformance import relative_difference
from firenet.backends.operations import fused
from firenet.data import Domain, Runtime
from firenet.grid.random_layout import random_grid
from firenet.model import unroll
from tests.support import narrow_model, on_grid, stirred


@pytest.fixture(autouse=True)
def nothing_compiled(monkeypatch):
    monkeypatch.setattr(compiling, "FEWEST_COMPILED_ROWS", 100)
    monkeypatch.setattr(compiling, "_has_passed", {})
    yield
    compiling._compiled.cache_clear()
    torch.compiler.reset()


def test_one_compilation_serves_every_grid_and_gives_the_eager_gradients(tiny_scene, monkeypatch, caplog):
    counter = CompileCounterWithBackend("aot_eager")
    monkeypatch.setattr(torch, "compile", partial(torch.compile, backend=counter, fullgraph=True))
    model, compilations = narrow_model(), []
    for seed in (0, 1):
        scenario, results = on_grid(tiny_scene.scenario, random_grid(seed)), []
        domain = Domain(scenario, Runtime(device="cpu", precision="fp32"))
        for domain.is_compiled in (True, False):
            *_, end = unroll(model, domain.state_of(stirred(scenario)), domain.forcing.steps(2), domain, recompute=True)
            loss = model.encode_gas(end, domain).square().mean() + model.encode_wall(end, domain).square().mean()
            results.append([end.gas, *torch.autograd.grad(loss, list(model.parameters()))])
        assert max(map(relative_difference, *results)) < 1e-5
        compilations.append(counter.frame_count)
    assert compilations[0] == compilations[1] > 0
    assert "is off" not in caplog.text


def no_compiler(values):
    raise RuntimeError("no C compiler")


@pytest.mark.parametrize(
    ("compiled", "why"),
    [
        (no_compiler, "no C compiler"),
        (lambda values: values**3, "not the plain one"),
        (lambda values: values * values.detach(), "not the plain one"),
    ],
    ids=["fails", "wrong value", "wrong gradient"],
)
def test_a_region_that_fails_its_check_runs_as_written(compiled, why, monkeypatch, caplog):
    monkeypatch.setattr(torch, "compile", lambda *_, **__: compiled)
    values = torch.full((100, 2), 3.0, requires_grad=True)
    with compiling.compiling(True):
        fused(torch.square)(values).sum().backward()
    assert (values.grad == 6).all()
    assert why in caplog.text
