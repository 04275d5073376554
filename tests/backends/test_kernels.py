"""The GPU's kernel against SciPy. Triton's interpreter runs it on a CPU too, with TRITON_INTERPRET=1."""

import os

import numpy as np
import pytest
import torch
from scipy import sparse

from firenet.backends import LinearMap
from tests.support import DEVICES

pytest.importorskip("triton")
if DEVICES[-1] != "cuda" and not os.environ.get("TRITON_INTERPRET"):
    pytest.skip("needs a GPU", allow_module_level=True)


@pytest.mark.parametrize("base", ["none", "each row", "spread"])
@pytest.mark.parametrize(
    ("rows", "width", "edges", "dtype"),
    [
        (0, 3, 1, "float32"),
        (700, 1, 2, "float32"),
        (301, 24, 1, "bfloat16"),
        (9, 10, 90, "float32"),
        (33, 200, 3, "float32"),
    ],
)
def test_the_kernel_is_the_sparse_product(rows, width, edges, dtype, base):
    from firenet.backends import kernels

    random, device = np.random.default_rng(rows), torch.device(DEVICES[-1])
    matrix = sparse.csr_array(random.normal(size=(rows, 200)) * (random.random((rows, 200)) < edges / 200))
    values = torch.tensor(random.normal(size=(200, width))).to(getattr(torch, dtype))
    added, of_row = random.normal(size=(rows if base == "each row" else 5, width)), random.integers(-1, 5, rows)
    extras = {"none": [], "each row": [added.astype(np.float32)], "spread": [added.astype(np.float32), of_row]}[base]
    expected = matrix @ values.double().numpy()
    if base != "none":
        expected += added if base == "each row" else added[of_row] * (of_row >= 0)[:, None]
    given = (torch.tensor(extra, device=device) for extra in extras)
    found = kernels.weighted_sum(values.to(device), *LinearMap(matrix, device)._edges, *given)
    torch.testing.assert_close(found.cpu(), torch.tensor(expected).to(values.dtype))
