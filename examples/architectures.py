"""One `ablate` call over the norms, the activations, and the network with and without its 64 m level.

    python examples/architectures.py [key=value ...]     # curriculum.scale=1 gives each arm four times the budget

Stop it at any time; the same command goes on from there.
"""

import sys

import firenet

ARMS = [
    {},
    *({"model.norm": norm} for norm in ("rms", "group", "none")),
    *({"model.activation": activation} for activation in ("silu", "relu")),
    {"model.levels": [4, 16]},
]

if __name__ == "__main__":
    stages = "curriculum.stages=[{updates: 400, steps: 1}, {updates: 400, steps: 2, pushforward: [2, 6, 20, 60]}]"
    base = firenet.load_settings("cpu", [stages, "curriculum.scale=0.25", "output=runs/architectures", *sys.argv[1:]])
    rows = firenet.ablate(base, ARMS, base.output, overrides={"validate_every": 0})
    firenet.print_rows(rows, ["model.norm", "model.activation", "model.levels", "seed", "seconds", "score"])
