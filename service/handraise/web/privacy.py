"""Students' data: how long it is kept, erasing one student and deleting a course."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from handraise.web import access, current, forms
from handraise.web.responses import back
from handraise_models.errors import HandraiseError
from handraise_store import authorship, courses, jobs
from handraise_store.members import Seat
from handraise_worker.jobs import kinds
from handraise_worker.wording import counted

bp = Blueprint("privacy", __name__)

_LEAST_RETENTION_DAYS, _MOST_RETENTION_DAYS = 14, 36_500


@bp.get("/courses/<int:course_id>/data")
@access.course_manager
def show(seat: Seat) -> str:
    erasures = jobs.jobs_of_kind(current.session(), kinds.ERASE, seat.course.id)
    return render_template("settings/privacy.html", erasures=erasures, least_days=_LEAST_RETENTION_DAYS)


@bp.post("/courses/<int:course_id>/retention")
@access.course_manager
def set_retention(seat: Seat) -> ResponseReturnValue:
    days = None
    if request.form.get("days", "").strip():
        days = forms.whole_number("days", "The number of days", _LEAST_RETENTION_DAYS, _MOST_RETENTION_DAYS)
    with current.app().db.write() as session:
        courses.get_course(session, seat.course.id, lock=True).retention_days = days
        jobs.request(session, kinds.TIDY, kinds.WHOLE_INSTALLATION, current.now())
        current.audit(session, f"set the retention time to {counted(days, 'day') if days else 'none'}", seat.course)
    flash("Saved.")
    return back()


@bp.post("/courses/<int:course_id>/erase")
@access.course_manager
def erase(seat: Seat) -> ResponseReturnValue:
    author = forms.text("author", "The student's forum id", longest=500)
    post_id = authorship.latest_post_by(current.session(), seat.course.id, author)
    if post_id is None:
        raise HandraiseError("No post here has that forum id as its writer. Look the id up under “Who is staff”.")
    with current.app().db.write() as session:
        jobs.request(session, kinds.ERASE, post_id, current.now(), seat.course.id)
        current.audit(session, "asked to erase a student", seat.course)
    return back()


@bp.post("/courses/<int:course_id>/delete")
@access.course_manager
def delete(seat: Seat) -> ResponseReturnValue:
    if request.form.get("slug", "").strip() != seat.course.slug:
        raise HandraiseError(f"Type {seat.course.slug} to delete the course.")
    with current.app().db.write() as session:
        jobs.request(session, kinds.DELETE, seat.course.id, current.now(), seat.course.id)
        current.audit(session, "deleted the course", seat.course)
    flash(f"{seat.course.title} is closed, and its data is being deleted.")
    return redirect(url_for("courses.show"), 303)
