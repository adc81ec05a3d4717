"""One thread."""

from flask import Blueprint, g, render_template, request, url_for

from handraise.web import access, current, forms
from handraise.web.post_html import post_html
from handraise.web.responses import local_path
from handraise_models.threads import Post
from handraise_store import actions, answers, members, queue, work
from handraise_store.transcript import read_transcript

bp = Blueprint("threads", __name__)


@bp.get("/threads/<int:thread_id>")
@access.signed_in
def show(thread_id: int) -> str:
    session, user = current.session(), current.user()
    seat, thread = work.seat_for_thread(session, user, thread_id)
    g.seat = seat
    page = forms.page_number() if "page" in request.args else None
    transcript = read_transcript(session, seat.course, thread_id, page, current.now())
    team = (member for member in members.team(session, seat.course.id) if member.user.enabled)
    return render_template(
        "thread.html",
        row=queue.row_of(session, seat, thread_id, current.now()),
        transcript=transcript,
        post_html=post_html,
        writer=writer,
        history=actions.history(session, thread_id),
        similar=answers.similar_answered(session, user, seat, thread),
        same=answers.same_question(session, [seat], [thread_id]).get(thread_id, []),
        colleagues={
            member.user_id: member.user.name
            for member in team
            if members.Seat(seat.course, member.user, member).sees(thread.cohort)
        },
        queue_url=local_path(request.args.get("from")) or url_for("queue.show", course_id=seat.course.id),
    )


def writer(post: Post) -> str:
    return (post.alias or "Anonymous") if post.author is None else (post.name or post.author)
