"""What a backend supplies, and the halo that all backends share."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar, NamedTuple

import numpy as np
import torch
from jaxtyping import Float, Int
from scipy import sparse
from torch import Tensor

from firenet.backends.fused import add
from firenet.backends.linear_map import LinearMap, Scatter
from firenet.grid.halo import Stencil


class Portion(NamedTuple):
    """A part of a convolution that can be done alone: some of the rows give some of the nodes."""

    rows: slice
    nodes: slice
    convolve: Callable[[Tensor, Tensor, Tensor], Tensor]


class Backend(ABC):
    """A 3×3×3 convolution over one grid's nodes and halo. It is built once for a scene, and holds no weights."""

    supports_bf16: ClassVar[bool] = False

    def __init__(self, stencil: Stencil, device: torch.device) -> None:
        self.stencil, self.device = stencil, device

    def layout(self) -> Int[np.ndarray, " row"]:
        """The point that each input row of `convolve` holds. Points may repeat; by default all come once, in order."""
        return np.arange(self.stencil.point_count)

    @abstractmethod
    def convolve(
        self, rows: Float[Tensor, "row in"], weight: Float[Tensor, "out in 3 3 3"], bias: Float[Tensor, " out"]
    ) -> Float[Tensor, "node out"]:
        """As `conv3d` without padding would give, the kernel's axes being z, y and x. It must be differentiable."""

    def portions(self) -> list[Portion]:
        """Optional. Without gradients each portion is gathered and convolved in turn, so its rows stay in the cache."""
        return []


class HaloConvolution:
    """Fills the halo straight into a backend's layout, in one gather, and convolves."""

    def __init__(self, backend: Backend, scatter: Scatter = "builtin", dtype: torch.dtype = torch.float32) -> None:
        stencil, device, layout = backend.stencil, backend.device, backend.layout()
        self.backend, self.dtype = backend, dtype
        points = sparse.vstack([sparse.eye_array(stencil.node_count, format="csr"), stencil.halo], format="csr")
        self._gather = LinearMap(points[layout], device, scatter)
        fill = np.concatenate([np.full(stencil.node_count, -1), stencil.halo_fill])[layout]
        outside = np.flatnonzero(fill >= 0)
        self._portions = [(p, slice(*outside.searchsorted([p.rows.start, p.rows.stop]))) for p in backend.portions()]
        self._outside = torch.tensor(outside, device=device)
        self._fill_of_row = torch.tensor(fill[outside], device=device)
        self.fill_is_ground = torch.tensor(stencil.fill_is_ground, device=device)[:, None]

    def __call__(
        self,
        features: Float[Tensor, "node in"],
        fill: Float[Tensor, "fill in"],
        weight: Float[Tensor, "out in 3 3 3"],
        bias: Float[Tensor, " out"],
        residual: Float[Tensor, "node out"] | None = None,
    ) -> Float[Tensor, "node out"]:
        """In fp32, and with `residual` added, which must not be used again."""
        features, weight, bias = (tensor.to(self.dtype) for tensor in (features, weight, bias))
        # Rounded only once spread: going back, a GPU would add up thousands of rows in bf16, one rounding each.
        fill = fill.index_select(0, self._fill_of_row).to(self.dtype)
        if torch.is_grad_enabled() or not self._portions:
            rows = self._gather(features).index_add_(0, self._outside, fill)
            nodes = self.backend.convolve(rows, weight, bias)
            return nodes.float() if residual is None else add(residual, nodes)
        nodes = torch.empty(len(features), len(weight), device=features.device) if residual is None else residual
        store = Tensor.copy_ if residual is None else Tensor.add_
        for portion, outside in self._portions:
            rows = self._gather.some_rows(features, portion.rows)
            rows.index_add_(0, self._outside[outside] - portion.rows.start, fill[outside])
            store(nodes[portion.nodes], portion.convolve(rows, weight, bias))
        return nodes
