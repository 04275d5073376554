"""A training loop of your own, in plain PyTorch: FireNet's data, step and rollout, without its trainer.

python examples/own_loop.py [FOLDER]
"""

import sys
from itertools import islice
from pathlib import Path

import torch
from torch.nn import functional
from torch.utils.data import DataLoader

import firenet

STEPS, BATCH, UPDATES = 2, 2, 30


def main(folder: Path) -> None:
    torch.manual_seed(0)
    scenario = firenet.open_scene("cabin").scenario
    windows = firenet.WindowDataset("cabin", steps=STEPS)
    loader = DataLoader(windows, BATCH, shuffle=True, drop_last=True, num_workers=1, multiprocessing_context="spawn")
    domain = firenet.Domain([scenario] * BATCH)  # one member for each window of a batch

    model = firenet.FireNet(firenet.ModelSettings(preset="small")).to(domain.device)
    firenet.fit_to_scenes(model, "cabin")  # the fields' sizes, and the ranges that predictions are checked against
    optimiser = torch.optim.AdamW(model.parameters(), lr=2e-3)

    for update, batch in enumerate(islice(loader, UPDATES), 1):
        start, *targets = (domain.state(batch["gas"][:, n], batch["faces"][:, n]) for n in range(STEPS + 1))
        predictions = firenet.unroll(model, start, domain.forcing.between(batch["times"]), domain)
        loss = sum(
            functional.huber_loss(encode(predicted, domain), encode(true, domain))
            for predicted, true in zip(predictions, targets, strict=True)
            for encode in (model.encode_gas, model.encode_wall)
        )
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        if update % 10 == 0:
            print(f"update {update}: loss {loss.item():.4f}")

    firenet.save_checkpoint(folder / "weights.safetensors", model, overwrite=True)
    model = firenet.load_model(folder / "weights.safetensors", domain.device)

    winds = firenet.Domain([scenario.with_wind(speed, 262) for speed in (3, 6)])
    *_, last = firenet.run_freely(model, winds.ambient_state(), winds.forcing.steps(20), winds)
    print("Dose after 10 s in two winds, MJ:", winds.house_dose_mj(last).tolist())


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "runs/own_loop"))
