"""The queue: one course's, or all of someone's together."""

from dataclasses import replace

from flask import Blueprint, abort, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from handraise.web import access, current, forms
from handraise.web.templating import my_seats
from handraise_store import actions, alerts, answers, jobs, members, queue
from handraise_store.members import Seat
from handraise_store.queue import Filter, Sort, View
from handraise_worker.alert_text import headline
from handraise_worker.jobs import kinds

bp = Blueprint("queue", __name__)

PAGE_SIZE = 50
_HANDLED = "handled"


@bp.get("/")
@access.signed_in
def home() -> ResponseReturnValue:
    seats = my_seats()
    if len(seats) == 1:
        return redirect(url_for(".show", course_id=seats[0].course.id))
    return redirect(url_for(".everything" if seats else "courses.show"))


@bp.get("/queue")
@access.signed_in
def everything() -> ResponseReturnValue:
    return _page(my_seats(), None) if my_seats() else redirect(url_for("courses.show"))


@bp.get("/courses/<int:course_id>/queue")
@access.course_staff
def show(seat: Seat) -> str:
    return _page([seat], seat)


def _page(seats: list[Seat], seat: Seat | None) -> str:
    session, now, page = current.session(), current.now(), forms.page_number()
    wanted = _filter()
    counts = queue.count_views(session, seats, wanted, now)
    if "view" not in request.args and not counts.get(View.WAITING) and queue.is_archive(session, seats, now):
        wanted = replace(wanted, view=View.BACKLOG)
    offset = (page - 1) * PAGE_SIZE
    shared = {"seat": seat, "seats": seats, "counts": counts, "max_count": queue.MAX_COUNT, "page": page}
    if request.args.get("view") == _HANDLED:
        handled = actions.recently_handled(session, seats, offset, PAGE_SIZE + 1)
        has_more = len(handled) > PAGE_SIZE
        return render_template("handled.html", view=_HANDLED, handled=handled[:PAGE_SIZE], has_more=has_more, **shared)
    rows = queue.ranked_rows(session, seats, wanted, now, offset, PAGE_SIZE + 1)
    team = members.team(session, *(one.course.id for one in seats))
    return render_template(
        "queue.html",
        view=wanted.view,
        filter=wanted,
        rows=rows[:PAGE_SIZE],
        has_more=len(rows) > PAGE_SIZE,
        same=answers.same_question(session, seats, [row.thread.id for row in rows[:PAGE_SIZE]]),
        max_same=answers.MAX_SAME,
        incidents=alerts.current_incidents(session, seats, now),
        forums=sorted(
            {forum for one in seats for forum in one.course.forums if forum not in one.course.ignored_forums}
        ),
        cohorts=sorted({cohort for one in seats for cohort in one.course.cohorts if one.sees(cohort)}),
        colleagues={member.user_id: member.user.name for member in team if member.user.enabled},
        headline=headline,
        arriving=_arriving(seat) if seat else None,
        **shared,
    )


def _filter() -> Filter:
    name = request.args.get("view")
    try:
        view = View(name) if name and name != _HANDLED else View.WAITING
        sort = Sort(request.args.get("sort") or Sort.NEED)
    except ValueError:
        abort(404, "There is no such view of the queue.")
    return Filter(view, sort, request.args.get("forum"), request.args.get("cohort"), forms.query_text("q"))


def _arriving(seat: Seat) -> jobs.Job | None:
    """The import that is bringing this course its posts."""
    imports = jobs.jobs_of_kind(current.session(), kinds.IMPORT, seat.course.id)
    return next((job for job in imports if job.is_pending(current.now())), None)
