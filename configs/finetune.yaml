# Fine-tuning. The network takes the shape of `initial_weights`, which already knows the first stage.
initial_weights: general
output: runs/finetune
optimiser: {learning_rate: 1e-3, warmup_share: 0.05}
loss.ramp_updates: 1
curriculum:
  stages:
    - {updates: 1000, steps: 4, pushforward: [4, 4, 20, 20, 400, 20, 400, 20, 120, 400]}
