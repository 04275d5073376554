"""Commands for lots that FDS has never run."""

from pathlib import Path
from typing import Annotated, Any

import typer

from firenet.cli.options import (
    AsJson,
    Backend,
    Device,
    Extrapolate,
    House,
    Ignore,
    Members,
    Overwrite,
    Precision,
    Steps,
    Weights,
    claimed,
    print_json,
    say,
)
from firenet.errors import FireNetError

EDITS = {
    "move": "ID,DX[,DY[,DZ]]",
    "add": "ID,X,X,Y,Y,Z,Z[,SURF_ID]",
    "remove": "ID",
    "clear": "DISTANCE",
    "moisture": "[SURF_ID,]KG_PER_KG",
    "load": "[SURF_ID,]KG_PER_M2",
    "move-fireline": "DX[,DY]",
    "scale-fireline": "STRENGTH[,LENGTH]",
    "wind": "SPEED,DIRECTION",
}


def predict(
    designs: Annotated[list[str], typer.Argument(metavar="FILE.fds...", help="Each is compared with the first.")],
    weights: Weights,
    members: Members = 4,
    steps: Steps = None,
    parts: Annotated[bool, typer.Option("--parts", help="List each design's walls, as for a single one.")] = False,
    report: Annotated[Path | None, typer.Option(metavar="FILE.html", help="Write a self-contained report.")] = None,
    as_json: AsJson = False,
    backend: Backend = "dense",
    precision: Precision = "auto",
    device: Device = None,
    house: House = None,
    ignore: Ignore = None,
    extrapolate: Extrapolate = False,
    overwrite: Overwrite = False,
) -> None:
    """Predict the heat on the house for one or more designs, with intervals."""
    from firenet import prediction
    from firenet.evaluation.evaluator import input_files
    from firenet.prediction.designs import PART_COLUMNS
    from firenet.tables import print_rows

    options: dict[str, Any] = {"backend": backend, "device": device, "precision": precision}
    options |= {"house": house or (), "ignore": ignore or (), "extrapolate": extrapolate}
    with claimed([report], overwrite, input_files(*designs, weights)):
        rows = prediction.predict(designs, weights, members, steps, **options)
        if as_json:
            print_json(rows)
        else:
            print(repr(rows), end="")
            for row in (row for row in rows if row["parts"] and (parts or len(rows) == 1)):
                print_rows(row["parts"], PART_COLUMNS | {"name": row["design"]})
            for note in rows.notes:
                say(f"note: {note}")
            brackets = " Brackets hold 90% intervals." * rows.has_intervals
            say(f"Means of {members} members, by the weights {weights}.{brackets}")
        if report:
            from firenet.prediction.report import write_design_report

            write_design_report(rows, report, overwrite)


def _apply(design: Any, edit: str) -> Any:
    name, _, text = edit.partition("=")
    values = [value.strip() for value in text.split(",")]
    try:
        match name, values:
            case "remove", _ if text:
                return design.remove(text)
            case "move", [building, *offset] if 1 <= len(offset) <= 3:
                return design.move(building, *map(float, offset))
            case "add", [building, *rest] if len(rest) in (6, 7):
                return design.add(building, tuple(map(float, rest[:6])), *rest[6:])
            case "clear", [distance]:
                return design.clear_fuel(float(distance))
            case "moisture" | "load", [*surface, value] if len(surface) <= 1 and not "".join(surface).isdigit():
                return design.with_fuel(*surface, **{"moisture" if name == "moisture" else "load_kg_m2": float(value)})
            case "move-fireline", [_] | [_, _]:
                return design.move_fireline(*map(float, values))
            case "scale-fireline", [_] | [_, _]:
                return design.scale_fireline(*map(float, values))
            case "wind", [_, _]:
                return design.with_wind(*map(float, values))
    except ValueError:
        pass
    forms = [f"{own}={form}" for own, form in EDITS.items() if own == name or name not in EDITS]
    raise FireNetError(f"Cannot read the edit {edit!r}. Write {' or '.join(forms)}, with a point as the decimal mark.")


def edit(
    source: Annotated[str, typer.Argument(metavar="FILE.fds", help="An input file, or a scene.")],
    edits: Annotated[
        list[str],
        typer.Argument(
            metavar="EDIT...", help=f"In order: {'; '.join(map('='.join, EDITS.items()))}".replace("[", "\\[")
        ),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The input file to write.")],
    house: House = None,
    ignore: Ignore = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a changed copy of an input file. Lengths are in m, and IDs may hold wildcards."""
    from firenet.fds import Design

    design = Design(source, house or (), ignore or ())
    for each in edits:
        design = _apply(design, each)
    say(f"Wrote {design.write(output, overwrite)}: {design.name}")


def calibrate(
    weights: Annotated[str, typer.Argument(help="A checkpoint, a training run's folder, or a shipped name.")],
    scenes: Annotated[list[str], typer.Argument(help="Held-out FDS runs: scene files, folders or patterns.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The checkpoint to write.")],
    members: Members = 4,
    backend: Backend = "dense",
    precision: Precision = "auto",
    device: Device = None,
    overwrite: Overwrite = False,
) -> None:
    """Copy weights with a calibration against held-out FDS runs, so that their predictions have intervals."""
    from firenet import prediction
    from firenet.prediction.knowledge import summarise_calibration

    options: dict[str, Any] = {"backend": backend, "device": device, "precision": precision, "overwrite": overwrite}
    found = summarise_calibration(prediction.calibrate(weights, scenes, output, members, **options))
    factor = found["factor_on_house_dose_mj"]
    reach = f" An interval of the dose reaches a factor of {factor:g} beyond the members." if factor else ""
    say(f"Wrote {output}, calibrated on {found['runs']} runs.{reach}")
