# The first part of the `cabin` weights' recipe.
scenes: [cabin]
output: runs/cabin
recompute_steps: false
validate_every: 650
model:
  preset: small
  floor_gradient: 0.1
optimiser:
  kind: soap
  learning_rate: 5e-3
  weight_decay: 0.02
data:
  workers: 0
loss:
  variance: 0.3
  pooled_heat: 0.2
  plateau_updates: 400
  ramp_updates: 400
curriculum:
  early_share: 0.5
  early_s: 30
  cold_share: 0.1
  stages:
    - {updates: 1200, steps: 1}
    - {updates: 1200, steps: 2, pushforward: [2, 2, 2, 6, 10, 20]}
    - {updates: 1600, steps: 4, pushforward: [4, 4, 12, 20, 20, 60, 120, 400]}
    - {updates: 1200, steps: 6, pushforward: [6, 6, 18, 24, 24, 60, 120, 400]}
