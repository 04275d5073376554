"""Importing many runs into one folder."""

import os
from collections import Counter
from collections.abc import Generator, Iterable
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed
from multiprocessing import get_context
from pathlib import Path
from typing import Any, Literal, NamedTuple

from firenet.errors import FireNetError
from firenet.fds.importer import import_case
from firenet.fds.scenario import Names
from firenet.files import unreadable
from firenet.interrupts import exit_on_signals, stop_with_caller
from firenet.scene.layout import Storage


class ImportResult(NamedTuple):
    """What became of one run."""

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
    ignore: Names = (),
) -> Generator[ImportResult, None, None]:
    """Import each run as `folder/<its name>.h5` in `jobs` processes, and yield the results as they come.

    A scene that exists is skipped: it only gets its name once it is whole. A bad run fails alone.
    Imports that are under way stop when the caller does, and leave nothing.
    """
    pairs = [(case, Path(folder) / f"{_scene_name(case)}.h5") for case in map(Path, cases)]
    if clashes := [scene for scene, count in Counter(scene for _, scene in pairs).items() if count > 1]:
        raise FireNetError(f"Several runs would be imported as {clashes[0]}. Rename them, or use a folder for each.")
    if Path(folder).is_file():
        raise FireNetError(f"{folder} is a file. Give a folder to import several runs into.")
    # Forking is unsafe while HDF5 files are open or a progress bar's thread runs.
    context = get_context("spawn")
    workers_end, own_end = context.Pipe(duplex=False)
    pool = ProcessPoolExecutor(jobs, context, stop_with_caller, (workers_end,))
    house, ignore = (names if isinstance(names, str) else tuple(names) for names in (house, ignore))
    try:
        started = {
            pool.submit(_import_in_worker, case, scene, storage, house, overwrite, ignore=ignore): (case, scene)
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
        own_end.close()
        pool.shutdown(cancel_futures=True)
        workers_end.close()


def _import_in_worker(*arguments: Any, **options: Any) -> None:
    try:
        with exit_on_signals():
            import_case(*arguments, **options)
    except SystemExit:
        os._exit(1)  # the pool would catch it, and start on the next run


def _scene_name(case: Path) -> str:
    return case.stem if os.path.isfile(case) else case.resolve().name  # noqa: PTH113 (never raises)
