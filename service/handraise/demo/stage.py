"""Sets up the demo: the invented course on a local forum, read through the real connector, and a team to work it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from handraise.demo.course import InventedCourse, Reply
from handraise.demo.forum import LocalForum
from handraise_models.progress import no_progress
from handraise_store import accounts, courses, jobs, members, tokens
from handraise_worker.forums.connector import Access
from handraise_worker.installation import Installation
from handraise_worker.jobs import kinds
from handraise_worker.jobs.connect import save_connection
from handraise_worker.jobs.sync import sync_course

_POST_EVERY = timedelta(seconds=40)
_POLL_SECONDS = 10
_DAILY_NUMBER = 4  # The invented course is small: ten a day would flag nearly everything.
_TRAIN_AFTER = timedelta(seconds=20)


@contextmanager
def staged(app: Installation) -> Iterator[str]:
    """Yields the token that signs in as the course's instructor. Meanwhile, posts keep arriving."""
    invented = InventedCourse(app.now())
    over = threading.Event()
    with LocalForum(invented.threads) as forum:
        course_id, instructor_id = _add_course(app, invented, forum.url)
        sync_course(app, course_id, no_progress, reread=True)
        for report in invented.incident(app.now()):  # Only now, since a first reading raises no alert.
            forum.add_thread(report)
        with app.db.write() as session:
            jobs.request(session, kinds.TRAIN, course_id, app.now() + _TRAIN_AFTER, course_id)
            jobs.request(session, kinds.DIGEST, instructor_id, app.now())
            token = tokens.issue(session, tokens.Purpose.DEMO, instructor_id, app.now())
        threading.Thread(target=_keep_posting, args=(app, invented, forum, over), daemon=True).start()
        try:
            yield token
        finally:
            over.set()


def _add_course(app: Installation, invented: InventedCourse, url: str) -> tuple[int, int]:
    yesterday = app.now() - timedelta(days=1)  # So that the first digest is already due.
    with app.db.write() as session:
        course = courses.find_or_add_course(session, "demo", app.now())
        course.title = invented.title.partition(" (")[0]
        course.daily_number = _DAILY_NUMBER
        course.invented = course.staff_confirmed = True
        for due in invented.deadlines:
            session.add(courses.Deadline(course_id=course.id, title=due.title, due_at=due.due_at, from_platform=False))
        save_connection(app, session, course, "discourse", Access(url), _POLL_SECONDS)
        team: list[accounts.User] = []
        for handle in invented.staff:
            is_lead = not team
            user = accounts.add_user(session, f"{handle}@example.edu", handle, yesterday, is_admin=is_lead)
            user.joined_at = yesterday
            members.join(session, course.id, user.id, "lead" if is_lead else "ta").forum_author = handle
            team.append(user)
    return course.id, team[0].id


def _keep_posting(app: Installation, invented: InventedCourse, forum: LocalForum, over: threading.Event) -> None:
    while not over.wait(_POST_EVERY.total_seconds()):
        written = invented.next_post(app.now())
        if isinstance(written, Reply):
            forum.add_post(written.thread_id, written.post)
        else:
            forum.add_thread(written)
