"""What the commands that use the database share."""

import os

import click

from handraise_store import courses
from handraise_store.courses import Course
from handraise_worker.installation import Installation, open_installation
from handraise_worker.settings import read_settings

course_argument = click.argument("slug", metavar="COURSE")


def installation() -> Installation:
    app = open_installation(read_settings(os.environ))
    click.get_current_context().call_on_close(app.db.close)
    return app


def open_course(slug: str) -> tuple[Installation, Course]:
    app = installation()
    with app.db.read() as session:
        return app, courses.named_course(session, slug)


def name_value_pairs(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in pair for pair in given):
        raise click.BadParameter(f"write it as {option.metavar}")
    return {name.strip(): value for name, _, value in (pair.partition("=") for pair in given)}
