"""What a backend supplies, and the halo that all backends share."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar, NamedTuple

import numpy as np
import torch
from jaxtyping import Float, Int
from scipy import sparse
from torch import Tensor

from firenet.backends.linear_map import LinearMap, Scatter, Spread
from firenet.backends.operations import large_empty
from firenet.grid.halo import Stencil
from firenet.registry import Registry


class Chunk(NamedTuple):
    """A part of a convolution that can be done alone: some of the rows give some of the nodes."""

    rows: slice
    nodes: slice
    convolve: Callable[[Tensor, Tensor, Tensor], Tensor]


class Backend(ABC):
    """A 3×3×3 convolution over one grid's nodes and halo. It is built once for a scene, and holds no weights."""

    supports_bf16: ClassVar[bool] = False

    def __init__(self, stencil: Stencil, device: torch.device) -> None:
        self.stencil, self.device = stencil, device

    @classmethod  # noqa: B027 (optional)
    def require_device(cls, device: torch.device) -> None:
        """Optional. Raises `NotInstalledError` where the installed build cannot run on the device."""

    def layout(self) -> Int[np.ndarray, " row"]:
        """The point that each input row of `convolve` holds. Points may repeat; by default all come once, in order."""
        return np.arange(self.stencil.point_count)

    @abstractmethod
    def convolve(
        self, rows: Float[Tensor, "row in"], weight: Float[Tensor, "out in 3 3 3"], bias: Float[Tensor, " out"]
    ) -> Float[Tensor, "node out"]:
        """As `conv3d` without padding would give, the kernel's axes being z, y and x. It must be differentiable."""

    def chunks(self) -> list[Chunk]:
        """Optional. Without gradients each chunk is gathered and convolved in turn, so its rows stay in the cache."""
        return self.portions()

    def portions(self) -> list[Chunk]:
        """Another name for `chunks`."""
        return []


BACKENDS: Registry[type[Backend]] = Registry(
    "backend",
    "firenet.backends",
    {
        "dense": "firenet.backends.dense:DenseBackend",
        "sparse": "firenet.backends.sparse:SparseBackend",
        "graph": "firenet.backends.graph:GraphBackend",
    },
)


def register_backend(name: str, backend: type[Backend]) -> None:
    """Make `backend=name` work in this process."""
    BACKENDS.register(name, backend)


class HaloConvolution:
    """Convolves on one grid: fills the halo straight into a backend's layout, in one gather, and calls the backend."""

    def __init__(self, backend: Backend, scatter: Scatter = "builtin", dtype: torch.dtype = torch.float32) -> None:
        stencil, device, layout = backend.stencil, backend.device, backend.layout()
        self.backend, self.dtype = backend, dtype
        points = sparse.vstack([sparse.eye_array(stencil.node_count, format="csr"), stencil.halo], format="csr")
        self._gather = LinearMap(points[layout], device, scatter)
        padding = np.concatenate([np.full(stencil.node_count, -1), stencil.halo_padding])[layout]
        outside = np.flatnonzero(padding >= 0)
        self._chunks = [(c, slice(*outside.searchsorted([c.rows.start, c.rows.stop]))) for c in backend.chunks()]
        self._outside = Spread(padding, device)
        self.padding_is_ground = torch.tensor(stencil.padding_is_ground, device=device)[:, None]

    def __call__(
        self,
        features: Float[Tensor, "node in"],
        padding: Float[Tensor, "padding in"],
        weight: Float[Tensor, "out in 3 3 3"],
        bias: Float[Tensor, " out"],
        residual: Float[Tensor, "node out"] | None = None,
    ) -> Float[Tensor, "node out"]:
        """In fp32, with `residual` added. `padding` holds the values outside the domain."""
        features, weight, bias = (tensor.to(self.dtype) for tensor in (features, weight, bias))
        if torch.is_grad_enabled() or not self._chunks:
            nodes = self.backend.convolve(self._gather(features, padding, self._outside), weight, bias)
            return nodes.float() if residual is None else residual + nodes
        padding = self._outside.values(padding).to(self.dtype)
        nodes = large_empty(len(features), len(weight), torch.float32)
        for chunk, outside in self._chunks:
            rows = self._gather.some_rows(features, chunk.rows)
            rows.index_add_(0, self._outside.rows[outside] - chunk.rows.start, padding[outside])
            part = nodes[chunk.nodes].copy_(chunk.convolve(rows, weight, bias))
            if residual is not None:
                part += residual[chunk.nodes]
        return nodes
