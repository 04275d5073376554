import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from torch.nn import functional

from firenet.backends import BACKENDS as REGISTERED
from firenet.backends import HaloConvolution, LinearMap
from firenet.backends.boxes import PaddedBoxes
from firenet.backends.conformance import relative_difference
from firenet.backends.switches import arithmetic
from firenet.backends.winograd import slabs
from firenet.backends.winograd.tiles import TiledBox
from firenet.grid.blocks import Grid
from firenet.grid.halo import node_stencil
from firenet.grid.nodes import Nodes
from firenet.grid.random_layout import random_grid
from tests.support import BACKENDS, DEVICES, require_backend


def assert_same_with_gradients(ours, theirs, inputs):
    projection = torch.randn_like(theirs)
    assert relative_difference(ours, theirs) < 1e-5
    for pair in zip(*(torch.autograd.grad(output, inputs, projection) for output in (ours, theirs)), strict=True):
        assert relative_difference(*pair) < 1e-5


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(("seed", "size"), [(0, 1.0), (1, 0.8)])
def test_blocks_with_their_halo_equal_conv3d_on_the_undivided_grid(backend, device, seed, size):
    require_backend(backend, device)
    torch.manual_seed(seed)
    grid = Grid.of_gas(random_grid(seed, (size, 3 * size)).blocks)
    grid = Grid.of_gas(
        [type(b)(b.origin, tuple(round(n * b.cell_size / size) for n in b.cells), size) for b in grid.blocks]
    )
    nodes = Nodes.of(grid)
    convolve = HaloConvolution(REGISTERED[backend](node_stencil(nodes), torch.device(device)))
    x, y, z = np.rint((nodes.positions - grid.low) / size).astype(int).T
    shapes = (5, z.max() + 1, y.max() + 1, x.max() + 1), (5,), (5,), (7, 5, 3, 3, 3), (7,)
    field, air, ground, weight, bias = inputs = [torch.randn(s, device=device, requires_grad=True) for s in shapes]

    padded = air[:, None, None, None].repeat(1, *(n + 2 for n in field.shape[1:]))
    padded[:, 0] = ground[:, None, None]
    padded[:, 1:-1, 1:-1, 1:-1] = field
    with arithmetic("fp32"):
        ours = convolve(field[:, z, y, x].T, torch.where(convolve.padding_is_ground, ground, air), weight, bias)
        assert_same_with_gradients(ours, functional.conv3d(padded, weight, bias)[:, z, y, x].T, inputs)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(
    st.lists(st.tuples(st.integers(1, 21), st.integers(1, 5), st.integers(1, 5)), min_size=1, max_size=3), st.booleans()
)
def test_winograd_equals_conv3d_at_any_depth(shapes, small_slabs):
    torch.manual_seed(0)
    sizes = [int(np.prod(np.add(shape, 2))) for shape in shapes]
    rows, weight, bias = inputs = [torch.randn(s, requires_grad=True) for s in ((sum(sizes), 3), (4, 3, 3, 3, 3), (4,))]
    boxes = [part.T.reshape(3, *np.add(shape, 2)) for part, shape in zip(rows.split(sizes), shapes, strict=True)]
    expected = torch.cat([functional.conv3d(box, weight, bias).flatten(1).T for box in boxes])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(slabs, "SLAB_VALUES", 1 if small_slabs else slabs.SLAB_VALUES)
        assert_same_with_gradients(slabs.convolve_boxes(rows, weight, bias, shapes), expected, inputs)
    tiled = TiledBox(shapes[0]).convolve(rows[: sizes[0]], weight, bias)
    assert_same_with_gradients(
        tiled, functional.conv3d(rows[: sizes[0]].T.reshape(boxes[0].shape), weight, bias).flatten(1).T, inputs
    )
    small = [np.minimum(shapes[0], 6).tolist()]
    box = rows[: np.prod(np.add(small, 2))]
    assert_same_with_gradients(
        PaddedBoxes(small).convolve(box, weight, bias), PaddedBoxes(small).convolve_directly(box, weight, bias), inputs
    )


@torch.no_grad()
def test_a_kernel_that_is_changed_behind_autograds_back_is_transformed_again():
    box, rows, weight, bias = TiledBox((4, 4, 4)), torch.randn(6**3, 3), torch.randn(4, 3, 3, 3, 3), torch.zeros(4)
    before = box.convolve(rows, weight, bias)
    weight.numpy()[:] *= 2
    assert relative_difference(box.convolve(rows, weight, bias), 2 * before) < 1e-5


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("scatter", ["builtin", "torch_scatter"])
@pytest.mark.parametrize("shape", [(30, 20), (0, 20), (30, 0)])
def test_a_linear_map_equals_its_matrix(scatter, device, shape):
    if scatter == "torch_scatter":
        pytest.importorskip("torch_scatter")
    random = np.random.default_rng(0)
    matrix = random.normal(size=shape) * (random.random(shape) < 0.1)  # with some empty rows and columns
    values = torch.randn(shape[1], 6, device=device, requires_grad=True)
    ours = LinearMap(sparse.csr_array(matrix), torch.device(device), scatter)(values)
    assert_same_with_gradients(ours, torch.tensor(matrix).to(values) @ values, [values])


READ_SWITCHES = """
import torch
from firenet.backends.switches import arithmetic
b = torch.backends

def switches():
    found = [op.fp32_precision for op in (b, b.cuda.matmul, b.mkldnn.matmul, b.cudnn, b.cudnn.conv, b.cudnn.rnn)]
    for read in (torch.get_float32_matmul_precision, lambda: b.cuda.matmul.allow_tf32, lambda: b.cudnn.allow_tf32):
        try:
            found.append(read())
        except RuntimeError:
            found.append("raises")
    return found

for choice in (
    "pass",
    "b.cuda.matmul.fp32_precision = 'tf32'",
    "torch.set_float32_matmul_precision('high')",
    "torch.set_float32_matmul_precision('medium')",
    "b.cudnn.allow_tf32 = False",
):
    exec(choice)
    before = switches()
    for precision in ("fp32", "tf32", "bf16"):
        with arithmetic(precision):
            rounds = precision == "tf32"
            assert switches()[-3:] == ["high" if rounds else "highest", rounds, rounds], (choice, switches())
        assert switches() == before, (choice, precision, before, switches())
"""


def test_torchs_precision_can_be_read_during_a_step_and_is_put_back_exactly():
    subprocess.run([sys.executable, "-c", READ_SWITCHES], check=True)
