"""A check that any backend can be put to: does it compute the convolution, and its gradients?"""

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from firenet.backends.interface import BACKENDS, Backend
from firenet.backends.switches import arithmetic
from firenet.errors import FireNetError
from firenet.grid.halo import node_stencil
from firenet.grid.nodes import Nodes
from firenet.grid.random_layout import random_grid

LARGEST_DIFFERENCE = 1e-5
CHANNELS = ((24, 16), (5, 32), (32, 32))
_PARTS = ("output", "input gradient", "weight gradient", "bias gradient")


def relative_difference(values: Float[Tensor, "..."], reference: Float[Tensor, "..."]) -> float:
    """The norm of the difference over the norm of the reference."""
    values, reference = values.detach().cpu().double(), reference.detach().cpu().double()
    return float((values - reference).norm() / reference.norm().clamp(min=1e-30))


def _results(output: Tensor, gradient: Tensor, inputs: list[Tensor]) -> tuple[Tensor, ...]:
    found = torch.autograd.grad(output, inputs, gradient.to(output), materialize_grads=True)
    return output, *found


@arithmetic("fp32")
def check_backend(backend: str | type[Backend], device: str = "cpu", layouts: int = 3) -> dict[str, float]:
    """The largest relative differences from the convolution's definition in fp64, on random layouts.

    Raises `FireNetError` if one is above 1e-5.
    """
    backend = BACKENDS[backend] if isinstance(backend, str) else backend
    random, differences = torch.Generator().manual_seed(0), []
    for seed in range(layouts):
        stencil = node_stencil(Nodes.of(random_grid(seed)))
        candidate, neighbours = backend(stencil, torch.device(device)), torch.tensor(stencil.neighbours())
        layout = torch.tensor(candidate.layout(), device=device)
        for width_in, width_out in CHANNELS:
            shapes = (stencil.point_count, width_in), (width_out, width_in, 3, 3, 3), (width_out,)
            given = [torch.randn(shape, generator=random) for shape in shapes]
            gradient = torch.randn(stencil.node_count, width_out, generator=random)
            points, weight, bias = exact = [tensor.double().requires_grad_() for tensor in given]
            expected = _results(
                torch.einsum("nki,oik->no", points[neighbours], weight.flatten(2)) + bias, gradient, exact
            )
            points, weight, bias = ours = [tensor.to(device).requires_grad_() for tensor in given]
            output = candidate.convolve(points[layout], weight, bias)
            if output.shape != gradient.shape or not output.requires_grad:
                raise FireNetError(
                    f"{backend.__name__}.convolve must return a differentiable {tuple(gradient.shape)}, one row for "
                    f"each node. It gave {tuple(output.shape)}, with requires_grad={output.requires_grad}."
                )
            differences.append(list(map(relative_difference, _results(output, gradient, ours), expected)))
            with torch.no_grad():
                for rows, nodes, convolve in candidate.chunks():
                    apart = relative_difference(convolve(points[layout[rows]], weight, bias), expected[0][nodes])
                    differences.append([apart, 0, 0, 0])
    worst = dict(zip(_PARTS, np.max(differences, axis=0).tolist(), strict=True))
    if wrong := [f"{part} by {value:.1e}" for part, value in worst.items() if not value <= LARGEST_DIFFERENCE]:
        raise FireNetError(f"{backend.__name__} differs from conv3d: {', '.join(wrong)}. See docs/backends.md.")
    return worst
