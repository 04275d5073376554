# The default recipe with the small network, on the shipped scene. `make overfit` runs it.
output: runs/cabin
model.preset: small
recompute_steps: false
validate_every: 0
data.workers: 0
