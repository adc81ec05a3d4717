"""Erasing a student and deleting a course. Pages leave both to a job, as a large course takes a while."""

from handraise_models.errors import HandraiseError
from handraise_models.plain import storable
from handraise_models.progress import Progress
from handraise_store import authorship, courses, ingest, people, search, uploads
from handraise_store.privacy import Erased
from handraise_store.threads import Stale
from handraise_worker.installation import Installation
from handraise_worker.jobs.kinds import Done
from handraise_worker.jobs.leases import course_lease
from handraise_worker.jobs.rankers import put_to_use
from handraise_worker.jobs.score import score_stale
from handraise_worker.jobs.tidy import delete_threads
from handraise_worker.wording import counted


class NotErasable(HandraiseError):
    pass


def erase_job(app: Installation, post_id: int, progress: Progress) -> Done:
    """Erases whoever wrote the post."""
    with app.db.read() as session:
        found = authorship.course_and_author(session, post_id)
    if found is None:
        return Done(error="Some of their posts were removed meanwhile, and nothing was erased. Ask again.")
    course_id, author = found
    if author is None:  # An interrupted run got as far as emptying their posts.
        _remove_traces(app, course_id, progress)
        return Done(result="Erased their posts.")
    try:
        threads = erase_student(app, course_id, author, progress)
    except NotErasable as refusal:
        return Done(error=str(refusal))
    return Done(result=f"Erased their posts from {counted(threads, 'thread')}.")


def delete_job(app: Installation, course_id: int, progress: Progress) -> Done:
    delete_course(app, course_id, progress)
    return Done()


def erase_student(app: Installation, course_id: int, author: str, progress: Progress) -> int:
    """Returns how many threads they had written in. Run again, it finishes an erasure that was interrupted."""
    with app.db.write() as session:
        author = storable(author)
        person = session.get(people.Person, (course_id, author))
        if person is None and not Erased(session, courses.get_course(session, course_id)).is_author(author):
            raise NotErasable("Nobody with that forum id has written in this course. Ids are on its staff page.")
        if person and person.is_staff:
            raise NotErasable(
                "That id belongs to one of the staff, and erasing their answers would reopen those threads. "
                "If you mean to, first untick them on the course's staff page."
            )
        threads = ingest.erase_author(session, course_id, author)
        uploads.drop_course_uploads(session, course_id)
    _remove_traces(app, course_id, progress)
    return threads


def delete_course(app: Installation, course_id: int, progress: Progress) -> None:
    with course_lease(app, course_id, progress, wait=True):
        delete_threads(app, course_id)
        with app.db.write() as session:
            put_to_use(session, course_id, None, app.now())
            session.delete(courses.get_course(session, course_id))
    app.db.forget_old_pages()


def _remove_traces(app: Installation, course_id: int, progress: Progress) -> None:
    # Previews, reasons and the search index are all rewritten by scoring.
    score_stale(app, course_id, progress, Stale.CHANGED)
    with app.db.write() as session:
        search.scrub(session)
    app.db.forget_old_pages()
