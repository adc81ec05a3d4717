"""Commands for a course's live forum."""

import os
import sys

import click

from handraise.cli.context import (
    course_argument,
    installation,
    log_action,
    name_value_pairs,
    open_course,
    warn_without_staff,
)
from handraise.cli.output import say, show_progress
from handraise_store import courses
from handraise_store.connections import DEFAULT_INTERVAL_SECONDS, accept_deletions
from handraise_worker.forums.connector import Access
from handraise_worker.forums.registry import CONNECTORS, guess_platform
from handraise_worker.jobs.connect import MAX_INTERVAL_SECONDS, save_connection, save_survey, try_forum
from handraise_worker.jobs.sync import sync_course
from handraise_worker.wording import counted, some_of

_NO_STAFF_FOUND = "No staff were found, so the course cannot learn until they are ticked in its settings."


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
    if not token and CONNECTORS[platform].settings[0].required:
        raise click.UsageError(f"{CONNECTORS[platform].label} needs a token. Give it in HANDRAISE_FORUM_TOKEN.")
    access = Access(url.strip(), {"token": token} if token else {}, options)
    found = try_forum(app, platform, access)
    with app.db.write() as session:
        course = courses.find_or_add_course(session, slug, app.now())
        save_connection(app, session, course, platform, access, every)
        save_survey(app, session, course.id, found.survey)
    log_action(app, slug, f"connected a {platform} forum")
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
        log_action(app, slug, "accepted the deletion of vanished threads")
    with show_progress() as progress:
        synced = sync_course(app, course.id, progress, reread=sweep)
    say(str(synced))
    warn_without_staff(app, slug)


def _token() -> str:
    token = os.environ.get("HANDRAISE_FORUM_TOKEN")
    if token is None and sys.stdin.isatty():
        token = click.prompt("Forum token (none for a public forum)", "", hide_input=True, show_default=False, err=True)
    return (token or "").strip()
