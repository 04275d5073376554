from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode

from firenet import FireNetError, physics, read_scenario
from firenet.backends import dense, operations
from firenet.backends.conformance import relative_difference
from firenet.data import Domain, Runtime
from firenet.data.scaling import compress, expand, floor
from firenet.fields import FACE, GAS, GAS_FIELDS, WALL_FIELDS
from firenet.grid.faces import Role
from firenet.grid.symmetry import SYMMETRIES
from firenet.model import FireNet, ModelSettings, Simulator
from firenet.scene.forcing import CellValues, Ramp, Wind
from tests.conftest import DATA
from tests.support import DEVICES, NARROW, narrow_model


@pytest.fixture(scope="module")
def domain(tiny_scene):
    return Domain(tiny_scene.scenario, Runtime(device="cpu", precision="fp32"))


def step(model, domain, state, start_s=4.0):
    return model(state, domain.forcing.between(np.array([start_s, start_s + 0.5]))[0], domain)


def forecast(model, scenario, steps, start=None, start_s=None):
    return Simulator(model, scenario, device="cpu", precision="fp32", extrapolate=True).forecast(steps, start, start_s)


def assert_close(ours, theirs):
    for name in theirs:
        assert relative_difference(torch.tensor(ours[name]), torch.tensor(theirs[name])) < 1e-4, name


def test_the_full_preset_has_the_specified_layers():
    kernels = [module for module in FireNet().modules() if isinstance(module, nn.Conv3d)]
    assert sorted(kernel.out_channels for kernel in kernels) == [32] * 4 + [128] * 8 + [256] * 6
    assert {kernel.kernel_size for kernel in kernels} == {(3, 3, 3)}


@pytest.mark.parametrize("preset", ["small", "full"])
def test_the_untrained_model_changes_no_transported_field(preset, domain, tiny_scene):
    start = domain.state_of(tiny_scene.frame(8))
    state = step(FireNet(ModelSettings(preset=preset)), domain, start)
    before, after = (s.gas_fields | s.face_fields for s in (start, state))
    for field in GAS_FIELDS + WALL_FIELDS:
        assert torch.equal(after[field.name], before[field.name]) == (field.kind == "change"), field.name


@pytest.mark.parametrize("floor_gradient", [1.0, 0.0])
def test_every_output_of_the_untrained_model_gets_a_gradient(floor_gradient, domain, tiny_scene):
    model = FireNet(ModelSettings(**NARROW, floor_gradient=floor_gradient))
    state, true = step(model, domain, domain.state_of(tiny_scene.frame(8))), domain.state_of(tiny_scene.frame(9))
    ((state.gas - true.gas).abs().sum() + (state.faces - true.faces).abs().sum()).backward()
    for head in (model.gas_head, model.face_head):
        assert head.output.weight.grad.norm(dim=1).min() > 0


def test_splitting_a_block_leaves_the_output_unchanged(tiny_case, tmp_path):
    text = (tiny_case / "tiny.fds").read_text()
    meshes = {
        "IJK=12,8,8, XB=0,12,0,8,0,8": "IJK=9,8,8, XB=0,9,0,8,0,8 /\n&MESH IJK=3,8,8, XB=9,12,0,8,0,8",
        "IJK=12,16,8, XB=12,18,0,8,0,4": "IJK=12,9,8, XB=12,18,3.5,8,0,4 /\n&MESH IJK=12,7,8, XB=12,18,0,3.5,0,4",
    }
    for whole, split in meshes.items():
        text = text.replace(whole, split)
    (tmp_path / "split.fds").write_text(text)
    results = []
    for path, blocks in ((tiny_case / "tiny.fds", 4), (tmp_path / "split.fds", 6)):
        scenario = read_scenario(path)
        grid, frame = scenario.grid, forecast(narrow_model(), scenario, 3)
        assert len(grid.blocks) == blocks
        corners = np.unique(
            np.column_stack([grid.corner_positions(), grid.per_corner(grid.cell_sizes)]), axis=0, return_index=True
        )[1]
        faces = np.lexsort([*scenario.faces.centres(grid).T, scenario.faces.orientation])
        results.append({name: values[corners if name in GAS else faces] for name, values in frame.items()})
    assert np.ptp(results[0]["temperature"]) > 1
    assert_close(*results)


