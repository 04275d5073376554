# A smoke run: the preset `cabin` on a tenth of its budget, which is too little to pass the checks.
output: runs/cpu
curriculum.scale: 0.1
model.preset: small
recompute_steps: false
data.workers: 0
