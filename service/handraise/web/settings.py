"""How a course's queue behaves, and its deadlines."""

import re

from flask import Blueprint, flash, render_template, request
from flask.typing import ResponseReturnValue
from sqlalchemy.orm import Session

from handraise.web import access, current, forms
from handraise.web.responses import back
from handraise_models.errors import HandraiseError
from handraise_models.plain import printable
from handraise_store import courses, jobs, threads
from handraise_store.members import Seat
from handraise_worker.jobs import kinds

bp = Blueprint("settings", __name__)

_MAX_WATCH_WORDS, _MAX_WATCH_WORD_LENGTH = 200, 100


@bp.get("/courses/<int:course_id>/settings")
@access.course_manager
def show(seat: Seat) -> str:
    return render_template("settings/queue.html", deadlines=courses.deadlines(current.session(), seat.course.id))


@bp.post("/courses/<int:course_id>/settings")
@access.course_manager
def save(seat: Seat) -> ResponseReturnValue:
    with current.app().db.write() as session:
        course = courses.get_course(session, seat.course.id, lock=True)
        course.title = forms.text("title", "The course's name")
        course.timezone = forms.choice("timezone", "a time zone", forms.time_zones())
        course.daily_number = forms.whole_number("daily_number", "Threads a day", 1, 1000)
        course.target_hours = forms.whole_number("target_hours", "The target", 1, 168)
        ignored, watched = sorted(set(forms.ticked("ignored"))), _watch_words()
        threads.mark_forums_stale(session, course.id, set(ignored) ^ set(course.ignored_forums))
        if watched != course.watch_words:
            threads.mark_waiting_stale(session, course.id)
        course.ignored_forums, course.watch_words = ignored, watched
        rescore(session, seat, "changed the queue's settings")
    flash("Saved.")
    return back()


@bp.post("/courses/<int:course_id>/deadlines")
@access.course_manager
def add_deadline(seat: Seat) -> ResponseReturnValue:
    title, due_at = forms.text("title", "What is due"), forms.moment("due_at", "A deadline", seat.course.timezone)
    with current.app().db.write() as session:
        session.add(courses.Deadline(course_id=seat.course.id, title=title, due_at=due_at, from_platform=False))
        threads.mark_waiting_stale(session, seat.course.id)
        rescore(session, seat, f"added the deadline “{title}”")
    return back()


@bp.post("/courses/<int:course_id>/deadlines/<int:deadline_id>/remove")
@access.course_manager
def remove_deadline(seat: Seat, deadline_id: int) -> ResponseReturnValue:
    with current.app().db.write() as session:
        courses.remove_deadline(session, seat.course.id, deadline_id)
        threads.mark_waiting_stale(session, seat.course.id)
        rescore(session, seat, "removed a deadline")
    return back()


def rescore(writing: Session, seat: Seat, change: str) -> None:
    """Log a change, and have the threads that it marked as stale worked out again."""
    current.audit(writing, change, seat.course)
    jobs.request(writing, kinds.SCORE, seat.course.id, current.now(), seat.course.id)


def _watch_words() -> list[str]:
    entries = re.split("[\n,，、]", request.form.get("watch_words", ""))
    phrases = list(dict.fromkeys(filter(None, (printable(entry).strip() for entry in entries))))
    if len(phrases) > _MAX_WATCH_WORDS or any(len(phrase) > _MAX_WATCH_WORD_LENGTH for phrase in phrases):
        raise HandraiseError(
            f"Give at most {_MAX_WATCH_WORDS} watch words, of {_MAX_WATCH_WORD_LENGTH} characters each."
        )
    return phrases
