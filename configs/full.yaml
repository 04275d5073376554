# The default recipe with the full network, on a budget for many scenes and an H100. --dry-run says how long it takes.
output: runs/full
curriculum.scale: 20