@pytest.mark.parametrize("symmetry", SYMMETRIES[1:], ids=str)
def test_a_turned_scenario_gives_the_turned_result(symmetry, tiny_terrain_scene):
    def wind(u, v):
        return Wind(speed=Ramp.constant(np.hypot(u, v)), direction=Ramp.constant(np.degrees(np.arctan2(-u, -v))))

    scenario = replace(tiny_terrain_scene.scenario, wind=wind(4.0, 1.0))
    grid = scenario.grid
    new_cell = np.argsort(symmetry.turn_cells(grid, np.arange(len(grid.cell_kind))))
    turned = replace(
        scenario,
        grid=symmetry.turn_grid(grid),
        faces=symmetry.turn_faces(grid, scenario.faces),
        wind=wind(*symmetry.turn_vectors(np.array([4.0, 1.0]))),
        vegetation=CellValues(new_cell[scenario.vegetation.cells], scenario.vegetation.values),
        sources=tuple(
            replace(s, strength=CellValues(new_cell[s.strength.cells], s.strength.values)) for s in scenario.sources
        ),
    )
    expected = forecast(narrow_model(), scenario, 2)
    expected |= {name: symmetry.turn_corners(grid, expected[name]) for name in GAS}
    expected["u"], expected["v"] = symmetry.turn_vectors(np.stack([expected["u"], expected["v"]], axis=1)).T
    assert_close(forecast(narrow_model(), turned, 2), expected)


def test_forcing_is_read_at_the_time_being_predicted_and_there_is_no_clock(tiny_scene):
    scenario, model, start = (
        replace(tiny_scene.scenario, wind=Wind(speed=Ramp.constant(4.0))),
        narrow_model(),
        tiny_scene.frame(8),
    )
    at = {
        time_s: forecast(model, scenario, 1, start, time_s)["temperature"] for time_s in (10.0, 18.5, 19.0, 19.5, 150.0)
    }
    # The fireline is steady until 19 s and gone at 20 s.
    np.testing.assert_allclose(at[18.5], at[10.0], rtol=1e-6)
    np.testing.assert_array_equal(at[19.5], at[150.0])
    assert min(np.abs(at[19.0] - at[other]).max() for other in (18.5, 19.5)) > 0.01


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("burning", ["built-in", "learned"])
def test_bounds_and_bookkeeping_hold_by_construction(burning, device, tiny_scene):
    scenario, model = tiny_scene.scenario, narrow_model(head_size=0.3, pmma_burning=burning)
    for head in (model.gas_head, model.face_head):
        head.output.persistence.data.zero_()  # random ones would make each field grow geometrically
    model.face_head.output.bias.data[[FACE["wall_temperature"], FACE["burning_rate"]]] = torch.tensor([0.6, 4.0])
    frames = [frame for _, frame in Simulator(model, scenario, device=device, extrapolate=True).run(12)]
    run = {name: np.array([frame[name] for frame in frames]) for name in frames[0]}
    house, pmma, ground = (scenario.faces.role == role for role in (Role.HOUSE, Role.PMMA, Role.GROUND_FUEL))
    for field in GAS_FIELDS + WALL_FIELDS:
        assert run[field.name].min() >= (-np.inf if field.floor is None else field.floor)
    assert (run["wall_temperature"][:, house] == 20).all()
    emitted = 5.670373e-11 * 293.15**4
    expected = (run["convective_flux"] + 0.9 * (run["incident_flux"] - emitted))[:, house]
    np.testing.assert_allclose(run["net_flux"][:, house], expected, rtol=1e-4, atol=1e-4)
    np.testing.assert_allclose(run["dose"][-1, house], 0.5 * expected[1:].sum(0), rtol=1e-3, atol=1e-2)
    np.testing.assert_allclose(-np.diff(run["fuel"], axis=0), 0.5 * run["burning_rate"][1:], atol=1e-6)
    assert (np.diff(run["fuel"], axis=0) <= 0).all()
    assert (run["fuel"][-1, ground] == 0).any()
    assert not run["burning_rate"][:, ~pmma & ~ground].any()
    was_hot, burns = np.maximum.accumulate(run["wall_temperature"][:, pmma]) >= 371, run["burning_rate"][:, pmma] > 0
    assert burns.any()
    assert not was_hot[:2].all()
    assert not (burns & ~was_hot).any()


def test_heat_release_has_the_prescribed_fireline_as_its_floor_as_in_fds(domain, tiny_scene):
    heat = step(FireNet(ModelSettings(**NARROW)), domain, domain.ambient_state()).gas_fields["hrrpuv"].detach()
    assert float(heat.double() @ domain.volumes[:, 0].double()) == pytest.approx(900 * 3 * 6, rel=1e-5)
    for frame in range(3, 13):
        assert (domain.state_of(tiny_scene.frame(frame)).gas_fields["hrrpuv"] > 0.999 * heat - 1e-3).all()


