"""Taking threads that a forum with no connector sends to the API."""

from collections.abc import Sequence

from handraise_models.errors import HandraiseError
from handraise_models.threads import Thread
from handraise_store import courses, ingest, jobs
from handraise_store.connections import Connection
from handraise_worker.installation import Installation
from handraise_worker.jobs import kinds


def push_threads(app: Installation, course_id: int, threads: Sequence[Thread]) -> int:
    """Saves all or none, and leaves them to a job that scores them. Returns how many changed.

    As with a file, a post that is left out is kept. One transaction needs no lease on the course.
    """
    if empty := next((thread for thread in threads if not thread.posts), None):
        raise HandraiseError(f"Thread {empty.id!r} has no posts. To delete it, send its posts with `deleted` set.")
    post_ids = {thread.id: {post.id for post in thread.posts} for thread in threads}
    now = app.now()
    source = ingest.Source(now, whole=False, has_left=lambda home, post: post not in post_ids.get(home, {post}))
    with app.db.write() as session:
        if session.get(Connection, course_id):
            raise HandraiseError("This course polls its forum, and a poll would remove pushed threads.")
        changed = ingest.save_threads(session, course_id, threads, source, now)
        courses.advance_known_until(courses.get_course(session, course_id), now)
        if changed:
            jobs.request(session, kinds.PUSH, course_id, now, course_id)
            jobs.ensure(session, kinds.TRAIN, course_id, now + kinds.TRAIN_EVERY, course_id)
    return changed
