"""Commands that bring a course's posts in."""

import gc
import os
import sys
from pathlib import Path

import click

from handraise.cli.context import course_argument, installation, name_value_pairs, open_course
from handraise.cli.output import say, show_progress
from handraise_models.plain import storable
from handraise_store import audit, courses, people
from handraise_store.connections import DEFAULT_INTERVAL_SECONDS, accept_deletions
from handraise_worker.forums.connector import Access
from handraise_worker.forums.files import ImportOptions, read_export, read_staff_list
from handraise_worker.forums.registry import CONNECTORS, guess_platform
from handraise_worker.installation import Installation
from handraise_worker.jobs.connect import MAX_INTERVAL_SECONDS, save_connection, save_survey, try_forum
from handraise_worker.jobs.import_file import import_threads
from handraise_worker.jobs.sync import sync_course
from handraise_worker.wording import counted, some_of

_NO_STAFF_FOUND = "No staff were found, so the course cannot learn until they are ticked in its settings."


@click.command("import")
@course_argument
@click.argument("path", type=click.Path(path_type=Path))
@click.option("--staff", type=click.Path(path_type=Path), metavar="FILE", help="Staff's ids or names, one a line.")
@click.option(
    "--column", "columns", multiple=True, metavar="FIELD=HEADER", callback=name_value_pairs, help="A table's column."
)
@click.option("--date-format", help="How a table writes times, such as '%d/%m/%Y %H:%M'.")
@click.option("--timezone", help="The zone of a table's times, such as Europe/Paris. UTC by default.")
@click.option("--url", help="The forum's or class's address, for links to posts.")
def import_(
    slug: str,
    path: Path,
    staff: Path | None,
    columns: dict[str, str],
    date_format: str | None,
    timezone: str | None,
    url: str | None,
) -> None:
    """Read a file, folder or archive into COURSE, creating it if it is new, and score it.

    The format is recognised from the contents. A file with a fault changes nothing, and importing again is safe:
    it keeps staff's marks, deletes nothing by absence and overwrites no newer text.
    """
    gc.set_threshold(50_000)  # Looking for cycles among a batch's rows took a tenth of an import's time.
    app = installation()
    names = read_staff_list(staff) if staff else []
    threads = read_export(path, ImportOptions(columns=columns, date_format=date_format, timezone=timezone, url=url))
    with show_progress() as progress:
        imported = import_threads(app, slug, threads, progress, names)
    _log(app, slug, f"imported {path.name}")
    say(str(imported))
    _warn_without_staff(app, slug)


@click.command()
@course_argument
@click.option("--platform", type=click.Choice(list(CONNECTORS), case_sensitive=False), help="By default, guessed.")
@click.option("--url", required=True, help="The course's address on the forum.")
@click.option(
    "--every",
    type=click.IntRange(1, MAX_INTERVAL_SECONDS),
    default=DEFAULT_INTERVAL_SECONDS,
    show_default=True,
    metavar="SECONDS",
    help="The time between polls.",
)
@click.option(
    "--option", "options", multiple=True, metavar="NAME=VALUE", callback=name_value_pairs, help="A platform's setting."
)
def connect(slug: str, platform: str | None, url: str, every: int, options: dict[str, str]) -> None:
    """Add a live forum to COURSE. The token comes from a prompt or from HANDRAISE_FORUM_TOKEN."""
    courses.check_slug(slug)
    platform = platform or guess_platform(url)
    if platform is None:
        raise click.UsageError(f"The address does not show its platform. Give --platform: {', '.join(CONNECTORS)}.")
    known = [setting.name for setting in CONNECTORS[platform].settings if not setting.secret]
    if unknown := options.keys() - set(known):
        raise click.UsageError(f"{platform} has no option {min(unknown)!r}. It has: {', '.join(known) or 'none'}.")
    app = installation()
    token = _token()
    access = Access(url.strip(), {"token": token} if token else {}, options)
    found = try_forum(app, platform, access)
    with app.db.write() as session:
        course = courses.find_or_add_course(session, slug, app.now())
        save_connection(app, session, course, platform, access, every)
        save_survey(app, session, course.id, found.survey)
    _log(app, slug, f"connected a {platform} forum")
    say(f"Connected {slug}: the forum lists {'at least ' * found.has_more}{counted(found.threads, 'thread')}.")
    say(f"Staff: {some_of(found.staff)}." if found.staff else _NO_STAFF_FOUND)
    for blind_spot in found.survey.blind_spots:
        say(blind_spot)
    say(f"A running server polls it from now on. To read it now: handraise sync {slug}")


@click.command()
@course_argument
@click.option("--sweep", is_flag=True, help="Also read every thread again, to catch edits and deletions now.")
@click.option("--accept-deletions", "accept", is_flag=True, help="Confirm that the vanished threads were deleted.")
def sync(slug: str, sweep: bool, accept: bool) -> None:
    """Poll COURSE's forum now."""
    app, course = open_course(slug)
    if accept:
        with app.db.write() as session:
            accept_deletions(session, course.id)
        _log(app, slug, "accepted the deletion of vanished threads")
    with show_progress() as progress:
        synced = sync_course(app, course.id, progress, reread=sweep)
    say(str(synced))
    _warn_without_staff(app, slug)


def _token() -> str:
    token = os.environ.get("HANDRAISE_FORUM_TOKEN")
    if token is None and sys.stdin.isatty():
        token = click.prompt("Forum token (none for a public forum)", "", hide_input=True, show_default=False, err=True)
    return (token or "").strip()


def _log(app: Installation, slug: str, action: str) -> None:
    with app.db.write() as session:
        audit.record(session, app.now(), audit.COMMAND_LINE, storable(action), slug)


def _warn_without_staff(app: Installation, slug: str) -> None:
    with app.db.read() as session:
        if not people.has_staff(session, courses.named_course(session, slug).id):
            click.echo(
                "No post here is by staff, so every student seems to be waiting and the course cannot learn. "
                "Name the staff with `handraise import --staff`, or in the course's settings.",
                err=True,
            )
