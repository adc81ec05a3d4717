"""Short ways to set up and read a course through the product's own functions."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np

from handraise_models.intervention.ranker import Explanation
from handraise_models.progress import no_progress
from handraise_store import accounts, courses, ingest, members, queue, threads, work
from handraise_store.actions import Act
from handraise_store.rows import review_due_rows
from handraise_worker.forums.connector import Access
from handraise_worker.jobs.connect import save_connection
from handraise_worker.jobs.import_file import import_threads
from handraise_worker.jobs.run import run_job
from handraise_worker.jobs.score import score_job
from handraise_worker.runners.tick import tick


@dataclass
class Clock:
    time: datetime

    def __call__(self):
        return self.time

    def advance(self, **span):
        self.time += timedelta(**span)


class StatedScores:
    """A ranker for tests of the queue's rules: a post's score is the number in its text, or a half."""

    def score(self, cuts):
        stated = [re.search(r"0\.\d+", cut.post.text) for cut in cuts]
        return np.array([float(number[0]) if number else 0.5 for number in stated])

    def explain(self, cuts):
        return [Explanation(reasons=[f"post {cut.post.id} speaks"], words=[]) for cut in cuts]


def load(app, *given, slug="stats", staff=()):
    """Import threads, and return their course."""
    import_threads(app, slug, given, no_progress, staff)
    with app.db.read() as session:
        return courses.named_course(session, slug)


def polled(app, *given, slug="stats"):
    """Save and score threads as if a live forum had sent them whole, and return their course."""
    with app.db.write() as session:
        course = courses.find_or_add_course(session, slug, app.now())
        ingest.save_threads(session, course.id, given, ingest.Source.live(app.now()), app.now())
    score_job(app, course.id, no_progress)
    return course


def add_course(app, slug="stats", **settings):
    with app.db.write() as session:
        course = courses.find_or_add_course(session, slug, app.now())
        for name, value in settings.items():
            setattr(course, name, value)
    return course


def connect(app, url, *, platform="discourse", token=None, slug="stats", every=60):
    course = add_course(app, slug)
    with app.db.write() as session:
        save_connection(app, session, course, platform, Access(url, {"token": token} if token else {}), every)
    return course


def add_user(app, name="Tutor One", *, teaches=(), role="ta", admin=False, cohorts=(), **fields):
    with app.db.write() as session:
        user = accounts.add_user(session, f"{name.replace(' ', '.')}@example.edu", name, app.now(), is_admin=admin)
        for field, value in {"joined_at": app.now(), **fields}.items():
            setattr(user, field, value)
        for course in teaches:
            members.join(session, course.id, user.id, role).cohorts = list(cohorts)
    return user


def rows(app, course, view=queue.View.WAITING, *, user=None, **filters):
    review_due_rows(app.db, app.now())
    with app.db.read() as session:
        seat = (
            members.find_seat(session, user, course.id)
            if user
            else members.Seat(courses.get_course(session, course.id))
        )
        return queue.ranked_rows(session, [seat], queue.Filter(view, **filters), app.now())


def listed(app, course, view=queue.View.WAITING, **options):
    """The forum's ids of the threads in a view, in order."""
    return [row.thread.external_id for row in rows(app, course, view, **options)]


def stored_thread(app, course, thread_id="1"):
    with app.db.read() as session:
        return threads.find_thread(session, course.id, str(thread_id))


def stored(app, course):
    """The course's threads as they would be exported, by id."""
    with app.db.read() as session:
        return {thread.id: thread for thread in threads.course_threads(session, course, threads.Detail.HTML)}


def act(app, user, course, kind, thread_id="1", *, shown=None, **details):
    thread = stored_thread(app, course, thread_id)
    with app.db.write() as session:
        return work.act(session, user, thread.id, shown, work.Request(Act(kind), **details), app.now())


def run_due_jobs(app):
    """Tick until nothing is due, running each job at once on this thread. Returns the kinds that ran."""
    ran = []

    class AtOnce:
        def submit(self, job_id, kind):
            ran.append(kind)
            run_job(app, job_id)

    for _ in range(100):
        before = len(ran)
        tick(app, AtOnce())
        if len(ran) == before:
            return ran
    raise AssertionError(f"jobs stay due for ever: {ran[-5:]}")
