"""Real FDS runs for the tests. Treat them as read-only: they are shared by the whole session."""

import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

from firenet.fds import import_case
from firenet.scene import Scene

DATA = Path(__file__).parent / "data"
SHARED_CASES = Path(__file__).parents[2] / "shared" / "cases"


@pytest.fixture(scope="session")
def bundled_case(tmp_path_factory):
    """Gives the folder of a run in tests/data."""
    folder = tmp_path_factory.mktemp("bundled")

    @cache
    def unpack(name):
        shutil.unpack_archive(DATA / f"{name}.tar.xz", folder, filter="data")
        return folder / name

    return unpack


@pytest.fixture(scope="session")
def shared_case(tmp_path_factory):
    """Gives the folder of a larger run that is kept beside the repository, and skips the test without it."""
    folder = tmp_path_factory.mktemp("shared")

    @cache
    def unpack(name):
        if not SHARED_CASES.is_dir():
            pytest.skip(f"the reference runs are not in {SHARED_CASES}")
        if not name.startswith("odd_"):
            command = [sys.executable, SHARED_CASES / "unpack.py", folder, SHARED_CASES / f"{name}.zip"]
            subprocess.run(command, check=True, capture_output=True)
        elif not (folder / name).exists():
            shutil.unpack_archive(SHARED_CASES / "awkward" / "awkward.zip", folder)
        return folder / name

    yield unpack
    shutil.rmtree(folder)  # pytest keeps its last three folders, and these runs take gigabytes


@pytest.fixture(scope="session")
def imported(tmp_path_factory):
    """Gives the open scene of a case folder, importing it once."""
    folder = tmp_path_factory.mktemp("scenes")
    scenes = {}

    def scene_of(case):
        if case not in scenes:
            scenes[case] = Scene(import_case(case, folder / f"{case.name}.h5"))
        return scenes[case]

    yield scene_of
    for scene in scenes.values():
        scene.close()
    shutil.rmtree(folder)


@pytest.fixture(scope="session")
def shared_scene(shared_case, imported):
    """`shared_scene("yard")` is that run's open scene."""
    return lambda name: imported(shared_case(name))


@pytest.fixture(scope="session")
def tiny_case(bundled_case):
    return bundled_case("tiny")


@pytest.fixture(scope="session")
def tiny_scene(tiny_case, imported):
    return imported(tiny_case)


@pytest.fixture(scope="session")
def tiny_terrain_scene(bundled_case, imported):
    return imported(bundled_case("tiny_terrain"))


@pytest.fixture(scope="session")
def cabin_scene():
    with Scene("cabin") as scene:
        yield scene
