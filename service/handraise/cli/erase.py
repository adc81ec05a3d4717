"""Commands that remove students' data."""

import click

from handraise.cli.context import course_argument, log_action, open_course
from handraise.cli.output import say, show_progress
from handraise_worker.jobs import erase as erasing
from handraise_worker.wording import counted

_CANNOT_BE_UNDONE = click.confirmation_option(prompt="This cannot be undone. Go on?")


@click.command()
@course_argument
@click.argument("author")
@_CANNOT_BE_UNDONE
def erase(slug: str, author: str) -> None:
    """Erase the student whose forum id is AUTHOR from COURSE. No later sync or import brings them back."""
    app, course = open_course(slug)
    with show_progress() as progress:
        threads = erasing.erase_student(app, course.id, author, progress)
    log_action(app, slug, "erased a student")
    say(f"Erased their posts from {counted(threads, 'thread')}.")


@click.command()
@course_argument
@_CANNOT_BE_UNDONE
def delete(slug: str) -> None:
    """Delete COURSE with its threads, notes and models."""
    app, course = open_course(slug)
    with show_progress() as progress:
        erasing.delete_course(app, course.id, progress)
    log_action(app, slug, "deleted the course")
    say(f"Deleted {slug}.")
