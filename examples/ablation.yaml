# A short fine-tune of the `cabin` weights, on which examples/ablation.py varies one thing at a time.
scenes: [cabin]
initial_weights: cabin
output: runs/ablation
recompute_steps: false
validate_every: 0
model:
  preset: small
  floor_gradient: 0.1
optimiser:
  kind: soap
  learning_rate: 5e-4
  warmup_share: 0.1
data:
  workers: 0
loss:
  rms: 3
  huber_width: 0.3
  variance: 0.7
  pooled_heat: 0.06
  house_power: 0.05
  exceedance: 0.015
  conservation: 0.08
  plateau_updates: 4
  plateau_gain: 0.99
  ramp_updates: 4
  dead_zones: {heat: 0.02, fields: 0.05}
curriculum:
  early_share: 0.3
  stages:
    - {updates: 80, steps: 4, pushforward: [4, 20, 40, 80]}
