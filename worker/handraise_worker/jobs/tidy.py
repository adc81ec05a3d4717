"""What time alone changes: rows that age, and data that has been kept long enough."""

from datetime import datetime, timedelta

from handraise_models.progress import Progress
from handraise_store import accounts, attempts, courses, jobs, outbox, people, privacy, rows, search, tokens, uploads
from handraise_worker.installation import Installation
from handraise_worker.jobs import kinds
from handraise_worker.jobs.digest import next_digest_at
from handraise_worker.jobs.kinds import Done

_REVIEW_EVERY = timedelta(seconds=30)
_TIDY_EVERY = timedelta(hours=1)
_MAIL_KEPT = timedelta(days=30)
_UPLOADS_KEPT = timedelta(days=1)


def review_job(app: Installation, subject: int, progress: Progress) -> Done:
    rows.review_due_rows(app.db, app.now())
    return Done(app.now() + _REVIEW_EVERY)


def tidy_job(app: Installation, subject: int, progress: Progress) -> Done:
    now = app.now()
    with app.db.write() as session:
        tokens.purge_expired(session, now)
        attempts.purge_lapsed(session, now)
        outbox.purge_mail(session, now - _MAIL_KEPT)
        uploads.purge_uploads(session, now - _UPLOADS_KEPT)
        jobs.purge_finished(session, now - _UPLOADS_KEPT)
        for user in accounts.all_users(session):
            if due := next_digest_at(user, now):
                jobs.ensure(session, kinds.DIGEST, user.id, due)
        every_course = courses.all_courses(session)
    for course in every_course:
        if since := privacy.kept_since(course, now):
            delete_threads(app, course.id, since)
    return Done(now + _TIDY_EVERY)


def delete_threads(app: Installation, course_id: int, last_post_before: datetime | None = None) -> None:
    def delete_some() -> bool:
        with app.db.write() as session:
            return privacy.delete_some_threads(session, course_id, last_post_before)

    if not sum(iter(delete_some, False)):
        return
    with app.db.write() as session:
        people.forget_those_without_posts(session, course_id)
        search.scrub(session)
    app.db.forget_old_pages()
