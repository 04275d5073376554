# The last part of the `general` weights' recipe, on the folder `burning`: mostly runs in which a shed burns.
scenes: [burning]
initial_weights: runs/general_cold
output: runs/general_refine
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
  updates_per_visit: 9
loss:
  variance: 0.15
  pooled_heat: 0.2
  house_power: 0.25
  conservation: 0.4
  plateau_updates: 10
  plateau_gain: 0.9
  ramp_updates: 20
  dead_zones: {heat: 0.02, fields: 0.05}
curriculum:
  early_share: 0.35
  cold_share: 0.4
  stages:
    - {updates: 720, steps: 4, relays: [4, 4, 12, 20, 40, 60, 120]}
