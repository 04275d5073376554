# The second part of the `general` weights' recipe. Its many cold windows keep a fire from starting by itself.
scenes: [scenes]
initial_weights: runs/general
output: runs/general_cold
recompute_steps: false
validate_every: 0
model:
  preset: small
  floor_gradient: 0.1
optimiser:
  kind: soap
  learning_rate: 5e-4
  warmup_share: 0.03
  weight_decay: 0.02
data:
  workers: 0
  resident_scenes: 20
  updates_per_visit: 3
loss:
  variance: 0.15
  pooled_heat: 0.2
  house_power: 0.15
  conservation: 0.15
  plateau_updates: 10
  plateau_gain: 0.9
  ramp_updates: 20
  dead_zones: {heat: 0.02, fields: 0.05}
curriculum:
  cold_share: 0.8
  stages:
    - {updates: 1000, steps: 4, relays: [4, 4, 4, 20, 40, 60, 120, 400]}
