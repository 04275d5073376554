# The last part of the shipped `cabin` weights' recipe. It continues from `firenet train cabin_refine`.
scenes: [cabin]
initial_weights: runs/cabin_refine
output: runs/cabin_detail
recompute_steps: false
model:
  preset: small
  floor_gradient: 0.1
optimiser:
  kind: soap
  learning_rate: 2.5e-3
  weight_decay: 0.02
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
  plateau_updates: 20
  plateau_gain: 0.9
  ramp_updates: 50
  dead_zones: {heat: 0.02, fields: 0.05}
curriculum:
  early_share: 0.45
  early_s: 10
  cold_share: 0.25
  stages:
    - {updates: 3000, steps: 2, pushforward: [2, 2, 6, 10, 20, 20, 20, 120]}
    - {updates: 5500, steps: 4, pushforward: [4, 12, 20, 20, 20, 20, 20, 60, 400]}
    - {updates: 2000, steps: 7, pushforward: [7, 21, 21, 21, 21, 21, 63, 399]}
