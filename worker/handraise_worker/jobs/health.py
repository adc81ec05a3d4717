"""Recording how a poll went, and telling admins once when polling breaks and once when it recovers."""

from datetime import datetime, timedelta
from typing import Any

from sqlalchemy.orm import Session

from handraise_models.errors import HandraiseError
from handraise_models.plain import storable
from handraise_store import accounts, courses
from handraise_store.connections import Connection
from handraise_worker.forums.errors import AuthError, Throttled
from handraise_worker.installation import Installation
from handraise_worker.mail.compose import queue_mail

FAILURES_BEFORE_MAIL = 6
"""About a minute of retries, so that a forum's restart wakes nobody."""
_THROTTLED_BEFORE_MAIL = timedelta(hours=1)


def record_success(app: Installation, course_id: int, caught_up_to: datetime | None) -> None:
    """`caught_up_to` is None while threads are still unread: a label must not miss a reply for that."""
    with app.db.write() as session:
        course = courses.get_course(session, course_id, lock=True)
        if caught_up_to:
            courses.advance_known_until(course, caught_up_to)
        if connection := session.get(Connection, course_id):
            connection.polled_at, connection.error, connection.failures, connection.vanished = app.now(), None, 0, 0
            if connection.admins_told:
                connection.admins_told = False
                _tell_admins(app, session, course, "polling_recovered", f"{course.title}: polling works again")


def record_failure(app: Installation, course_id: int, error: HandraiseError, vanished: int) -> None:
    with app.db.write() as session:
        connection = session.get(Connection, course_id)
        is_throttled = isinstance(error, Throttled)
        if connection is None or (is_throttled and not _is_long_overdue(connection, app.now())):
            return
        connection.error, connection.failures = storable(str(error)), connection.failures + 1
        connection.vanished = vanished or connection.vanished
        needs_a_person = vanished or is_throttled or isinstance(error, AuthError)
        if not connection.admins_told and (needs_a_person or connection.failures >= FAILURES_BEFORE_MAIL):
            connection.admins_told = True
            course = courses.get_course(session, course_id)
            subject = f"{course.title}: polling has stopped"
            _tell_admins(app, session, course, "polling_broke", subject, cause=connection.error)


def _is_long_overdue(connection: Connection, now: datetime) -> bool:
    return connection.unpolled_for(now) > connection.interval + _THROTTLED_BEFORE_MAIL


def _tell_admins(
    app: Installation, session: Session, course: courses.Course, template: str, subject: str, **context: Any
) -> None:
    for admin in accounts.admins(session):
        queue_mail(app, session, admin.email, subject, template, course=course, **context)
