"""Commands that make and describe scenes."""

from collections import Counter
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from firenet.cli.options import AsJson, House, Overwrite, Storage, print_json, say
from firenet.progress import progress_bar

if TYPE_CHECKING:
    from firenet.scene import Scene


def import_(
    cases: Annotated[
        list[Path], typer.Argument(metavar="CASE_DIR...", readable=False, help="The folder of each run, or its .smv.")
    ],
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="SCENE.h5|DIR/", help="The scene file, or a folder for many.")
    ],
    storage: Storage = "lossless",
    house: House = None,
    ignore: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Import a run although this differs from its input. Repeat for more."),
    ] = None,
    jobs: Annotated[int, typer.Option(min=1, help="How many runs are imported at once into a folder.")] = 2,
    overwrite: Overwrite = False,
) -> None:
    """Read FDS runs into scene files."""
    from firenet.fds import import_case, import_cases
    from firenet.scene import Scene

    if len(cases) == 1 and not (output.endswith("/") or Path(output).is_dir()):
        with progress_bar() as bar:
            task = bar.add_task("frames", total=None)
            path = import_case(
                cases[0],
                output,
                storage,
                house or (),
                overwrite,
                on_progress=lambda done, total: bar.update(task, completed=done, total=total),
                ignore=ignore or (),
            )
        with Scene(path) as scene:
            say(f"Wrote {path}: {len(scene)} frames, {path.stat().st_size / 1e6:,.1f} MB")
            _say_notes(scene)
        return
    counts: Counter[str] = Counter()
    with closing(import_cases(cases, output, storage, house or (), overwrite, jobs, ignore or ())) as results:
        for result in results:
            counts[result.status] += 1
            say(f"[{counts.total()}/{len(cases)}] {result.status} {result.case}: {result.error or result.scene}")
            if result.status == "imported":
                with Scene(result.scene) as scene:
                    _say_notes(scene)
    say(", ".join(f"{count} {status}" for status, count in sorted(counts.items())))
    if counts["failed"]:
        raise typer.Exit(1)


def check(
    input_file: Annotated[Path, typer.Argument(metavar="FILE.fds", help="An FDS input file.")],
    house: House = None,
    as_json: AsJson = False,
) -> None:
    """Say whether a run will be usable for training, before FDS is run. Exits with 1 if not."""
    from firenet.fds import check_input

    result = check_input(input_file, house or ())
    if as_json:
        print_json(asdict(result))
    else:
        say(f"The run of {input_file} will {'be' if result.usable else 'not be'} usable for training.")
        say(
            f"{result.corners:,} corners, {result.faces:,} faces and {result.frames:,} frames "
            f"make a scene of {result.scene_bytes / 1e6:,.1f} MB, "
            f"or under {result.scene_bytes_16_bit / 1e6:,.1f} MB with --storage 16-bit."
        )
        _say_each("problem", result.problems)
        _say_each("warning", result.warnings)
        if result.lines_to_add:
            say("\n".join(["", "Add these lines after the last record and before any &TAIL:", *result.lines_to_add]))
    if not result.usable:
        raise typer.Exit(1)


def _say_notes(scene: "Scene") -> None:
    say(f"FDS version: {scene.fds_version or 'not stated'}")
    _say_each("note", scene.scenario.notes)


def _say_each(label: str, texts: list[str] | tuple[str, ...]) -> None:
    for text in texts:
        say(f"{label}: {text}")
