"""The package's shape."""

import ast
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import firenet

PACKAGE = Path(firenet.__file__).parent
LAYERS = [
    {"arrays", "errors", "fields", "geometric", "interrupts", "meters", "progress", "tables"},
    {"physics", "files", "memory", "records"},
    {"archive", "registry"},
    {"grid"},
    {"scene"},
    {"fds", "backends", "hetero"},
    {"data"},
    {"model"},
    {"losses", "evaluation"},
    {"prediction", "training"},
    {"benchmark", "demo", "notebook", "sweep"},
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


def test_a_wheel_holds_every_folder_of_the_package():
    listed = tomllib.loads(Path("pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    folders = {path.parent for path in Path("firenet").rglob("*") if path.is_file() and path.suffix != ".pyc"}
    assert {".".join(folder.parts) for folder in folders} == set(listed) - {"firenet.configs"}


def test_importing_changes_nothing_in_the_process():
    code = """
import logging, os, signal
import torch, matplotlib

def state():
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    switches = torch.get_num_threads(), torch.get_float32_matmul_precision(), torch.backends.cudnn.allow_tf32
    switches += (hasattr(torch.jit, "script"),)
    return dict(os.environ), handlers, switches, torch.get_rng_state().tolist(), logging.getLogger().handlers[:]

before = state()
from firenet import *
assert state() == before
"""
    environment = {name: value for name, value in os.environ.items() if name != "THP_MEM_ALLOC_ENABLE"}
    subprocess.run([sys.executable, "-c", code], check=True, env=environment)
