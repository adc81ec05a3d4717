"""A course's alert settings, and the alerts that it has had."""

import calendar

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue

from handraise.web import current, forms
from handraise.web.access import course_manager
from handraise.web.responses import done
from handraise_models.errors import HandraiseError
from handraise_store import alerts, courses
from handraise_store.alerts import AlertKind
from handraise_store.members import Seat
from handraise_worker.alert_text import message_of, trial_message
from handraise_worker.jobs.alert import readers
from handraise_worker.jobs.webhook import post_message, seal_webhook
from handraise_worker.mail.compose import queue_mail

bp = Blueprint("alerts", __name__, url_prefix="/courses/<int:course_id>/alerts")

_RECENT = 15


@bp.get("")
@course_manager
def show(seat: Seat) -> ResponseReturnValue:
    session, course = current.session(), seat.course
    recent = alerts.as_seen(session, [seat], alerts.recent_alert_ids(session, course.id, _RECENT))
    return render_template(
        "settings/alerts.html",
        chosen=alerts.settings_of(session, course.id),
        recent=[(incident.alert, message_of(incident, current.now())) for incident in recent],
        escalates_to=[reader.name for reader, _ in readers(session, course, AlertKind.ESCALATION)],
        can_mail=bool(current.app().settings.smtp_url),
        days=list(calendar.day_name),
        hours=forms.HOURS,
    )


@bp.post("")
@course_manager
def save(seat: Seat) -> ResponseReturnValue:
    days = [day for day in range(7) if str(day) in forms.ticked("work_days")]
    if not days:
        raise HandraiseError("Tick at least one working day.")
    with current.app().db.write() as writing:
        course = courses.get_course(writing, seat.course.id, lock=True)
        course.timezone = forms.choice("timezone", "a time zone", forms.time_zones())
        chosen = alerts.settings_of(writing, course.id)
        chosen.bursts, chosen.escalation, chosen.by_mail = (
            name in request.form for name in ("bursts", "escalation", "by_mail")
        )
        chosen.work_days = days
        chosen.work_from = forms.whole_number("work_from", "The first working hour", 0, 23)
        chosen.work_until = forms.whole_number("work_until", "The last working hour", 0, 23)
        writing.add(chosen)
        current.audit(writing, "changed the alert settings", course)
    return done("Saved.", course_id=seat.course.id)


@bp.post("/webhook")
@course_manager
def set_webhook(seat: Seat) -> ResponseReturnValue:
    sealed = seal_webhook(current.app(), forms.text("url", "The webhook's address", longest=2000))
    post_message(current.app(), sealed, trial_message(seat.course))
    _store_webhook(seat, sealed, "set the alert webhook")
    return done("The webhook took a test message, and is saved.", course_id=seat.course.id)


@bp.post("/webhook/remove")
@course_manager
def remove_webhook(seat: Seat) -> ResponseReturnValue:
    _store_webhook(seat, None, "removed the alert webhook")
    return done("The webhook is removed.", course_id=seat.course.id)


@bp.post("/test")
@course_manager
def send_test(seat: Seat) -> ResponseReturnValue:
    app, message, outcome = current.app(), trial_message(seat.course), []
    chosen = alerts.settings_of(current.session(), seat.course.id)
    if chosen.sealed_webhook:
        post_message(app, chosen.sealed_webhook, message)
        outcome.append("The webhook took a test message.")
    if chosen.by_mail:
        with app.db.write() as writing:
            queue_mail(app, writing, current.user().email, message.subject, "alert", message=message)
        outcome.append(
            "A test mail is on its way to you." if app.settings.smtp_url else "A test mail is in the outbox."
        )
    if not outcome:
        raise HandraiseError("Alerts have nowhere to go. Turn on mail or add a webhook.")
    return done(" ".join(outcome), course_id=seat.course.id)


def _store_webhook(seat: Seat, sealed: str | None, action: str) -> None:
    with current.app().db.write() as writing:
        course = courses.get_course(writing, seat.course.id, lock=True)
        chosen = alerts.settings_of(writing, course.id)
        chosen.sealed_webhook = sealed
        writing.add(chosen)
        current.audit(writing, action, course)
