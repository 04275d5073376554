"""The package's shape."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import firenet

PACKAGE = Path(firenet.__file__).parent
LAYERS = [
    {"errors", "fields", "interrupts", "progress", "tables"},
    {"physics", "files", "memory", "records"},
    {"archive"},
    {"grid"},
    {"scene"},
    {"fds", "backends", "hetero"},
    {"model"},
    {"evaluation"},
    {"training", "demo", "sweep"},
    {"benchmark"},
    {"cli"},
    {"__init__", "__main__"},
]
DEPTH = {name: depth for depth, layer in enumerate(LAYERS) for name in layer}


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            names = (f"{getattr(node, 'module', '')}.{alias.name}".lstrip(".").split(".") for alias in node.names)
            yield from (name[1] for name in names if name[0] == "firenet")


def test_imports_run_one_way():
    upward = []
    for path in PACKAGE.rglob("*.py"):
        own = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        upward += [(path, part) for part in imported_parts(path) if part != own and DEPTH[part] >= DEPTH[own]]
    assert upward == []


@pytest.mark.parametrize("name", firenet.__all__)
def test_every_public_name_loads(name):
    assert getattr(firenet, name).__name__ == name


def test_scenes_scoring_and_the_command_line_load_without_torch():
    code = "import sys, firenet.cli, firenet.fds.export, firenet.evaluation; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
