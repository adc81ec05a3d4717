"""Commands that read a course."""

import sys
from datetime import datetime

import click

from handraise.cli.context import course_argument, installation, open_course
from handraise.cli.output import json_option, print_json, print_table, say
from handraise_models.plain import printable
from handraise_models.threads import without_deleted
from handraise_store import courses as stored_courses
from handraise_store.connections import Connection
from handraise_store.members import Seat
from handraise_store.queue import Filter, Row, View, ranked_rows
from handraise_store.rows import review_due_rows
from handraise_store.scores import count_stale
from handraise_store.threads import Detail, Place, Stale, course_threads
from handraise_worker.wording import counted, duration

_FIRST_ROWS = 20


@click.command()
@course_argument
@click.option("--all", "everything", is_flag=True, help=f"Every waiting thread, not the first {_FIRST_ROWS}.")
@json_option
def queue(slug: str, everything: bool, as_json: bool) -> None:
    """List COURSE's waiting threads by need: the current ones, then the backlog.

    Snoozed and muted threads are left out. JSON fields include id, title, score, flagged, backlog, waiting_since,
    reasons and url.
    """
    app, course = open_course(slug)
    now = app.now()
    review_due_rows(app.db, now)
    rows: list[Row] = []
    with app.db.read() as session:
        for view in (View.WAITING, View.BACKLOG):
            limit = None if everything else _FIRST_ROWS - len(rows)
            rows += ranked_rows(session, [Seat(course)], Filter(view), now, limit=limit)
        connection = session.get(Connection, course.id)
        unscored = count_stale(session, course.id, Stale.CHANGED)
    doubt = _doubt(slug, connection, unscored, now)
    if doubt:
        click.echo(printable(f"This list may be out of date. {doubt}"), err=True)
    if as_json:
        print_json(row.as_json() for row in rows)
    elif rows:
        cells = (
            (
                row.thread.external_id,
                f"{row.thread.score:.2f}",
                _state(row),
                duration(now - (row.thread.waiting_since or now)),
                row.thread.title,
                "; ".join(row.thread.reasons),
            )
            for row in rows
        )
        print_table(("Id", "Score", "State", "Waiting", "Title", "Why"), cells)
    elif not doubt:
        say("Nobody is waiting.")


@click.command()
@course_argument
def export(slug: str) -> None:
    """Print COURSE as a thread file, with its staff as corrected and without the words of deleted posts."""
    from handraise_models.thread_file import thread_line

    app, course = open_course(slug)
    with app.db.read() as session:
        for thread in course_threads(session, course, Detail.HTML):
            sys.stdout.buffer.write(thread_line(without_deleted(thread)))


@click.command()
def courses() -> None:
    """List the courses."""
    with installation().db.read() as session:
        print_table(
            ("Course", "Title"), ((course.slug, course.title) for course in stored_courses.all_courses(session))
        )


def _doubt(slug: str, connection: Connection | None, unscored: int, now: datetime) -> str | None:
    """Why students may be waiting who are not listed."""
    if connection and (trouble := connection.trouble(now)):
        return trouble.message
    if connection and not connection.first_read_done:
        return f"The forum has not been read in full yet. Run `handraise sync {slug}`."
    if unscored:
        return f"Scoring has {counted(unscored, 'thread')} to go. If an import or sync was cut off, run it again."
    return None


def _state(row: Row) -> str:
    flag = "overdue" if row.overdue else "flagged" if row.flagged else ""
    return " ".join(filter(None, ["backlog" if row.thread.place == Place.BACKLOG else "", flag]))
