"""The operations that change something."""

from http import HTTPStatus
from io import BufferedReader, BytesIO
from itertools import islice

from flask import abort, request

from handraise.web import current
from handraise.web.api import shapes
from handraise.web.api.operations import operation, visible_thread
from handraise_models.errors import HandraiseError
from handraise_models.plain import storable
from handraise_models.thread_file import threads_in
from handraise_models.threads import Thread
from handraise_store import accounts, queue, work
from handraise_store.actions import ENDS_WAITS
from handraise_store.members import Seat
from handraise_worker.jobs import push

MAX_PUSHED_THREADS = 500
MAX_PUSHED_BYTES = 10_000_000
_TOO_MUCH = f"Push at most {MAX_PUSHED_THREADS} threads and {MAX_PUSHED_BYTES // 1_000_000} MB at a time."


@operation("POST", "/courses/<course>/actions", HTTPStatus.CREATED)
def act(seat: Seat, body: shapes.NewAction) -> shapes.Acted:
    """Act on a thread. Claiming one that someone else has claimed gives 409."""
    if body.kind in ENDS_WAITS and body.version is None:
        raise HandraiseError("Send the thread's `version`, so that posts you have not seen keep waiting.")
    id, now = visible_thread(seat, body.thread).id, current.now()
    assignee = accounts.find_user(current.session(), storable(body.assignee)) if body.assignee else None
    wanted = work.Request(body.kind, assignee.id if assignee else None, body.until, body.note)
    try:
        with current.app().db.write() as writing:
            action = work.act(writing, current.user(), id, body.version, wanted, now)
            return shapes.Acted(action.id, shapes.queue_row(queue.row_of(writing, seat, id, now)))
    except work.AlreadyClaimed as error:
        abort(HTTPStatus.CONFLICT, str(error))


@operation("DELETE", "/actions/<int:action>")
def undo(action: int) -> shapes.Undone:
    """Undo an action."""
    with current.app().db.write() as writing:
        if not work.undo(writing, current.user(), [action], current.now()):
            abort(HTTPStatus.NOT_FOUND, "There is no such action, or it has already been undone.")
    return shapes.Undone(action)


@operation("POST", "/courses/<course>/threads", HTTPStatus.ACCEPTED, body=list[Thread])
def push_threads(seat: Seat) -> shapes.Pushed:
    """Add or update threads from a forum that has no connector. They are scored within seconds."""
    if not seat.manages:
        abort(HTTPStatus.FORBIDDEN, "Only this course's instructors can push threads.")
    request.max_content_length = MAX_PUSHED_BYTES
    if (request.content_length or 0) > MAX_PUSHED_BYTES:
        abort(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, _TOO_MUCH)
    if not request.get_data().strip():
        raise HandraiseError("The request has no body. To say that there is nothing new, send `[]`.")
    sent = threads_in(BufferedReader(BytesIO(request.get_data())), "The request")
    threads = list(islice(sent, MAX_PUSHED_THREADS + 1))
    if len(threads) > MAX_PUSHED_THREADS:
        abort(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, _TOO_MUCH)
    return shapes.Pushed(len(threads), push.push_threads(current.app(), seat.course.id, threads))
