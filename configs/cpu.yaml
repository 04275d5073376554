# The full recipe's stages, scaled to under 10 minutes on 2 cores: too short to pass the checks.
scenes: [cabin]
output: runs/cpu
recompute_steps: false
validate_every: 900
model:
  preset: small
  floor_gradient: 0.1
optimiser:
  kind: soap
  learning_rate: 5e-3
  warmup_share: 0.03
data:
  workers: 0
loss:
  plateau_updates: 100
  ramp_updates: 100
curriculum:
  early_share: 0.35
  stages:
    - {updates: 500, steps: 1}
    - {updates: 200, steps: 2, pushforward: [2, 2, 6, 16]}
    - {updates: 200, steps: 4, pushforward: [4, 12, 40, 200]}
    - {updates: 16, steps: 8}
    - {updates: 4, steps: 12}
    - {updates: 3, steps: 16}
    - {updates: 3, steps: 20}
    - {updates: 3, steps: 20, free_steps: 20, gradient_steps: 1}
    - {updates: 3, steps: 20, free_steps: 60, gradient_steps: 2}
    - {updates: 2, steps: 20, free_steps: 200, gradient_steps: 3}
    - {updates: 2, steps: 20, free_steps: 400, gradient_steps: 4}
