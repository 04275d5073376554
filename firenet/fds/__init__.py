"""FDS's files: input files as scenarios, and finished runs as scenes."""

from firenet.fds.batch import ImportResult, import_cases
from firenet.fds.check import InputCheck, check_input
from firenet.fds.design import Design
from firenet.fds.importer import import_case
from firenet.fds.matching import differing_parameters, fixed_parameters, unmatched_parameters
from firenet.fds.scenario import read_meshes, read_scenario
from firenet.fds.summary import describe_input

__all__ = [
    "Design",
    "ImportResult",
    "InputCheck",
    "check_input",
    "describe_input",
    "differing_parameters",
    "fixed_parameters",
    "import_case",
    "import_cases",
    "read_meshes",
    "read_scenario",
    "unmatched_parameters",
]
