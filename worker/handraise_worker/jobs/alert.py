"""Listening to a course: bursts, watch words and overdue threads, each told once. It also groups its questions."""

from collections.abc import Iterable
from datetime import timedelta

from sqlalchemy.orm import Session

from handraise_models.bursts import find_bursts
from handraise_models.progress import Progress
from handraise_store import accounts, alerts, courses, jobs, members, questions
from handraise_store.accounts import User
from handraise_store.alerts import Alert, AlertKind, Listening, Subject
from handraise_store.courses import Course
from handraise_store.members import Seat
from handraise_worker.alert_text import message_of
from handraise_worker.installation import Installation
from handraise_worker.jobs import kinds
from handraise_worker.jobs.kinds import Done
from handraise_worker.mail.compose import queue_mail

_CHECK_EVERY = timedelta(minutes=5)
_BETWEEN_ESCALATIONS = timedelta(hours=1)


def alert_job(app: Installation, course_id: int, progress: Progress) -> Done:
    with app.db.read() as session:
        listening = session.get(Listening, course_id)
        if listening is None or alerts.is_first_reading(session, course_id):
            return Done()
        change = questions.latest_change(session, course_id)
    if change != listening.compared_up_to:
        _compare_posts(app, listening, change, progress)
    # One transaction notes an alert and queues its messages, so a crash neither loses one nor raises it twice.
    with app.db.write() as session:
        course, now = courses.get_course(session, course_id, lock=True), app.now()
        if watched := alerts.unheard_watch_words(session, listening, now):
            _raise(app, session, course, AlertKind.WATCH_WORD, watched)
        if _may_escalate(app, session, course) and (overdue := alerts.unescalated(session, course, listening, now)):
            _raise(app, session, course, AlertKind.ESCALATION, overdue)
    return Done(app.now() + _CHECK_EVERY)


def _compare_posts(app: Installation, listening: Listening, change: int, progress: Progress) -> None:
    course_id = listening.course_id
    with app.db.read() as session:
        wanted = alerts.settings_of(session, course_id).bursts
        reports = alerts.latest_reports(session, listening, app.now()) if wanted else []
        waiting = questions.waiting_questions(session, course_id)
    bursts, groups = find_bursts(reports), waiting.groups()
    progress("Comparing posts", 0, None)
    with app.db.write() as session:
        course = courses.get_course(session, course_id, lock=True)
        stored = session.get_one(Listening, course_id)
        if stored.compared_up_to != listening.compared_up_to:
            return  # Another run got here first.
        stored.compared_up_to = change
        questions.save_groups(session, course_id, groups)
        for burst in bursts:
            subjects = [Subject(report.thread_id, report.id) for report in burst.reports]
            if burst.incident is None:
                _raise(app, session, course, AlertKind.BURST, subjects)
            else:
                alerts.extend_alert(session, session.get_one(Alert, burst.incident), subjects, app.now())


def _may_escalate(app: Installation, session: Session, course: Course) -> bool:
    settings, last = (
        alerts.settings_of(session, course.id),
        alerts.last_raised_at(session, course.id, AlertKind.ESCALATION),
    )
    rested = last is None or app.now() >= last + _BETWEEN_ESCALATIONS
    return settings.escalation and rested and settings.is_working_time(course, app.now())


def _raise(app: Installation, session: Session, course: Course, kind: AlertKind, subjects: Iterable[Subject]) -> None:
    alert = alerts.add_alert(session, course.id, kind, subjects, app.now())
    settings = alerts.settings_of(session, course.id)
    if settings.sealed_webhook:
        jobs.request(session, kinds.WEBHOOK, alert.id, app.now(), course.id)
    for user, seat in readers(session, course, kind) if settings.by_mail else []:
        for incident in alerts.as_seen(session, [seat], [alert.id]):
            message, quoted = message_of(incident, app.now()), [thread.id for thread in incident.threads]
            queue_mail(app, session, user.email, message.subject, "alert", quoted_threads=quoted, message=message)
            alert.mails += 1


def readers(session: Session, course: Course, kind: AlertKind) -> list[tuple[User, Seat]]:
    """An alert goes up the line until there is someone to read it."""
    team = [member for member in members.team(session, course.id) if member.user.gets_mail]
    if kind == AlertKind.ESCALATION:
        team = [one for one in team if one.role == "lead"] or [one for one in team if one.role == "instructor"]
    if team:
        return [(member.user, Seat(course, member.user, member)) for member in team]
    return [(admin, Seat(course, admin)) for admin in accounts.admins(session) if admin.gets_mail]
