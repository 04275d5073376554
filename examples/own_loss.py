"""Loss terms of your own. Each is balanced like the built-in ones, and gets a curve and a setting `loss.<name>`.

python examples/own_loss.py [FOLDER]
"""

import sys
from pathlib import Path

from torch import Tensor

import firenet
from firenet.losses import LossContext, Trajectory


def house_flux(predicted: firenet.State, true: firenet.State, context: LossContext) -> Tensor:
    """After each step: the error of the net flux on the house, in kW/m²."""
    return (predicted["net_flux"] - true["net_flux"])[context.domain.is_house].abs().mean()


def hottest_gas(predicted: Trajectory, true: Trajectory, context: LossContext) -> Tensor:
    """Once for a window: the error of the hottest gas at its end, in K."""
    return (predicted.states[-1]["temperature"].max() - true.states[-1]["temperature"].max()).abs()


firenet.register_loss(firenet.LossTerm("house_flux", house_flux, windows=["short"], weight=0.3))
firenet.register_loss(firenet.LossTerm("hottest_gas", hottest_gas, ["short", "long"], weight=0.1, over="window"))

if __name__ == "__main__":
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else "runs/own_loss")
    settings = {
        "output": folder,
        "loss.hottest_gas": 0.05,
        "loss.overlap": 0,  # any term can be switched off
        "curriculum.stages": [{"updates": 60, "steps": 1}],
        "validate_every": 0,
    }
    result = firenet.train("cpu", settings, overwrite=True)
    print("Terms:", ", ".join(result.settings.loss.weights), f"\nCurves: tensorboard --logdir {folder}")

    model = firenet.load_model(result.weights)
    prediction = firenet.rollout("cabin", model, folder / "prediction.h5", steps=20, overwrite=True)
    print(f"The largest net flux in 10 s is {prediction.read('net_flux').max():.1f} kW/m²")
