# The recipe of the shipped `general` weights. It fine-tunes on every scene in the folder `scenes`.
scenes: [scenes]
initial_weights: cabin
output: runs/general
recompute_steps: false
validate_every: 0
model:
  preset: small
  face_width: 128
optimiser:
  learning_rate: 3e-3
  averaged_share: 0
data:
  workers: 0
  cached_scenes: 50
  updates_per_visit: 4
loss:
  faces: 0.7
  rms: 0
  ground_flux_weight: 0.4
  variance: 0.15
  overlap: 0.1
  exceedance: 0.015
  mean_heat: 0
  pooled_heat: 0.08
  house_power: 0.06
  conservation: 0.2
  smallest_total_size: 0
  plateau_updates: 100
  plateau_gain: 0.5
  ramp_updates: 200
  dead_zones: {heat: 0.02, fields: 0.05}
curriculum:
  early_share: 0.5
  early_s: 22
  cold_share: 0.25
  stages:
    - {updates: 7000, steps: 2, pushforward: [2, 2, 2, 6, 10, 20, 40, 80]}
    - {updates: 8000, steps: 4, pushforward: [4, 4, 12, 20, 40, 60, 80, 400]}
    - {updates: 2000, steps: 8, pushforward: [8, 8, 24, 40, 56, 80, 400]}
