"""Erasing a student and deleting a course in the background: in a large course they take longer than a page may."""

from handraise_models.errors import HandraiseError
from handraise_models.progress import Progress
from handraise_store import authorship, jobs
from handraise_store.database import DatabaseUnavailable
from handraise_worker.installation import Installation
from handraise_worker.jobs import kinds
from handraise_worker.jobs.erase import delete_course, erase_student
from handraise_worker.jobs.kinds import Done
from handraise_worker.jobs.leases import LeaseLost
from handraise_worker.wording import counted


def erase_job(app: Installation, post_id: int, progress: Progress) -> Done:
    """Erases whoever wrote the post."""
    with app.db.read() as session:
        found = authorship.course_and_author(session, post_id)
    if found is None:
        return Done(error="Some of their posts were removed meanwhile, and nothing was erased. Ask again.")
    course_id, author = found
    if author is None:  # An interrupted run emptied their posts. Scoring rewrites what was made from them.
        with app.db.write() as session:
            jobs.request(session, kinds.SCORE, course_id, app.now(), course_id)
        return Done(result="Erased their posts.")
    try:
        threads = erase_student(app, course_id, author, progress)
    except (DatabaseUnavailable, LeaseLost):
        raise
    except HandraiseError as refusal:
        return Done(error=str(refusal))
    return Done(result=f"Erased their posts from {counted(threads, 'thread')}.")


def delete_job(app: Installation, course_id: int, progress: Progress) -> Done:
    delete_course(app, course_id, progress)
    return Done()
