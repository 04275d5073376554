# A short fine-tune of the `cabin` weights, on which examples/ablation.py varies one thing at a time.
scenes: [cabin]
initial_weights: cabin
output: runs/ablation
windows_per_update: 1
recompute_steps: false
validate_every: 0
model:
  preset: small
optimiser:
  weight_decay: 0.01
  averaged_share: 0
  learning_rate: 5e-4
  warmup_share: 0.1
data:
  workers: 0
loss:
  variance: 0.7
  house_power: 0.05
  overlap: 0.1
  exceedance: 0.015
  pooled_heat: 0.06
  mean_heat: 0
  smallest_total_size: 0
  conservation: 0.08
  plateau_updates: 4
  plateau_gain: 0.99
  ramp_updates: 4
  dead_zones: {fields: 0.05}
curriculum:
  cold_share: 0
  early_share: 0.3
  early_s: 22
  pushforward_tolerance: 1
  stages:
    - {updates: 80, steps: 4, pushforward: [4, 20, 40, 80]}
