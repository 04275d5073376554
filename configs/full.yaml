# The full network and the full recipe, for one H100, are the defaults. docs/settings.md lists every setting.
output: runs/full
