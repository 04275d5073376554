"""A backend of your own: gather each node's 27 neighbours, and multiply once.

python examples/own_backend.py [SCENE]
"""

import sys

import torch
from jaxtyping import Float
from torch import Tensor

import firenet
from firenet.grid.halo import Stencil


class Im2colBackend(firenet.Backend):
    def __init__(self, stencil: Stencil, device: torch.device) -> None:
        super().__init__(stencil, device)
        self.neighbours = torch.tensor(stencil.neighbours(), device=device)

    def convolve(
        self, rows: Float[Tensor, "point in"], weight: Float[Tensor, "out in 3 3 3"], bias: Float[Tensor, " out"]
    ) -> Float[Tensor, "node out"]:
        patches = rows.index_select(0, self.neighbours.flatten()).view(len(self.neighbours), -1)
        return torch.addmm(bias, patches, weight.movedim(1, -1).flatten(1).T)


if __name__ == "__main__":
    firenet.register_backend("im2col", Im2colBackend)
    print("Largest differences from conv3d:", firenet.check_backend("im2col"))
    rows = firenet.compare(sys.argv[1] if len(sys.argv) > 1 else "cabin", backends=["dense", "im2col"])
    firenet.print_rows(rows, ["backend", "output_difference", "forward_s", "with_backward_s", "peak_memory_mib"])
