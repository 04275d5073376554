# The first part of the `general` weights' recipe. It fine-tunes on every scene in the folder `scenes`.
scenes: [scenes]
initial_weights: cabin
output: runs/general
recompute_steps: false
validate_every: 0
model:
  preset: small
  floor_gradient: 0.1
optimiser:
  kind: soap
  learning_rate: 2.5e-3
  weight_decay: 0.02
data:
  workers: 0
  resident_scenes: 20
  updates_per_visit: 10
loss:
  variance: 0.15
  pooled_heat: 0.2
  house_power: 0.15
  conservation: 0.15
  plateau_updates: 100
  plateau_gain: 0.5
  ramp_updates: 200
  dead_zones: {heat: 0.02, fields: 0.05}
curriculum:
  cold_share: 0.1
  stages:
    - {updates: 2000, steps: 1}
    - {updates: 2200, steps: 2, relays: [2, 2, 6, 10, 20, 40]}
    - {updates: 1900, steps: 4, relays: [4, 12, 20, 20, 40, 60, 120, 400]}
