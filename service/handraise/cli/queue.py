"""Commands that read a course."""

import sys
from datetime import datetime
from itertools import groupby

import click

from handraise.cli.context import course_argument, doubt, installation, open_course
from handraise.cli.output import json_option, print_json, print_table, say
from handraise_models.plain import printable
from handraise_models.threads import without_deleted
from handraise_store import courses as stored_courses
from handraise_store.members import Seat
from handraise_store.queue import Filter, Row, View, ranked_rows
from handraise_store.rows import review_due_rows
from handraise_store.threads import Detail, Place, course_threads
from handraise_worker.wording import duration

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
        unsure = doubt(session, course, now)
    if unsure:
        click.echo(printable(f"This list may be out of date. {unsure}"), err=True)
    if as_json:
        # The version serves only the API's actions, and would make two equal courses print differently.
        print_json({name: value for name, value in row.as_json().items() if name != "version"} for row in rows)
    elif rows:
        _print_rows(rows, now)
        if not everything and len(rows) == _FIRST_ROWS:
            say(f"These are the first {_FIRST_ROWS}. Add --all for every waiting thread.")
    elif not unsure:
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


def _print_rows(rows: list[Row], now: datetime) -> None:
    """Lines instead of a table, so that no title or link is cut to fit a column."""
    for place, group in groupby(rows, key=lambda row: row.thread.place):
        click.secho("Backlog: no student post for a week" if place == Place.BACKLOG else "Waiting", underline=True)
        for row in group:
            thread = row.thread
            state = ["overdue"] if row.overdue else ["flagged"] if row.shows_flag else []
            waited = f"waiting {duration(now - (thread.waiting_since or now))}"
            click.secho(printable(f"{thread.score:.2f}  {thread.title}"), bold=row.shows_flag)
            facts = " · ".join([f"#{thread.external_id}", *state, waited, *thread.reasons])
            for line in filter(None, (facts, thread.reply_url or thread.url)):
                click.secho(printable(f"      {line}"), dim=True)
