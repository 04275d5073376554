"""Commands that meet their own inputs, each other, signals and limits."""

import os
import shutil
import signal
import subprocess
import sys
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version

import pytest

from firenet.errors import FireNetError
from firenet.fds import import_case
from firenet.fds.case import Case
from firenet.files import DATA, atomic_path, claim_output

WAITING_IMPORT = """
import pathlib, sys, time
from firenet.fds.case import Case

def wait(*_):
    pathlib.Path("waiting").touch()
    time.sleep(60)

Case.read_gas = wait  # also in each worker, which imports this file
if __name__ == "__main__":
    from firenet.cli import main
    main()
"""


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def waiting(tmp_path):
    """Starts a command whose imports halt half way, and gives its process once one has."""
    started = []

    def start(*arguments):
        (tmp_path / "waiting.py").write_text(WAITING_IMPORT)
        line = [sys.executable, "waiting.py", *map(str, arguments)]

        def as_in_a_terminal():
            for number in (signal.SIGINT, signal.SIGHUP):
                signal.signal(number, signal.SIG_DFL)

        started.append(subprocess.Popen(line, cwd=tmp_path, stderr=subprocess.PIPE, preexec_fn=as_in_a_terminal))
        wait_for((tmp_path / "waiting").exists)
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


@pytest.mark.parametrize(
    "arguments",
    [
        "evaluate a.h5 b.h5 --report a.h5",
        "evaluate a.h5 b.h5 --picture link",
        "evaluate a.h5 a.h5 --twin b.h5 --report new/../b.h5",
        "evaluate a.h5 b.h5 --cost cost.json --report cost.json",
        "evaluate a.h5 b.h5 --ablation cost.json --picture cost.json",
        "evaluate a.h5 b.h5 --weights run --report run/last.safetensors",
        "import tiny -o tiny/tiny.fds",
        "import tiny -o tiny/tiny.smv",
        "import tiny -o tiny/tiny.out",
        "import tiny -o tiny/tiny_hrr.csv",
        "import tiny -o tiny/tiny_1_7.bf",
        "export out/tiny_house.csv --format csv -o out",
        "export out/tiny_vtk/scene.h5 --format vtk -o out",
    ],
)
def test_overwrite_never_replaces_an_input(arguments, run, tiny_case, tiny_scene, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(tiny_case, "tiny")
    for name in (
        "a.h5",
        "b.h5",
        "out/tiny_house.csv",
        "out/tiny_vtk/scene.h5",
        "run/last.safetensors",
        "tiny/tiny.out",
    ):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(tiny_scene.path, name)
    (tmp_path / "cost.json").write_text('{"device": "cpu", "corners": 9}')
    (tmp_path / "link").symlink_to("b.h5")
    before = contents(tmp_path)
    status, _, errors = run(*arguments.split(), "--overwrite")
    assert (status, "would replace the input" in errors) == (1, True)
    assert contents(tmp_path) == before


def test_the_demo_does_not_write_through_a_link_to_its_scene(run, tmp_path, monkeypatch):
    monkeypatch.setattr("firenet.demo.run_demo", lambda *_: pytest.fail("the shipped scene would be replaced"))
    (tmp_path / "prediction.h5").symlink_to(DATA / "cabin.h5")
    assert "would replace the input" in run("demo", "-o", tmp_path, "--overwrite")[2]


def test_a_report_and_a_picture_cannot_share_a_name(run, tiny_scene, tmp_path):
    outputs = "--report", tmp_path / "both", "--picture", tmp_path / "both", "--overwrite"
    assert "its own name" in run("evaluate", tiny_scene.path, tiny_scene.path, *outputs)[2]
    assert not list(tmp_path.iterdir())


def test_an_export_leaves_the_results_folder_of_a_run_alone(run, tiny_case, tiny_scene, tmp_path):
    shutil.copytree(tiny_case, tmp_path / "results", ignore=shutil.ignore_patterns("*.smv", "*.fds"))
    before = contents(tmp_path)
    assert run("export", tiny_scene.path, "--format", "fds", "-o", tmp_path / "results", "--overwrite")[0] == 1
    assert contents(tmp_path) == before


@pytest.mark.parametrize("options", [(), ("--overwrite",)])
def test_a_second_command_on_one_output_is_refused_and_spares_the_first_ones_scratch(
    waiting, run, tiny_case, tmp_path, options
):
    waiting("import", tiny_case, "-o", "out/scene.h5", *options)
    scratch = set((tmp_path / "out").rglob("*"))
    status, _, errors = run("import", tiny_case, "-o", tmp_path / "out/scene.h5", *options)
    assert (status, "Another command is writing" in errors) == (1, True)
    import_case(tiny_case, tmp_path / "out/other.h5")
    assert set((tmp_path / "out").rglob("*")) == scratch | {tmp_path / "out/other.h5"}


def test_a_file_that_appears_during_the_work_is_kept(tmp_path):
    with pytest.raises(FireNetError, match="already exists"), atomic_path(tmp_path / "result") as scratch:
        scratch.write_text("second")
        (tmp_path / "result").write_text("first")
    assert contents(tmp_path) == {tmp_path / "result": b"first"}


def test_the_scratch_of_a_killed_command_goes_with_the_next_write_to_its_folder(waiting, tiny_case, tmp_path):
    process = waiting("import", tiny_case, "-o", "out/scene.h5")
    process.kill()
    process.wait()
    assert list((tmp_path / "out").rglob("scene.h5"))
    import_case(tiny_case, tmp_path / "out/other.h5")
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["other.h5"]


@pytest.mark.parametrize(
    ("number", "output"),
    [
        (signal.SIGHUP, "out/tiny.h5"),
        (signal.SIGINT, "out/"),
        (signal.SIGTERM, "out/"),
        (signal.SIGKILL, "out/"),
    ],
)
def test_a_signal_to_the_command_stops_its_workers_and_keeps_the_old_scene(
    waiting, tiny_case, tmp_path, number, output
):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/tiny.h5").write_text("old")
    process = waiting("import", tiny_case, "-o", output, "--overwrite")
    process.send_signal(number)
    errors = process.communicate(timeout=50)[1]  # the workers share the pipe, so this waits for them too
    assert process.returncode and b"Traceback" not in errors
    assert [(path.name, path.read_text()) for path in (tmp_path / "out").iterdir()] == [("tiny.h5", "old")]


def signal_in_a_weakref_callback(number):
    """As happens by chance whenever h5py frees an object."""
    read_gas = Case.read_gas

    def reading(*arguments):
        reference = weakref.ref(set(), lambda _: signal.raise_signal(number))
        assert reference() is None
        return read_gas(*arguments)

    return reading


def test_ctrl_c_in_a_weakref_callback_stops_a_library_call(tiny_case, tmp_path, monkeypatch):
    monkeypatch.setattr(Case, "read_gas", signal_in_a_weakref_callback(signal.SIGINT))
    (tmp_path / "scene.h5").write_text("old")
    hook, handler = sys.unraisablehook, signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            import_case(tiny_case, tmp_path / "scene.h5", overwrite=True)
    finally:
        signal.signal(signal.SIGINT, handler)
    assert contents(tmp_path) == {tmp_path / "scene.h5": b"old"}
    assert (sys.unraisablehook, sys.getprofile()) == (hook, None)


def test_sigterm_in_a_weakref_callback_stops_a_command(run, tiny_case, tmp_path, monkeypatch):
    monkeypatch.setattr(Case, "read_gas", signal_in_a_weakref_callback(signal.SIGTERM))
    (tmp_path / "scene.h5").write_text("old")
    assert run("import", tiny_case, "-o", tmp_path / "scene.h5", "--overwrite")[0] == 143
    assert contents(tmp_path) == {tmp_path / "scene.h5": b"old"}


def test_an_export_is_made_inside_its_folder_which_may_be_another_disk(run, tiny_scene, tmp_path, monkeypatch):
    """Renaming across disks fails, so nothing may be renamed into the folder from outside it."""
    mounted, sources, replace = tmp_path / "mounted", [], os.replace
    mounted.mkdir()
    monkeypatch.setattr(os, "replace", lambda source, target: sources.append(source) or replace(source, target))
    assert run("export", tiny_scene.path, "--format", "vtk", "-o", mounted)[0] == 0
    assert sources and all(str(source).startswith(f"{mounted}/") for source in sources)
    assert sorted(path.name for path in mounted.iterdir()) == ["tiny_gas.pvd", "tiny_vtk", "tiny_walls.pvd"]


@pytest.mark.parametrize(
    "arguments",
    ["import {case} -o out.h5", "evaluate {scene} {scene}", "export {scene} --format vtk -o out", "info {scene}"],
)
def test_work_that_would_not_fit_in_memory_is_refused_first(
    arguments, run, tiny_case, tiny_scene, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("firenet.memory.available_bytes", lambda: 100_000)
    status, _, errors = run(*arguments.format(case=tiny_case, scene=tiny_scene.path).split())
    assert (status, errors.count("\n"), "of memory" in errors) == (1, 1, True)
    assert not list(tmp_path.iterdir())


def test_memory_that_runs_out_all_the_same_gets_one_line(run, tiny_case, tmp_path, monkeypatch):
    monkeypatch.setattr(Case, "read_gas", lambda *_: bytearray(2**60))
    status, _, errors = run("import", tiny_case, "-o", tmp_path / "scene.h5")
    assert (status, errors.count("\n"), "Out of memory" in errors) == (1, 1, True)
    assert not list(tmp_path.iterdir())


def test_the_command_tells_its_version(run):
    assert run("--version")[:2] == (0, f"firenet {version('firenet')}\n")


def test_writers_in_one_folder_never_take_each_others_scratch_for_abandoned(tmp_path):
    def write(name):
        for _ in range(300):
            with claim_output(tmp_path / name, True), atomic_path(tmp_path / name, True) as scratch:
                scratch.write_text(name)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(write, "abc"))
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "a", "b": "b", "c": "c"}


def test_a_scratch_folder_that_is_removed_while_it_is_being_made_is_made_again(tmp_path, monkeypatch):
    mkdir, races = os.mkdir, [FileExistsError()]

    def loses_one_race(path, *arguments):
        if str(path).endswith(".partial") and races:
            raise races.pop()
        mkdir(path, *arguments)

    monkeypatch.setattr(os, "mkdir", loses_one_race)
    with atomic_path(tmp_path / "result") as scratch:
        scratch.write_text("whole")
    assert not races
    assert (tmp_path / "result").read_text() == "whole"
