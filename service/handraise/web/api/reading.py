"""The operations that read."""

from handraise.web import current
from handraise.web.api import shapes
from handraise.web.api.operations import operation, visible_thread
from handraise.web.api.shapes import queue_row
from handraise_store import actions, members, queue, reports, threads
from handraise_store.connections import connections_of
from handraise_store.members import Seat


@operation("GET", "/courses")
def list_courses() -> shapes.Courses:
    """List the courses that you can read."""
    return shapes.Courses([_summary(seat) for seat in members.seats(current.session(), current.user(), as_admin=True)])


@operation("GET", "/queue")
def read_my_queue(query: shapes.QueueQuery) -> shapes.Queue:
    """Read one queue across the courses that you teach."""
    return _queue(members.seats(current.session(), current.user()), query)


@operation("GET", "/courses/<course>/queue")
def read_queue(seat: Seat, query: shapes.QueueQuery) -> shapes.Queue:
    """Read a course's queue."""
    return _queue([seat], query)


@operation("GET", "/courses/<course>/threads/<path:thread>")
def read_thread(seat: Seat, thread: str) -> shapes.ThreadDetail:
    """Read a thread's row, its posts and what the team did with it."""
    session, id = current.session(), visible_thread(seat, thread).id
    # The row is read first, so that its version covers no post that is not shown.
    row = queue_row(queue.row_of(session, seat, id, current.now()))
    (loaded,) = threads.load_threads(session, seat.course.id, [id], threads.Detail.TEXT)
    posts = [post for post in loaded.thread.posts if not post.deleted]
    return shapes.ThreadDetail(row, posts, [_taken(action) for action in actions.history(session, id)])


@operation("GET", "/courses/<course>/report")
def read_report(seat: Seat, query: shapes.ReportQuery) -> reports.Report:
    """Read a course's report: by default, over the whole course."""
    return reports.make_report(current.session(), seat, reports.Period(query.first, query.last), current.now())


def _queue(seats: list[Seat], query: shapes.QueueQuery) -> shapes.Queue:
    session, now = current.session(), current.now()
    chosen = queue.Filter(query.view, query.sort, query.forum, query.cohort, query.q)
    rows = queue.ranked_rows(session, seats, chosen, now, query.offset, query.limit + 1)
    slugs = {seat.course.id: seat.course.slug for seat in seats}
    return shapes.Queue(
        threads=[queue_row(row) for row in rows[: query.limit]],
        next_offset=query.offset + query.limit if len(rows) > query.limit else None,
        trouble=[
            shapes.PollingTrouble(slugs[id], trouble.kind, trouble.message)
            for id, connection in connections_of(session, slugs).items()
            if (trouble := connection.trouble(now))
        ],
    )


def _summary(seat: Seat) -> shapes.CourseSummary:
    course = seat.course
    cohorts = [cohort for cohort in course.cohorts if seat.sees(cohort)]
    return shapes.CourseSummary(
        course.slug, course.title, seat.manages, course.target_hours, course.timezone, course.forums, cohorts
    )


def _taken(action: actions.Action) -> shapes.TakenAction:
    assignee = action.assignee.name if action.assignee else None
    return shapes.TakenAction(
        action.id, actions.Act(action.kind), action.user.name, action.at, assignee, action.until, action.note
    )
