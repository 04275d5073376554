"""FDS's files: input files as scenarios, and finished runs as scenes."""

from firenet.fds.batch import ImportResult, import_cases
from firenet.fds.check import InputCheck, check_input
from firenet.fds.importer import import_case
from firenet.fds.scenario import read_scenario

__all__ = ["ImportResult", "InputCheck", "check_input", "import_case", "import_cases", "read_scenario"]
