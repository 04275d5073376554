"""Importing many runs into one folder."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed
from multiprocessing import get_context
from pathlib import Path
from typing import Literal, NamedTuple

from firenet.errors import FireNetError
from firenet.fds.importer import import_case
from firenet.fds.scenario import Names
from firenet.files import unreadable
from firenet.scene.layout import Storage


class ImportResult(NamedTuple):
    case: Path
    scene: Path
    status: Literal["imported", "skipped", "failed"]
    error: str = ""


def import_cases(
    cases: Iterable[Path | str],
    folder: Path | str,
    storage: Storage = "lossless",
    house: Names = (),
    overwrite: bool = False,
    jobs: int = 2,
) -> Iterator[ImportResult]:
    """Import each run as `folder/<its name>.h5` in `jobs` processes, and yield the results as they come.

    A scene that exists is skipped: it only gets its name once it is whole. A bad run fails alone.
    """
    pairs = [(case, Path(folder) / f"{_scene_name(case)}.h5") for case in map(Path, cases)]
    if clashes := [scene for scene, count in Counter(scene for _, scene in pairs).items() if count > 1]:
        raise FireNetError(f"Several runs would be imported as {clashes[0]}. Rename them, or use a folder for each.")
    if Path(folder).is_file():
        raise FireNetError(f"{folder} is a file. Give a folder to import several runs into.")
    # Forking is unsafe while HDF5 files are open or a progress bar's thread runs.
    pool = ProcessPoolExecutor(jobs, get_context("spawn"))
    try:
        started = {
            pool.submit(import_case, case, scene, storage, house, overwrite): (case, scene)
            for case, scene in pairs
            if overwrite or not scene.is_file()
        }
        yield from (ImportResult(*pair, "skipped") for pair in pairs if pair not in started.values())
        for future in as_completed(started):
            try:
                future.result()
                yield ImportResult(*started[future], "imported")
            except OSError as error:
                yield ImportResult(*started[future], "failed", str(unreadable(started[future][0], error)))
            except (FireNetError, MemoryError, BrokenExecutor) as error:
                yield ImportResult(*started[future], "failed", str(error) or "out of memory: use fewer jobs")
    finally:
        pool.shutdown(cancel_futures=True)


def _scene_name(case: Path) -> str:
    return case.stem if os.path.isfile(case) else case.resolve().name  # noqa: PTH113 (never raises)
