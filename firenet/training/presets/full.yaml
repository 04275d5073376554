# The full network and the full recipe, for one H100. docs/settings.md lists every setting.
scenes: [cabin]
output: runs/full
model:
  preset: full
curriculum:
  stages:
    - {updates: 10000, steps: 1}
    - {updates: 3000, steps: 2}
    - {updates: 3000, steps: 4}
    - {updates: 3000, steps: 8}
    - {updates: 3000, steps: 12}
    - {updates: 3000, steps: 16}
    - {updates: 3000, steps: 20}
    # From here half the windows are long rollouts.
    - {updates: 3000, steps: 20, free_steps: 20, gradient_steps: 1}
    - {updates: 3000, steps: 20, free_steps: 60, gradient_steps: 2}
    - {updates: 3000, steps: 20, free_steps: 200, gradient_steps: 3}
    - {updates: 3000, steps: 20, free_steps: 400, gradient_steps: 4}
