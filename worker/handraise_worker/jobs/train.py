"""Retraining a course's model."""

import msgspec
from sqlalchemy.orm import Session

from handraise_models.intervention.retrain import retrain
from handraise_models.progress import Progress
from handraise_models.threads import Thread
from handraise_store import actions, courses, models
from handraise_store.threads import Detail, course_threads
from handraise_worker.installation import Installation
from handraise_worker.jobs import kinds
from handraise_worker.jobs.kinds import Done
from handraise_worker.jobs.rankers import put_to_use, ranker_of

_MAX_POSTS = 200_000
"""A larger course learns from its most recently active threads."""


def train_job(app: Installation, course_id: int, progress: Progress) -> Done:
    verdict = train_course(app, course_id, progress)
    return Done(app.now() + kinds.TRAIN_EVERY, verdict)


def train_course(app: Installation, course_id: int, progress: Progress) -> str:
    """Returns what came of it, in a sentence. It holds no lease, so polling goes on meanwhile."""
    with app.db.read() as session:
        course = courses.get_course(session, course_id)
        current_id, base_id = models.ranking_model(session, course), models.inherited_model(session, course)
        feedback = actions.feedback(session, course_id)
        threads = _history(session, course, progress)
    outcome = retrain(
        threads,
        now=course.known_until or course.created_at,
        current=ranker_of(app, current_id),
        base=ranker_of(app, base_id),
        feedback=feedback,
        progress=progress,
    )
    if outcome.ranker is None:
        return outcome.verdict
    model = models.TrainedModel(
        course_id=course_id,
        name=outcome.ranker.name,
        trained_at=app.now(),
        promoted=outcome.promoted,
        verdict=outcome.verdict,
        card=msgspec.to_builtins(outcome.card),
        data=outcome.ranker.to_bytes(),
    )
    with app.db.write() as session:
        course = courses.get_course(session, course_id, lock=True)
        if model.promoted and models.ranking_model(session, course) != current_id:
            model.promoted = False
            model.verdict = "Kept the current model: it was changed while this one was being trained."
        models.add_model(session, model)
        if model.promoted:
            put_to_use(session, course_id, model.id, app.now())
    return model.verdict


def _history(session: Session, course: courses.Course, progress: Progress) -> list[Thread]:
    threads, posts = [], 0
    for thread in course_threads(session, course, Detail.TEXT, newest_first=True):
        if thread.forum not in course.ignored_forums:
            threads.append(thread)
            posts += len(thread.posts)
            progress("Reading the course", len(threads), None)
        if posts >= _MAX_POSTS:
            break
    # The same history must give the same model, in whatever order it was stored.
    return sorted(threads, key=lambda thread: (thread.posts[0].created_at, thread.id))
