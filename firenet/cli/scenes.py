"""Commands that make and describe scenes."""

from rich.table import Table

from firenet.cli.options import AsJson, SceneArgument, console, print_json


def import_() -> None:
    """Read an FDS run into one scene file."""
    raise NotImplementedError


def info(scene: SceneArgument, as_json: AsJson = False) -> None:
    """Describe a scene."""
    from firenet.scene import describe

    summary = describe(scene)
    if as_json:
        print_json(summary)
        return
    notes = summary.pop("notes")
    table = Table(show_header=False, box=None)
    for key, value in summary.items():
        table.add_row(key, f"{value:,.6g}" if isinstance(value, float) else str(value))
    console.print(table)
    for note in notes:
        console.print(f"note: {note}")
