"""Where a course gets its posts: connecting a live forum, and looking after the connection."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import msgspec
from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from sqlalchemy.orm import Session

from handraise.web import canvas, current, forms
from handraise.web.access import course_manager
from handraise.web.responses import done
from handraise_models.errors import HandraiseError
from handraise_store import connections, courses, jobs, listings, uploads
from handraise_store.connections import DEFAULT_INTERVAL_SECONDS, Connection
from handraise_store.members import Seat
from handraise_worker.forums.connector import Access, Survey
from handraise_worker.forums.registry import CONNECTORS, guess_platform
from handraise_worker.jobs import kinds
from handraise_worker.jobs.connect import MAX_INTERVAL_SECONDS, save_connection, save_survey, try_forum

bp = Blueprint("source", __name__, url_prefix="/courses/<int:course_id>/source")

_LONGEST_URL = 2_000
_LONGEST_TOKEN = 8_000
_TICKET_LIFE = timedelta(hours=1)
_UPLOADS_LISTED = 5


@dataclass(frozen=True)
class _Ticket:
    """A connection that passed its test. The page carries it to the save button encrypted, so nothing is stored yet."""

    user_id: int
    course_id: int
    expires_at: datetime
    platform: str
    access: Access
    survey: Survey


@bp.get("")
@course_manager
def show(seat: Seat) -> ResponseReturnValue:
    if access := canvas.take_grant(seat.course.id):
        return _try(seat, "canvas", access)
    return _page(seat)


@bp.post("")
@course_manager
def test(seat: Seat) -> ResponseReturnValue:
    try:
        platform, access = _entered(current.session().get(Connection, seat.course.id))
        if platform == "canvas":
            if not access.secrets and canvas.has_key_for(access.url):
                return canvas.sign_in(seat.course.id, access.url)
            canvas.check_personal_token()
    except HandraiseError as error:
        return _page(seat, problem=str(error)), 422
    return _try(seat, platform, access)


@bp.post("/save")
@course_manager
def save(seat: Seat) -> ResponseReturnValue:
    ticket = _opened(request.form.get("ticket", ""), seat)
    app = current.app()
    with app.db.write() as writing:
        course = courses.get_course(writing, seat.course.id, lock=True)
        earlier = writing.get(Connection, course.id)
        interval = earlier.interval_seconds if earlier else DEFAULT_INTERVAL_SECONDS
        save_connection(app, writing, course, ticket.platform, ticket.access, interval)
        save_survey(app, writing, course.id, ticket.survey)
        action = "replaced the forum's token" if earlier else f"connected a {ticket.platform} forum"
        current.audit(writing, action, course)
    if earlier:
        return done("The new token is saved, and the forum is being read with it.", course_id=seat.course.id)
    flash("Connected. The newest threads are read first.")
    return redirect(url_for("staff.show", course_id=course.id), 303)


@bp.post("/poll")
@course_manager
def poll(seat: Seat) -> ResponseReturnValue:
    with current.app().db.write() as writing:
        _poll_soon(writing, _connection(writing, seat))
    return done("Polling now.", course_id=seat.course.id)


@bp.post("/interval")
@course_manager
def set_interval(seat: Seat) -> ResponseReturnValue:
    seconds = forms.whole_number("seconds", "The time between polls", 1, MAX_INTERVAL_SECONDS)
    with current.app().db.write() as writing:
        connection = _connection(writing, seat)
        connection.interval_seconds = seconds
        _poll_soon(writing, connection)
        current.audit(writing, f"set the forum to be polled every {seconds} s", seat.course)
    return done("Saved.", course_id=seat.course.id)


@bp.post("/accept-deletions")
@course_manager
def accept_deletions(seat: Seat) -> ResponseReturnValue:
    with current.app().db.write() as writing:
        connection = _connection(writing, seat)
        # Consent that outlived its pause would let the next mass deletion through unasked.
        if not connection.vanished:
            raise HandraiseError("Polling is no longer paused, so there is nothing to confirm.")
        connections.accept_deletions(writing, seat.course.id)
        _poll_soon(writing, connection)
        current.audit(writing, "accepted the deletion of vanished threads", seat.course)
    return done("The vanished threads are being removed, and polling goes on.", course_id=seat.course.id)


@bp.post("/disconnect")
@course_manager
def disconnect(seat: Seat) -> ResponseReturnValue:
    with current.app().db.write() as writing:
        _connection(writing, seat)
        connections.remove_connection(writing, seat.course.id)
        current.audit(writing, "disconnected the forum", seat.course)
    return done("Disconnected. The token is deleted; threads and the team's marks are kept.", course_id=seat.course.id)


def _page(seat: Seat, **context: Any) -> str:
    session, course_id = current.session(), seat.course.id
    recent = uploads.recent_uploads(session, course_id, _UPLOADS_LISTED)
    return render_template(
        "source/show.html",
        connection=session.get(Connection, course_id),
        job=jobs.find_job(session, kinds.SYNC, course_id),
        listed=listings.count_listings(session, course_id),
        imports=[(upload, jobs.find_job(session, kinds.IMPORT, upload.id)) for upload in recent],
        connectors=CONNECTORS,
        canvas_site=canvas.site_with_key(),
        **context,
    )


def _entered(connection: Connection | None) -> tuple[str, Access]:
    """A stored token is never reused here: with other options it could be sent to another host."""
    if connection:
        platform, url = connection.platform, connection.url
    else:
        url = forms.text("url", "The address", longest=_LONGEST_URL)
        url = url if "://" in url else f"https://{url}"
        chosen = forms.choice("platform", "a platform", CONNECTORS) if request.form.get("platform") else None
        # Every other platform's address names a course, and would have been recognised by that.
        platform = chosen or guess_platform(url) or "discourse"
    token = forms.text("token", "The token", required=False, longest=_LONGEST_TOKEN)
    options = {
        setting.name: value
        for setting in CONNECTORS[platform].settings
        if not setting.secret
        and (value := forms.text(f"{platform}.{setting.name}", setting.label, required=False, longest=_LONGEST_URL))
    }
    return platform, Access(url, {"token": token} if token else {}, options)


def _try(seat: Seat, platform: str, access: Access) -> ResponseReturnValue:
    label = CONNECTORS[platform].label
    current.session().close()  # No transaction stays open while the forum answers.
    try:
        found = try_forum(current.app(), platform, access)
    except HandraiseError as error:
        return _page(seat, problem=str(error), tried=label), 422
    # The first sweep brings the rest of the survey, which can be too long for a form.
    staff = [person for person in found.survey.people if person.staff]
    survey = Survey(found.survey.title, staff, knows_deadlines=False)
    ticket = _Ticket(current.user().id, seat.course.id, current.now() + _TICKET_LIFE, platform, access, survey)
    sealed = current.app().vault.seal({"ticket": msgspec.json.encode(ticket).decode()})
    return render_template("source/found.html", found=found, label=label, url=access.url, ticket=sealed)


def _opened(sealed: str, seat: Seat) -> _Ticket:
    try:
        ticket = msgspec.json.decode(current.app().vault.open(sealed)["ticket"], type=_Ticket)
    except (HandraiseError, KeyError, ValueError):
        ticket = None
    is_theirs = ticket and (ticket.user_id, ticket.course_id) == (current.user().id, seat.course.id)
    if not (ticket and is_theirs and current.now() < ticket.expires_at):
        raise HandraiseError("That test is out of date, so nothing was saved. Test the connection again.")
    return ticket


def _connection(writing: Session, seat: Seat) -> Connection:
    connection = writing.get(Connection, seat.course.id)
    if connection is None:
        raise HandraiseError("This course has no live forum.")
    return connection


def _poll_soon(writing: Session, connection: Connection) -> None:
    jobs.request(writing, kinds.SYNC, connection.course_id, current.now(), connection.course_id)
