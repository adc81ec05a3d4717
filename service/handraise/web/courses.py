"""The list of courses, and adding one."""

import re

from flask import Blueprint, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from handraise.web import access, current, forms
from handraise_models.errors import HandraiseError
from handraise_store import courses, members, queue

bp = Blueprint("courses", __name__)


@bp.get("/courses")
@access.signed_in
def show() -> str:
    seats = members.seats(current.session(), current.user(), as_admin=True)
    return render_template("courses.html", seats=seats, flagged=queue.flagged_by_course(current.session(), seats))


@bp.post("/courses")
@access.admin_only
def add() -> ResponseReturnValue:
    title = forms.text("title", "The course's name")
    slug = "-".join(re.findall(r"\w+", title.lower()))[:100] or "course"
    with current.app().db.write() as session:
        if courses.find_course(session, slug):
            raise HandraiseError(f"There is already a course called {slug}. Add the term to its name.")
        course = courses.find_or_add_course(session, slug, current.now())
        course.title, course.timezone = title, current.user().timezone
        members.join(session, course.id, current.user().id, "lead")
        current.audit(session, "added the course", course)
    return redirect(url_for("source.show", course_id=course.id), 303)
