"""What the commands that use the database share."""

import os
from datetime import datetime

import click
from sqlalchemy.orm import Session

from handraise_models.plain import storable
from handraise_store import audit, courses, people
from handraise_store.connections import Connection
from handraise_store.courses import Course
from handraise_store.scores import count_stale
from handraise_store.threads import Stale
from handraise_worker.installation import Installation, open_installation
from handraise_worker.settings import read_settings
from handraise_worker.wording import counted

course_argument = click.argument("slug", metavar="COURSE")


def installation() -> Installation:
    app = open_installation(read_settings(os.environ))
    click.get_current_context().call_on_close(app.db.close)
    return app


def check_ready_for_jobs(app: Installation) -> None:
    """A missing key or starter should stop a process as it starts, and not fail each of its polls."""
    app.secret_keys  # noqa: B018
    if app.settings.starter:
        from handraise_worker.jobs.rankers import ranker_of

        ranker_of(app, None)


def open_course(slug: str) -> tuple[Installation, Course]:
    app = installation()
    with app.db.read() as session:
        return app, courses.named_course(session, slug)


def doubt(session: Session, course: Course, now: datetime) -> str | None:
    """Why students may be waiting whom the store does not yet list."""
    connection = session.get(Connection, course.id)
    if connection and (trouble := connection.trouble(now)):
        return trouble.message
    if connection and not connection.first_read_done:
        return f"The forum has not been read in full yet. Run `handraise sync {course.slug}`."
    if unscored := count_stale(session, course.id, Stale.CHANGED):
        return f"Scoring has {counted(unscored, 'thread')} to go. If an import or sync was cut off, run it again."
    return None


def name_value_pairs(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in pair for pair in given):
        raise click.BadParameter(f"write it as {option.metavar}")
    return {name.strip(): value for name, _, value in (pair.partition("=") for pair in given)}


def log_action(app: Installation, slug: str | None, action: str) -> None:
    with app.db.write() as session:
        audit.record(session, app.now(), audit.COMMAND_LINE, storable(action), slug)


def warn_without_staff(app: Installation, slug: str) -> None:
    with app.db.read() as session:
        if not people.has_staff(session, courses.named_course(session, slug).id):
            click.echo(
                "No post here is by staff, so every student seems to be waiting and the course cannot learn. "
                "Name the staff with `handraise import --staff`, or in the course's settings.",
                err=True,
            )
