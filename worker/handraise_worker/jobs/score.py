"""Scoring the threads that changed, judging their flags and bringing their rows up to date."""

from handraise_models.flags import ScoredPost, decide_flags
from handraise_models.progress import Progress
from handraise_models.waits import staff_answers
from handraise_store import actions, alerts, courses, jobs, models, questions, rows, scores, search
from handraise_store.courses import Course
from handraise_store.threads import Detail, Loaded, Stale, by_post_count, load_threads, lock_threads
from handraise_worker.installation import Installation
from handraise_worker.jobs import kinds
from handraise_worker.jobs.kinds import Done
from handraise_worker.jobs.leases import BUSY_RETRY, CourseBusy, course_lease
from handraise_worker.jobs.post_scores import score_posts, student_posts
from handraise_worker.jobs.rankers import ranker_of

_THREADS_AT_ONCE = 1000
_VERDICTS_AT_ONCE = 10_000


def score_job(app: Installation, course_id: int, progress: Progress) -> Done:
    """Catch up after a new model, a correction of staff or a change of settings."""
    return _catch_up(app, course_id, progress, Stale.CHANGED, Stale.MODEL)


def score_pushed_job(app: Installation, course_id: int, progress: Progress) -> Done:
    """A light job, so that a pushed post does not wait behind training."""
    return _catch_up(app, course_id, progress, Stale.CHANGED)


def _catch_up(app: Installation, course_id: int, progress: Progress, *causes: Stale) -> Done:
    # Scoring takes no lease, so that polls go on while a large course is rescored.
    score_stale(app, course_id, progress, *causes)
    try:
        with course_lease(app, course_id, progress, wait=False) as guarded:
            judge_flags(app, course_id, guarded)
    except CourseBusy:
        return Done(app.now() + BUSY_RETRY)
    return Done()


def score_stale(app: Installation, course_id: int, progress: Progress, *causes: Stale) -> None:
    for why in causes:
        with app.db.read() as session:
            done, total = 0, scores.count_stale(session, course_id, why)
        while total and (count := _score_some(app, course_id, why)):
            done += count
            progress("Scoring threads", done, max(done, total))


def judge_flags(app: Installation, course_id: int, progress: Progress) -> None:
    """Give each new post its verdict, in post order. The caller holds the course's lease."""
    while True:
        with app.db.read() as session:
            unjudged = scores.oldest_unjudged(session, course_id, _VERDICTS_AT_ONCE)
            if not unjudged:
                break
            course = courses.get_course(session, course_id)
            first, last = unjudged[0].created_at, unjudged[-1].created_at
            posts = scores.posts_around(session, course_id, first, last, course.daily_number)
        progress("Choosing flags", 0, None)
        new = {post.post_id for post in unjudged}
        in_order = (ScoredPost(post.thread_id, post.created_at, post.score) for post in posts)
        decided = zip(posts, decide_flags(in_order, course.daily_number), strict=True)
        judged = [(post, verdict) for post, verdict in decided if post.post_id in new]
        with app.db.write() as session:
            rows.save_flags(session, course, judged, app.now())
    with app.db.write() as session:
        alerts.note_reading(session, courses.get_course(session, course_id), app.now())
        jobs.request(session, kinds.ALERT, course_id, app.now(), course_id)


def _score_some(app: Installation, course_id: int, why: Stale) -> int:
    with app.db.read() as session:
        ids = scores.stale_threads(session, course_id, why, _THREADS_AT_ONCE)
        if not ids:
            return 0
        ids = next(by_post_count(session, ids))
        threads = load_threads(session, course_id, ids, Detail.TEXT)
        # Read after the threads: a change that comes in between raises their versions, and nothing is saved.
        course = courses.get_course(session, course_id)
        model_id = models.ranking_model(session, course)
        desks = actions.desks(session, ids)
        bases = scores.bases(session, ids) if why == Stale.CHANGED else {}
    posts = [post for one in threads for post in student_posts(course, model_id, one, desks[one.id].handled)]
    touched = [post for post in posts if post.basis != bases.get(post.post_id)]
    results = score_posts(ranker_of(app, model_id), course, touched)
    changed = [one for one in threads if one.stale == Stale.CHANGED]
    documents = {one.id: search.document(one.thread) for one in changed}
    described = questions.describe(changed)
    answers = {one.id: _first_answer(one, course) for one in threads}
    with app.db.write() as session:
        versions = lock_threads(session, ids)
        same = {one.id: one for one in threads if versions.get(one.id) == one.version}
        scores.keep_only(session, same, {post.post_id for post in posts if post.thread_id in same})
        scores.save_scores(session, course_id, [new for new in results if new.thread_id in same])
        search.index(session, course_id, {id: words for id, words in documents.items() if id in same})
        questions.save(session, course_id, {id: row for id, row in described.items() if id in same})
        scores.mark_scored(session, {id: answers[id] for id in same})
        rows.save_rows(session, course, list(same.values()), app.now())
    return len(ids)


def _first_answer(one: Loaded, course: Course) -> scores.FirstAnswer:
    opening = one.thread.posts[0] if one.thread.posts else None
    if opening is None or not opening.by_student or one.thread.forum in course.ignored_forums:
        return scores.FirstAnswer(None, None)
    answer = staff_answers(one.thread).get(opening.id)
    seconds = (answer.created_at - opening.created_at).total_seconds() if answer else None
    return scores.FirstAnswer(opening.created_at, seconds)
