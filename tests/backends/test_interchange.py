"""One model, one set of weights, any backend."""

import subprocess
import sys

import pytest
import torch

from firenet import FireNetError, check_backend, register_backend, to_hetero_data
from firenet.backends import BACKENDS as REGISTERED
from firenet.backends.conformance import relative_difference
from firenet.backends.dense import DenseBackend
from firenet.backends.switches import arithmetic
from firenet.data import Domain, Runtime
from firenet.fields import GAS
from firenet.grid.random_layout import random_grid
from tests.support import BACKENDS, DEVICES, narrow_model, on_grid, require_backend, stirred

OTHERS = [*({"backend": name} for name in BACKENDS if name != "dense"), {"scatter": "torch_scatter"}]


def outputs_and_gradients(scenario, frame, runtime):
    domain = Domain(scenario, runtime)
    model = narrow_model(widths=(32, 16, 8, 8)).to(domain.device)
    start = domain.state_of(frame)
    start.gas.requires_grad_(), start.faces.requires_grad_()
    with arithmetic("fp32"):
        state = model(start, domain.forcing.between(torch.tensor([2.0, 2.5]).numpy())[0], domain)
        loss = model.encode_gas(state, domain).square().mean() + model.encode_wall(state, domain).square().mean()
        inputs = dict(model.named_parameters()) | {"gas": start.gas, "faces": start.faces}
        gradients = dict(zip(inputs, torch.autograd.grad(loss, list(inputs.values())), strict=True))
    return state.gas_fields | state.face_fields | {f"by {name}": gradient for name, gradient in gradients.items()}


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("choice", OTHERS, ids=str)
@pytest.mark.parametrize("layout", ["tiny", 0, 1])
def test_outputs_and_all_gradients_equal_those_of_dense(choice, layout, device, tiny_scene):
    require_backend(choice["backend"], device) if "backend" in choice else pytest.importorskip("torch_scatter")
    scenario, frame = tiny_scene.scenario, tiny_scene.frame(8)
    if layout != "tiny":
        scenario = on_grid(scenario, random_grid(layout), layout)
        frame = stirred(scenario, layout)
    dense, other = (
        outputs_and_gradients(scenario, frame, Runtime(device=device, precision="fp32", **c)) for c in ({}, choice)
    )
    assert all(dense[name].any() for name in dense if name.startswith("by "))
    assert {name: d for name in dense if not (d := relative_difference(other[name], dense[name])) < 1e-5} == {}


@pytest.mark.parametrize("backend", BACKENDS)
def test_every_backend_passes_the_conformance_check_on_several_threads(backend):
    require_backend(backend)
    threads = torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        assert max(check_backend(backend, layouts=1).values()) < 1e-5
    finally:
        torch.set_num_threads(threads)


class Mirrored(DenseBackend):
    def convolve(self, rows, weight, bias):
        return super().convolve(rows, weight.flip(4), bias)


class Frozen(DenseBackend):
    def convolve(self, rows, weight, bias):
        return super().convolve(rows, weight.detach(), bias)


@pytest.mark.parametrize(
    ("backend", "fault"), [(Mirrored, "conv3d: output by"), (Frozen, "conv3d: weight gradient by")]
)
def test_the_conformance_check_names_what_is_wrong(backend, fault):
    with pytest.raises(FireNetError, match=fault):
        check_backend(backend, layouts=1)


def test_backends_register_by_name_and_by_entry_point(monkeypatch, tmp_path):
    monkeypatch.setattr(REGISTERED, "registered", dict(REGISTERED.registered))
    (tmp_path / "theirs-1.0.dist-info").mkdir()
    (tmp_path / "theirs-1.0.dist-info/METADATA").write_text("Name: theirs\nVersion: 1.0\n")
    (tmp_path / "theirs-1.0.dist-info/entry_points.txt").write_text(
        "[firenet.backends]\ntheirs = firenet.backends.dense:DenseBackend\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    register_backend("mine", Mirrored)
    assert (REGISTERED["mine"], REGISTERED["theirs"]) == (Mirrored, DenseBackend)
    assert REGISTERED.names()[-2:] == ["mine", "theirs"]
    with pytest.raises(FireNetError, match=r"no backend 'spares'.*sparse"):
        REGISTERED["spares"]


@pytest.mark.parametrize(
    ("module", "choice", "command"),
    [
        ("spconv.pytorch", {"backend": "sparse"}, r"pip install '\.\[sparse\]'"),
        ("torch_scatter", {"scatter": "torch_scatter"}, "--no-build-isolation"),
    ],
)
def test_a_missing_package_names_its_install_command(module, choice, command, monkeypatch, tiny_scene):
    monkeypatch.setitem(sys.modules, module, None)
    monkeypatch.delitem(sys.modules, "firenet.backends.sparse", raising=False)
    with pytest.raises(FireNetError, match=command):
        Domain(tiny_scene.scenario, Runtime(**choice))


def test_a_backend_without_bf16_refuses_it(tiny_scene):
    with pytest.raises(FireNetError, match="graph backend has no bf16"):
        Domain(tiny_scene.scenario, Runtime(backend="graph", precision="bf16"))


def test_the_example_backend_conforms_and_runs(tiny_scene):
    result = subprocess.run(
        [sys.executable, "examples/own_backend.py", tiny_scene.path], capture_output=True, text=True, check=True
    )
    assert "im2col" in result.stdout


def test_a_scene_converts_to_a_valid_graph(tiny_scene):
    graph = to_hetero_data(tiny_scene, 8)
    assert graph.validate()
    corners, (source, target) = graph["corner"], graph["corner", "kernel", "corner"].edge_index
    offsets = (corners.pos[source] - corners.pos[target]) / corners.cell_size[target, None]
    torch.testing.assert_close(offsets, graph["corner", "kernel", "corner"].edge_attr)
    assert len(source) + graph["halo", "kernel", "corner"].num_edges == 27 * corners.num_nodes
    pool = graph["corner", "pool", "level_4m"]
    messages = corners.x[pool.edge_index[0], GAS["hrrpuv"]] * pool.edge_weight
    heat = float(messages @ graph["level_4m"].volume[pool.edge_index[1]])
    assert heat == pytest.approx(tiny_scene.scenario.grid.corner_volumes @ tiny_scene.read("hrrpuv", 8), rel=1e-4)
