"""Adding a live forum to a course: try the credentials first, and save only what works."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy.orm import Session

from handraise_models.errors import HandraiseError
from handraise_models.plain import storable
from handraise_models.repair import repaired
from handraise_models.threads import Thread
from handraise_store import courses, jobs, people
from handraise_store.connections import Connection
from handraise_store.courses import Course
from handraise_store.threads import mark_waiting_stale
from handraise_worker.forums.connector import Access, Connector, Listed, Survey
from handraise_worker.forums.errors import ForumError, NotFound, Unreadable
from handraise_worker.installation import Installation
from handraise_worker.jobs import kinds
from handraise_worker.jobs.pace import open_forum

MAX_INTERVAL_SECONDS = 86_400

_PATIENCE = timedelta(seconds=10)
# Someone is waiting for the answer, and a host lets only about ten requests through at once.
_SAMPLING_TIME = timedelta(seconds=5)
_PAGES_COUNTED = 3
_THREADS_SHOWN = 3
_THREADS_SEARCHED_FOR_STAFF = 8


@dataclass(frozen=True)
class Found:
    survey: Survey
    threads: int
    has_more: bool
    """The list goes on past the pages that were counted."""
    titles: list[str]
    """Of a few recent threads, by which a person can tell that it is the right course."""
    staff: list[str]
    """Names from the course's roster and from those threads."""


def try_forum(app: Installation, platform: str, access: Access) -> Found:
    with open_forum(app, platform, access, _PATIENCE) as forum:
        survey = forum.survey()
        until = app.now() + _SAMPLING_TIME
        listed, has_more = _first_pages(forum, lambda: app.now() < until)
        staff = {person.id: person.name or person.id for person in survey.people if person.staff}
        titles: list[str] = []
        for thread in _readable(forum, listed[:_THREADS_SEARCHED_FOR_STAFF]):
            titles.append(thread.title)
            by_staff = (post for post in thread.posts if post.counts and post.role == "staff")
            staff |= {post.author: post.name or post.author for post in by_staff if post.author}
            if app.now() >= until or (staff and len(titles) >= _THREADS_SHOWN):
                break
    return Found(survey, len(listed), has_more, titles[:_THREADS_SHOWN], list(staff.values()))


def _readable(forum: Connector, listed: list[Listed]) -> Iterator[Thread]:
    """The token has passed its test, so a forum that now fails or asks for a pause only cuts the sample short."""
    with suppress(ForumError):
        for row in listed:
            with suppress(NotFound, Unreadable):
                yield repaired(forum.read_thread(row))


def _first_pages(forum: Connector, has_time: Callable[[], bool]) -> tuple[list[Listed], bool]:
    listed: dict[str, Listed] = {}
    cursor = None
    for _ in range(_PAGES_COUNTED):
        page = forum.list_threads(cursor, sweep=False)
        listed |= {row.id: row for row in page.threads}
        if (cursor := page.next) is None or not has_time():
            break
    return list(listed.values()), cursor is not None


def save_connection(
    app: Installation, session: Session, course: Course, platform: str, access: Access, interval_seconds: int
) -> None:
    """Connect a course, or give its connection a new token, options or interval."""
    now = app.now()
    connection = session.get(Connection, course.id)
    if connection is None:
        connection = Connection(course_id=course.id, platform=platform, created_at=now)
        session.add(connection)
    elif (connection.platform, connection.url.rstrip("/")) != (platform, access.url.rstrip("/")):
        # Two forums use the same ids for different threads, and would overwrite each other.
        raise HandraiseError(
            f"{course.slug} is connected to {connection.url}. Use a new course for another forum, "
            "or disconnect this one in the course's settings if the forum has moved."
        )
    connection.url, connection.options = access.url, access.options
    connection.sealed_secrets, connection.interval_seconds = app.vault.seal(access.secrets), interval_seconds
    connection.sweep_due_at = now
    jobs.request(session, kinds.SYNC, course.id, now, course.id)
    jobs.ensure(session, kinds.TRAIN, course.id, now + kinds.TRAIN_EVERY, course.id)


def save_survey(app: Installation, session: Session, course_id: int, survey: Survey) -> None:
    course = courses.get_course(session, course_id, lock=True)
    if survey.title and course.title == course.slug:
        course.title = storable(survey.title)
    roster = [
        (storable(person.id), person.name and storable(person.name), person.staff, list(map(storable, person.groups)))
        for person in survey.people
    ]
    people.record_roster(session, course, roster)
    due = [(storable(deadline.title), deadline.due_at) for deadline in survey.deadlines]
    if survey.knows_deadlines and courses.set_platform_deadlines(session, course_id, due):
        mark_waiting_stale(session, course_id)
        jobs.request(session, kinds.SCORE, course_id, app.now(), course_id)
