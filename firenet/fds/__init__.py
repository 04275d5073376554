"""FDS's files: input files as scenarios, and finished runs as scenes."""

from firenet.fds.importer import import_case
from firenet.fds.scenario import read_scenario

__all__ = ["import_case", "read_scenario"]
