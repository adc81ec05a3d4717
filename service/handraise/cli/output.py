"""Results go to standard output and progress to standard error."""

import json
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import click

from handraise_models.plain import printable
from handraise_models.progress import Progress

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")


def say(line: str) -> None:
    click.echo(printable(line))


def print_json(rows: Iterable[Mapping[str, object]]) -> None:
    sys.stdout.writelines(json.dumps(row) + "\n" for row in rows)


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(*headers, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(printable(str(cell))) for cell in row))
    Console(width=None if sys.stdout.isatty() else 200).print(table)


@contextmanager
def show_progress() -> Iterator[Progress]:
    """A live bar on a terminal. Elsewhere, one line as each stage begins."""
    if not sys.stderr.isatty():
        stages: set[str] = set()

        def announce(stage: str, done: int, total: int | None) -> None:
            if stage not in stages:
                stages.add(stage)
                click.echo(f"{printable(stage)}...", err=True)

        yield announce
        return

    from rich import progress
    from rich.console import Console

    columns = (progress.TextColumn("{task.description}", markup=False), progress.BarColumn())
    counters = (progress.MofNCompleteColumn(), progress.TimeElapsedColumn())
    with progress.Progress(*columns, *counters, console=Console(stderr=True), redirect_stdout=False) as bars:
        tasks: dict[str, progress.TaskID] = {}

        def advance(stage: str, done: int, total: int | None) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(printable(stage), total=total)
            bars.update(tasks[stage], completed=done, total=total)

        yield advance
