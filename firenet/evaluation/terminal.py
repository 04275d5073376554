"""The checks as a table in the terminal."""

from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from firenet.evaluation.evaluator import Evaluation

_STYLES = {"passed": "green", "failed": "bold red", "not measured": "yellow", "shown": "dim"}


def print_checks(evaluation: Evaluation, console: Console | None = None) -> None:
    """One line for each check that was measured, with the figures that fail it."""
    console = console or Console()
    for check in (check for check in evaluation.verdict if check.status != "not measured"):
        failed = [f"{m.label}: {m.value_text}, limit {m.limit_text}" for m in check.figures if m.status == "failed"]
        causes = f" ({'; '.join(failed)})" if failed else ""
        console.print(
            Text.assemble((check.status, _STYLES[check.status]), f"  {check.heading}{causes}"), soft_wrap=True
        )


def print_table(evaluation: Evaluation, console: Console | None = None) -> None:
    console = console or Console()
    table = Table("Check", box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for column in ("Value", "Limit", "Twins", "Result"):
        table.add_column(column, justify="left" if column == "Result" else "right", no_wrap=True)
    # Text, not str: labels quote the user's IDs, which are not markup.
    for check in evaluation.verdict:
        heading = Text.assemble((check.heading, "bold"), (f"\n{check.note}" if check.note else "", "dim"))
        table.add_row(heading, "", "", "", Text(check.status, f"bold {_STYLES[check.status]}"))
        for metric in check.figures:
            label = Text.assemble(metric.label, (f" ({metric.note})" if metric.note else "", "dim"))
            result = Text(metric.result_text, _STYLES[metric.status])
            cells = map(Text, (metric.value_text, metric.limit_text, metric.twins_text))
            table.add_row(Padding(label, (0, 0, 0, 2), expand=False), *cells, result)
    console.print(Text(f"{evaluation.prediction.path} against {evaluation.truth.path}. × marks a ratio to FDS."))
    for note in evaluation.notes:
        console.print(Text(note))
    console.print(table)
    for warning in evaluation.warnings:  # beside the summary, where a long table leaves the reader
        console.print(Text(warning, "bold red"))
    console.print(Text(evaluation.summary, "bold"))
