"""spconv's submanifold convolutions: one sparse tensor for each cell size, holding its nodes and its halo once."""

import logging
from contextlib import nullcontext
from functools import cached_property
from typing import Any

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor

from firenet.backends.interface import Backend
from firenet.backends.optional import NotInstalledError, import_optional
from firenet.backends.switches import one_thread
from firenet.grid.halo import Stencil

spconv = import_optional(
    "spconv.pytorch",
    "backend=sparse",
    "pip install '.[sparse]' in FireNet's folder, under Python 3.13 or older (for a GPU, '.[sparse-cu126]')",
)
# spconv calls a torch function that logs a notice for developers on first use.
logging.getLogger("torch.fx._symbolic_trace").setLevel(logging.ERROR)


class _Tier:
    """The active sites of one cell size. spconv finds their index pairs on first use, and they are kept."""

    def __init__(self, index: Int[np.ndarray, "site 3"], device: torch.device) -> None:
        zyx = (index - index.min(axis=0))[:, ::-1]
        self._sites = torch.tensor(np.pad(zyx, ((0, 0), (1, 0))), dtype=torch.int32, device=device)
        self._shape = (zyx.max(axis=0) + 1).tolist()
        self._pairs: dict[str, Any] = {}
        self._layers: dict[tuple[int, int], torch.nn.Module] = {}

    def convolve(
        self, features: Float[Tensor, "site in"], weight: Float[Tensor, "out in 3 3 3"]
    ) -> Float[Tensor, "site out"]:
        channels = weight.shape[1], weight.shape[0]
        if channels not in self._layers:
            method = spconv.ConvAlgo.Native if features.is_cpu else None  # a GPU build's default needs the GPU
            with torch.device("meta"):  # only the layer's code is used, never its own weights
                self._layers[channels] = spconv.SubMConv3d(
                    *channels, 3, padding=1, bias=False, indice_key="pairs", algo=method
                )
        tensor = spconv.SparseConvTensor(features, self._sites, self._shape, 1, indice_dict=self._pairs)
        result = torch.func.functional_call(
            self._layers[channels], {"weight": weight.movedim(1, -1).contiguous()}, tensor
        )
        self._pairs = result.indice_dict
        return result.features


class _CpuConvolution(torch.autograd.Function):
    """spconv's CPU build asks for a CUDA stream in its backward pass, so the gradients are put together here."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, weight: Tensor, backend: "SparseBackend") -> Tensor:
        ctx.backend = backend
        ctx.save_for_backward(rows, weight)
        return backend.convolve_sites(rows.detach(), weight.detach())

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor, None]:
        (rows, weight), backend = ctx.saved_tensors, ctx.backend
        by_rows = None
        if ctx.needs_input_grad[0]:
            by_rows = backend.convolve_sites(gradient.contiguous(), weight.detach().flip(2, 3, 4).transpose(0, 1))
        # Only nodes' outputs are used, so only they have a gradient.
        at_nodes = gradient.index_select(0, backend.node_rows).T
        by_offset = [at_nodes @ rows.index_select(0, neighbour) for neighbour in backend.neighbour_rows]
        return by_rows, torch.stack(by_offset, dim=-1).view(weight.shape), None


class SparseBackend(Backend):
    """One sparse tensor for each cell size."""

    def __init__(self, stencil: Stencil, device: torch.device) -> None:
        super().__init__(stencil, device)
        self.require_device(device)
        tiers = stencil.point_tiers()
        self._points = np.argsort(tiers, kind="stable")
        self._row_of_point = np.argsort(self._points)
        self._tier_rows = np.bincount(tiers).tolist()
        indices = np.split(stencil.point_indices()[self._points], np.cumsum(self._tier_rows)[:-1])
        self._tiers = [_Tier(index, device) for index in indices]
        self.node_rows = torch.tensor(self._row_of_point[: stencil.node_count], device=device)

    @classmethod
    def require_device(cls, device: torch.device) -> None:
        if device.type == "cuda" and spconv.ops.CPU_ONLY_BUILD:
            raise NotInstalledError(
                "This spconv is the CPU build. Choose the device cpu, or replace it: "
                "pip uninstall spconv cumm, then pip install '.[sparse-cu126]' in FireNet's folder."
            )

    @cached_property
    def neighbour_rows(self) -> Int[Tensor, "27 node"]:
        return torch.tensor(self._row_of_point[self.stencil.neighbours().T], dtype=torch.int32, device=self.device)

    def layout(self) -> Int[np.ndarray, " row"]:
        return self._points

    def convolve_sites(
        self, rows: Float[Tensor, "row in"], weight: Float[Tensor, "out in 3 3 3"]
    ) -> Float[Tensor, "row out"]:
        parts = zip(self._tiers, rows.split(self._tier_rows), strict=True)
        # spconv has a switch of its own, which its backward pass reads too.
        spconv.ops.constants.SPCONV_ALLOW_TF32 = torch.backends.cuda.matmul.fp32_precision == "tf32"
        # On several threads spconv's CPU build races, and its sums come out wrong by about 1%.
        with one_thread() if rows.is_cpu else nullcontext():
            return torch.cat([tier.convolve(features, weight) for tier, features in parts])

    def convolve(
        self, rows: Float[Tensor, "row in"], weight: Float[Tensor, "out in 3 3 3"], bias: Float[Tensor, " out"]
    ) -> Float[Tensor, "node out"]:
        sites = _CpuConvolution.apply(rows, weight, self) if rows.is_cpu else self.convolve_sites(rows, weight)
        return sites.index_select(0, self.node_rows) + bias
