"""Saying who is staff on the forum, since platforms often get it wrong."""

from flask import Blueprint, flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from handraise.web import access, current, forms
from handraise.web.responses import back
from handraise.web.settings import rescore
from handraise_store import courses, people
from handraise_store.members import Seat

bp = Blueprint("staff", __name__)

_BUSIEST_WRITERS = 40
_COMMONEST_LABELS = 40


@bp.get("/courses/<int:course_id>/staff")
@access.course_manager
def show(seat: Seat) -> str:
    session, course = current.session(), seat.course
    groups, titles = people.groups_and_titles(session, course.id)
    return render_template(
        "settings/staff.html",
        people=people.candidates(session, course.id, forms.query_text("q") or "", _BUSIEST_WRITERS),
        groups=dict(groups.most_common(_COMMONEST_LABELS)) | {name: groups[name] for name in course.staff_groups},
        titles=dict(titles.most_common(_COMMONEST_LABELS)) | {name: titles[name] for name in course.staff_titles},
        has_staff=people.has_staff(session, course.id),
    )


@bp.post("/courses/<int:course_id>/staff")
@access.course_manager
def save(seat: Seat) -> ResponseReturnValue:
    # Only a tick that was changed is a correction: the others go on following their groups and the platform.
    before, after = set(forms.ticked("was_staff")), set(forms.ticked("staff"))
    with current.app().db.write() as session:
        people.correct_staff(
            session,
            courses.get_course(session, seat.course.id, lock=True),
            groups=forms.ticked("groups"),
            titles=forms.ticked("titles"),
            people={author: author in after for author in before ^ after},
        )
        rescore(session, seat, "said who is staff")
    flash("Saved. The queue is being brought up to date.")
    return back() if seat.course.staff_confirmed else redirect(url_for("queue.show", course_id=seat.course.id), 303)
