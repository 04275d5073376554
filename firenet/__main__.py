"""`python -m firenet`, which is how `torchrun -m` starts the command line."""

from firenet.cli import main

main()