def test_solid_nodes_stay_at_ambient(domain):
    state = step(narrow_model(), domain, start := domain.ambient_state())
    solid = ~domain.is_gas[:, 0]
    assert solid.any()
    assert torch.equal(state.gas[solid], start.gas[solid])


@pytest.mark.parametrize("frame", [0, 10], ids=["wind in solids", "fluxes of a fuel bed"])
def test_what_only_fds_writes_does_not_reach_the_next_state(domain, tiny_scene, frame):
    model, true = narrow_model(), domain.state_of(tiny_scene.frame(frame))
    if frame:
        faces = true.face_fields | physics.derived_fluxes(true.face_fields, domain.face_properties.emissivity)
        own = replace(true, faces=torch.stack(list(faces.values()), dim=1))
    else:
        own = replace(true, gas=torch.where(domain.is_gas, true.gas, domain.ambient_state().gas))
    assert torch.equal(step(model, domain, true).faces, step(model, domain, own).faces)


def test_a_step_never_needs_a_value_on_the_host(tiny_scene, monkeypatch):
    """Tensors on the meta device have no values, and cannot be mixed with the CPU's: a stand-in for a GPU."""
    monkeypatch.setattr(Runtime, "torch_device", lambda _: torch.device("meta"))
    domain = Domain(tiny_scene.scenario, Runtime(precision="bf16"))
    model = narrow_model().to("meta")
    state = step(model, domain, domain.ambient_state())
    (state.gas.sum() + state.faces.sum()).backward()
    assert (state.gas.dtype, model.network.first_layer.weight.grad.dtype) == (torch.float32, torch.float32)


def test_bf16_stays_near_fp32(tiny_scene):
    start, model = tiny_scene.frame(8), narrow_model()
    exact, rounded = (
        Simulator(model, tiny_scene.scenario, precision=p).forecast(1, start)["w"] - start["w"]
        for p in ("fp32", "bf16")
    )
    assert 0 < np.linalg.norm(rounded - exact) / np.linalg.norm(exact) < 0.02


def test_scaling_turns_back_and_has_no_ceiling():
    values = torch.tensor([-1e6, -3.0, 0.0, 1e-4, 0.5, 1e12], dtype=torch.float64)
    torch.testing.assert_close(expand(compress(values)), values)
    assert torch.autograd.gradcheck(compress, values[1:-1].requires_grad_())


@pytest.mark.parametrize("share", [1.0, 0.02])
def test_a_floor_passes_its_share_of_the_gradient(share):
    values = torch.tensor([-2.0, 3.0], requires_grad=True)
    floored = floor(values, torch.tensor(0.0), 5.0, share)
    floored.sum().backward()
    assert (floored.tolist(), values.grad.tolist()) == ([0, 3], pytest.approx([share, 1]))


@pytest.mark.parametrize(("target", "end"), [(-1.0, -5), (2.0, 2)])
def test_descent_sinks_a_value_only_so_far_under_its_floor_and_lifts_it_from_any_depth(target, end):
    value = torch.tensor([3.0 if target < 0 else -9.0], requires_grad=True)
    optimiser = torch.optim.SGD([value], lr=0.05)
    for _ in range(200):
        optimiser.zero_grad()
        (floor(value, torch.tensor(0.0), 5.0, 1.0) - target).square().sum().backward()
        optimiser.step()
    assert value.item() == pytest.approx(end, abs=0.1)


def test_density_matches_air_at_room_temperature():
    assert physics.density(20.0) == pytest.approx(1.2, abs=0.005)


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(dense, "FEWEST_NODES_IN_CHUNKS", 0)
    monkeypatch.setattr(dense, "CHUNK_ROWS", 1)
    monkeypatch.setattr(operations, "CACHED_VALUES", 2**8)


def assert_same_with_and_without_gradients(model, scene, precision="fp32", tolerance=1e-5):
    domain = Domain(scene.scenario, Runtime(device="cpu", precision=precision))
    assert len(domain.nodes.backend.chunks()) > len(domain.nodes.backend.stencil.box_shape)
    start, before = domain.state_of(scene.frame(8)), domain.state_of(scene.frame(8))
    with torch.no_grad():
        in_chunks = step(model, domain, start)
    whole = step(model, domain, start)
    assert relative_difference(in_chunks.gas - before.gas, whole.gas - before.gas) < tolerance
    assert relative_difference(in_chunks.faces - before.faces, whole.faces - before.faces) < tolerance


