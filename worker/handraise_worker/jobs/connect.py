"""Adding a live forum to a course: try the credentials first, and save only what works."""

from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy.orm import Session

from handraise_models.errors import HandraiseError
from handraise_models.plain import storable
from handraise_store import courses, jobs, people
from handraise_store.connections import Connection
from handraise_store.courses import Course
from handraise_store.threads import mark_waiting_stale
from handraise_worker.forums.connector import Access, Survey
from handraise_worker.installation import Installation
from handraise_worker.jobs import kinds
from handraise_worker.jobs.pace import open_forum

_PATIENCE = timedelta(seconds=10)


@dataclass(frozen=True)
class Found:
    survey: Survey
    threads: int
    """How many the first page of the list shows."""
    has_more: bool

    @property
    def staff(self) -> list[str]:
        return [person.name or person.id for person in self.survey.people if person.staff]


def try_forum(app: Installation, platform: str, access: Access) -> Found:
    with open_forum(app, platform, access, _PATIENCE) as forum:
        survey, page = forum.survey(), forum.list_threads(None, sweep=False)
    return Found(survey, len(page.threads), page.next is not None)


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
