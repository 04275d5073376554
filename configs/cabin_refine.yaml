# The second part of the shipped `cabin` weights' recipe. It continues from `firenet train cabin`.
scenes: [cabin]
initial_weights: runs/cabin
output: runs/cabin_refine
recompute_steps: false
validate_every: 1275
model:
  preset: small
  floor_gradient: 0.1
optimiser:
  kind: soap
  learning_rate: 2e-3
  weight_decay: 0.02
data:
  workers: 0
loss:
  variance: 0.35
  pooled_heat: 0.2
  house_power: 0.1
  conservation: 0.15
  plateau_updates: 100
  plateau_gain: 0.5
  ramp_updates: 200
  dead_zones: {heat: 0.02, fields: 0.05}
curriculum:
  early_share: 0.5
  early_s: 20
  cold_share: 0.1
  stages:
    - {updates: 1600, steps: 2, pushforward: [2, 2, 2, 6, 10, 20, 20, 120]}
    - {updates: 2700, steps: 4, pushforward: [4, 4, 12, 20, 20, 20, 60, 120, 400]}
    - {updates: 800, steps: 7, pushforward: [7, 21, 21, 21, 63, 119, 399]}