@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-5), ("bf16", 1e-2)])
@pytest.mark.parametrize(
    ("norm", "activation"), [("layer", "gelu"), ("rms", "silu"), ("group", "tanh"), ("none", "relu")]
)
def test_a_rollout_in_small_chunks_equals_the_step_that_training_takes(
    tiny_scene, small_chunks, precision, tolerance, norm, activation
):
    model = narrow_model(norm=norm, activation=activation)
    assert_same_with_and_without_gradients(model, tiny_scene, precision, tolerance)


class OverAllNodes(nn.Module):
    def forward(self, values):
        return (values - values.mean(0)) / values.std(0)


@pytest.mark.parametrize("norm", [lambda: nn.GroupNorm(2, 8), lambda: nn.BatchNorm1d(8), OverAllNodes])
def test_any_module_put_in_a_layer_does_its_own_arithmetic_on_all_rows(norm, tiny_scene, small_chunks):
    model = narrow_model()
    for layer in (model.network.encoder[0][0], model.network.decoder[0][1]):
        layer.norm, layer.activation = norm(), nn.PReLU()
    assert_same_with_and_without_gradients(model, tiny_scene)


@torch.no_grad()
def test_hooks_see_whole_tensors_that_nothing_changes_afterwards(tiny_scene, small_chunks):
    domain, model, seen = Domain(tiny_scene.scenario, Runtime(device="cpu", precision="fp32")), narrow_model(), []
    layer = model.network.encoder[0][0]
    for module in (model.network.first_layer, layer.norm, layer, model.network.decoder[0][0], model.gas_head):
        module.register_forward_hook(lambda _, __, output: seen.append((output, output.clone())))
    step(model, domain, domain.state_of(tiny_scene.frame(8)))
    assert [len(output) for output, _ in seen] == domain.node_counts * 5
    assert all(torch.equal(*pair) for pair in seen)


@pytest.mark.parametrize("levels", [(), (3.0,), (4.0, 16.0), (2.5, 6.0, 7.0, 20.0, 50.0)], ids=str)
def test_a_model_may_have_any_levels_and_all_its_weights_matter(levels, domain, tiny_scene):
    model, start = narrow_model(levels=levels), domain.state_of(tiny_scene.frame(8))
    state = step(model, domain, start)
    (model.encode_gas(state, domain).square().sum() + model.encode_wall(state, domain).square().sum()).backward()
    assert len(model.network.encoder) == 1 + len(levels)
    assert [name for name, weight in model.named_parameters() if not weight.grad.any()] == []
    heat = start["hrrpuv"][:, None]
    total = float((heat * domain.volumes).sum())
    for level in domain.levels(levels):
        heat = level.pool(heat)
        assert float((heat * level.volumes).sum()) == pytest.approx(total, rel=1e-5)


@pytest.mark.parametrize("weights", ["cabin", "general"])
def test_the_weights_of_0_3_0_give_the_step_that_it_gave(weights, cabin_scene):
    simulator = Simulator(weights, cabin_scene.scenario, device="cpu", precision="fp32")
    frame, recorded = (
        simulator.forecast(1, cabin_scene.frame(40), cabin_scene.times[40]),
        np.load(DATA / "step_0.3.0.npz"),
    )
    for name, values in frame.items():
        sample = torch.tensor(values[:: 41 if name in GAS else 5])
        assert relative_difference(sample, torch.tensor(recorded[f"{weights}/{name}"])) < 1e-5, name


def test_no_gradient_is_summed_row_by_row_in_bf16(tiny_scene):
    """A CPU would sum in fp32 all the same, but a GPU's atomic additions round each time."""
    sums = []

    class Spy(TorchDispatchMode):
        def __torch_dispatch__(self, operation, types, arguments=(), options=None):
            if "index_add" in str(operation) or "index_put" in str(operation):
                sums.append(arguments[0].dtype)
            return operation(*arguments, **options or {})

    domain = Domain(tiny_scene.scenario, Runtime(device="cpu", precision="bf16"))
    total = step(narrow_model(), domain, domain.ambient_state()).gas.sum()
    with Spy():
        total.backward()
    assert set(sums) == {torch.float32}


def test_a_rank_without_a_gpu_is_told_so_and_a_thread_keeps_its_callers_gpu(monkeypatch):
    for name, value in (("is_available", True), ("device_count", 2), ("current_device", 1)):
        monkeypatch.setattr(torch.cuda, name, lambda value=value: value)
    assert Runtime().on_this_device().device == "cuda:1"
    monkeypatch.setenv("LOCAL_RANK", "2")
    with pytest.raises(FireNetError, match="no GPU for rank 2"):
        Runtime().torch_device()
