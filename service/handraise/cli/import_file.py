"""The command that reads a file into a course."""

import gc
from pathlib import Path

import click

from handraise.cli.context import (
    course_argument,
    installation,
    log_action,
    name_value_pairs,
    warn_without_staff,
)
from handraise.cli.output import say, show_progress
from handraise_worker.forums.files import ImportOptions, read_export, read_staff_list
from handraise_worker.jobs.import_file import import_threads


@click.command("import")
@course_argument
@click.argument("path", type=click.Path(path_type=Path))
@click.option("--staff", type=click.Path(path_type=Path), metavar="FILE", help="Staff's ids or names, one a line.")
@click.option(
    "--column", "columns", multiple=True, metavar="FIELD=HEADER", callback=name_value_pairs, help="A table's column."
)
@click.option("--date-format", help="How a table writes times, such as '%d/%m/%Y %H:%M'.")
@click.option("--timezone", help="The zone of a table's times, such as Europe/Paris. UTC by default.")
@click.option("--encoding", help="Of a CSV file and the staff list, such as cp1252. UTF-8 by default.")
@click.option("--html", is_flag=True, help="Read every text of a table as HTML.")
@click.option("--url", help="The forum's or class's address, for links to posts.")
def import_(
    slug: str,
    path: Path,
    staff: Path | None,
    columns: dict[str, str],
    date_format: str | None,
    timezone: str | None,
    encoding: str | None,
    html: bool,
    url: str | None,
) -> None:
    """Read a file, folder or archive into COURSE, creating it if it is new, and score it.

    The format is recognised from the contents. A file with a fault changes nothing, and importing again is safe:
    it keeps staff's marks, deletes nothing by absence and overwrites no newer text.
    """
    gc.set_threshold(50_000)  # Looking for cycles among a batch's rows took a tenth of an import's time.
    app = installation()
    names = read_staff_list(staff, encoding) if staff else []
    options = ImportOptions(
        columns=columns, date_format=date_format, timezone=timezone, encoding=encoding, html=html, url=url
    )
    with show_progress() as progress:
        imported = import_threads(app, slug, read_export(path, options), progress, names)
    log_action(app, slug, f"imported {path.name}")
    say(str(imported))
    warn_without_staff(app, slug)
