"""Recording how a poll went, and telling admins once when polling breaks and once when it recovers."""

from datetime import datetime
from typing import Any

from sqlalchemy.orm import Session

from handraise_models.errors import HandraiseError
from handraise_models.plain import storable
from handraise_store import accounts, courses
from handraise_store.connections import Connection
from handraise_worker.forums.errors import AuthError
from handraise_worker.installation import Installation
from handraise_worker.mail.compose import queue_mail

FAILURES_BEFORE_MAIL = 6
"""About a minute of retries, so that a forum's restart wakes nobody."""


def record_success(app: Installation, course_id: int, started: datetime) -> None:
    with app.db.write() as session:
        course = courses.get_course(session, course_id, lock=True)
        courses.advance_known_until(course, started)
        if connection := session.get(Connection, course_id):
            connection.polled_at, connection.error, connection.failures, connection.vanished = app.now(), None, 0, 0
            if connection.admins_told:
                connection.admins_told = False
                _tell_admins(app, session, course, "polling_recovered", f"{course.title}: polling works again")


def record_failure(app: Installation, course_id: int, error: HandraiseError, vanished: int) -> None:
    with app.db.write() as session:
        connection = session.get(Connection, course_id)
        if connection is None:
            return
        connection.error, connection.failures = storable(str(error)), connection.failures + 1
        connection.vanished = vanished or connection.vanished
        needs_a_person = vanished or isinstance(error, AuthError)
        if not connection.admins_told and (needs_a_person or connection.failures >= FAILURES_BEFORE_MAIL):
            connection.admins_told = True
            course = courses.get_course(session, course_id)
            subject = f"{course.title}: polling has stopped"
            _tell_admins(app, session, course, "polling_broke", subject, cause=connection.error)


def _tell_admins(
    app: Installation, session: Session, course: courses.Course, template: str, subject: str, **context: Any
) -> None:
    for admin in accounts.admins(session):
        queue_mail(app, session, admin.email, subject, template, course=course, **context)
