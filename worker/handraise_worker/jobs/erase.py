"""Removing students' data on request."""

from handraise_models.errors import HandraiseError
from handraise_models.plain import storable
from handraise_models.progress import Progress
from handraise_store import courses, ingest, people, search, uploads
from handraise_store.threads import Stale
from handraise_worker.installation import Installation
from handraise_worker.jobs.leases import course_lease
from handraise_worker.jobs.rankers import put_to_use
from handraise_worker.jobs.score import score_stale
from handraise_worker.jobs.tidy import delete_threads


def erase_student(app: Installation, course_id: int, author: str, progress: Progress) -> int:
    """Returns how many threads they had written in."""
    with app.db.write() as session:
        person = session.get(people.Person, (course_id, storable(author)))
        if person is None:
            raise HandraiseError("Nobody with that forum id has written in this course. Ids are on its staff page.")
        if person.is_staff:
            raise HandraiseError(
                "That id belongs to one of the staff, and erasing their answers would reopen those threads. "
                "If you mean to, first untick them on the course's staff page."
            )
        threads = ingest.erase_author(session, course_id, author)
        uploads.drop_course_uploads(session, course_id)
    # Previews, reasons and the search index are all rewritten by scoring.
    score_stale(app, course_id, progress, Stale.CHANGED)
    with app.db.write() as session:
        search.scrub(session)
    app.db.forget_old_pages()
    return threads


def delete_course(app: Installation, course_id: int, progress: Progress) -> None:
    with course_lease(app, course_id, progress, wait=True):
        delete_threads(app, course_id)
        with app.db.write() as session:
            put_to_use(session, course_id, None, app.now())
            session.delete(courses.get_course(session, course_id))
    app.db.forget_old_pages()
