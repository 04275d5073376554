# The recipe that the model was specified with, as a baseline for ablations. docs/recipe.md compares it with the default.
output: runs/spec
windows_per_update: 1
model.floor_gradient: 1
optimiser: {kind: adamw, learning_rate: 1e-3, weight_decay: 0.01, averaged_share: 0}
loss:
  rms: 0
  variance: 0
  house_power: 0
  mean_heat: 0
  overlap: 0.1
  pooled_heat: 0.1
  exceedance: 0.1
  conservation: 0.1
  huber_width: 1
  smallest_total_size: 0
  plateau_updates: 1000
  ramp_updates: 2000
  dead_zones: {heat: 0.1, fields: 0.1}
curriculum:
  cold_share: 0
  early_share: 0
  stages:
    - {updates: 10000, steps: 1}
    - {updates: 3000, steps: 2}
    - {updates: 3000, steps: 4}
    - {updates: 3000, steps: 8}
    - {updates: 3000, steps: 12}
    - {updates: 3000, steps: 16}
    - {updates: 3000, steps: 20}
    - {updates: 3000, steps: 20, free_steps: 20, gradient_steps: 1}
    - {updates: 3000, steps: 20, free_steps: 60, gradient_steps: 2}
    - {updates: 3000, steps: 20, free_steps: 200, gradient_steps: 3}
    - {updates: 3000, steps: 20, free_steps: 400, gradient_steps: 4}
