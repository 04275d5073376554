"""A network of your own: a few convolutions on the nodes and one look at the 4 m level, in place of the U-Net.

python examples/own_network.py [FOLDER]
"""

import sys
from pathlib import Path

from torch import Tensor, nn

import firenet


class TwoScales(nn.Module):
    """Turns `[node, input]` into `[node, width]`. FireNet's heads and wall physics do the rest."""

    def __init__(self, input_channels: int, settings: firenet.ModelSettings, dropout: float = 0.0) -> None:
        super().__init__()
        width = settings.widths[0]
        self.first = firenet.HaloConv(input_channels, width, learned_padding=False)
        self.coarse = firenet.HaloConv(width, width)
        self.last = firenet.ResidualLayer(width, norm="rms", activation="silu")
        self.activation = nn.Sequential(nn.SiLU(), nn.Dropout(dropout))

    def forward(self, inputs: Tensor, free_stream: Tensor, domain: firenet.Domain) -> Tensor:
        (level,) = domain.levels([4.0])
        fine = self.first(inputs, domain.nodes, padding=free_stream)
        coarse = self.coarse(self.activation(level.pool(fine)), level.cells)
        return self.last(fine + level.unpool(coarse), domain.nodes)


firenet.register_network("two_scales", TwoScales)

if __name__ == "__main__":
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else "runs/own_network")
    settings = {
        "output": folder,
        "model": {"network": "two_scales", "options": {"dropout": 0.05}},
        "curriculum.stages": [{"updates": 100, "steps": 1}],
        "validate_every": 0,
    }
    result = firenet.train("cpu", settings, overwrite=True)

    model = firenet.load_model(result.weights)  # the checkpoint names its network, which must be registered
    prediction = firenet.rollout("cabin", model, folder / "prediction.h5", steps=20, overwrite=True)
    print(f"{type(model.network).__name__} reaches {prediction.read('temperature').max():.0f} °C in 10 s")
