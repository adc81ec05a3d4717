import logging
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from msgspec.structs import replace

from handraise_models.errors import HandraiseError
from handraise_store import jobs
from handraise_store.metrics import measure
from handraise_worker.jobs import kinds
from handraise_worker.jobs.kinds import Done
from handraise_worker.jobs.leases import CourseBusy, course_lease
from handraise_worker.jobs.push import push_threads
from handraise_worker.jobs.run import MAX_ATTEMPTS, run_job
from handraise_worker.runners.tick import tick
from tests.support.courses import add_course, connect, listed, run_due_jobs
from tests.support.logs import logged
from tests.support.threads import student, thread
from tests.support.waiting import wait_until

pytestmark = pytest.mark.both_databases


class Offers(list):
    def submit(self, job_id, kind):
        self.append(job_id)


def offers(app):
    tick(app, made := Offers())
    return made


def request(app, kind=kinds.MAIL, subject=1, **later):
    with app.db.write() as session:
        jobs.request(session, kind, subject, app.now() + timedelta(**later))
        return jobs.find_job(session, kind, subject).id


def stored_job(app, job_id):
    with app.db.read() as session:
        return session.get_one(jobs.Job, job_id)


def die_during(app, job_id):
    with app.db.write() as session:
        assert jobs.begin(session, job_id, "a worker that dies", app.now(), app.now() + app.lease)
    app.now.advance(seconds=21)


@pytest.fixture
def doing(monkeypatch):
    """Has every kind of job call the given function with the progress callback. Returns the list of runs."""

    def install(function=lambda progress: Done()):
        runs = []

        def job(app, subject, progress):
            runs.append(subject)
            return function(progress)

        monkeypatch.setattr("handraise_worker.jobs.run.resolve_name", lambda name: job)
        return runs

    return install


def test_it_gives_each_job_to_one_scheduler_and_one_worker(app, doing):
    app.settings = replace(app.settings, jobs_per_host=100)
    runs, ids = doing(), [request(app, subject=number) for number in range(20)]
    with ThreadPoolExecutor(4) as pool:
        offered = [id for some in pool.map(offers, [app] * 4) for id in some]
        assert sorted(offered) == ids
        list(pool.map(lambda id: run_job(app, id), sorted(ids * 3)))
    assert sorted(runs) == list(range(20))


def test_it_publishes_only_what_is_committed(app):
    job_id, seen = request(app), []

    class Looks:
        def submit(self, job_id, kind):
            seen.append(stored_job(app, job_id).offered_until)

    tick(app, Looks())
    assert seen == [app.now() + app.lease]
    assert offers(app) == []
    app.now.advance(seconds=21)
    assert offers(app) == [job_id]


def test_it_keeps_a_request_that_comes_during_a_run_or_is_for_later(app, doing):
    runs = doing(lambda progress: (len(runs) == 1 and request(app), Done())[1])
    request(app)
    run_due_jobs(app)
    assert len(runs) == 2
    with app.db.write() as session:
        jobs.ensure(session, kinds.DIGEST, 1, app.now())
    later = request(app, kinds.DIGEST, minutes=5)
    run_due_jobs(app)
    assert stored_job(app, later).due_at == app.now() + timedelta(minutes=5)


def test_it_backs_off_and_never_gives_up_a_light_job(app, doing):
    def fail(progress):
        raise HandraiseError("It is down.")

    doing(fail)
    job_id, rests = request(app), []
    for _ in range(12):
        run_job(app, job_id)
        rests.append((stored_job(app, job_id).due_at - app.now()).total_seconds())
        app.now.advance(seconds=rests[-1])
    assert rests == [2, 4, 8, 16, 32, 64, 128, 256, 512, 900, 900, 900]
    with app.db.read() as session:
        assert measure(session, app.now()).job_failures == {kinds.MAIL: 12}


def test_it_gives_up_training_that_keeps_killing_its_worker(app, doing):
    runs, job_id = doing(), request(app, kinds.TRAIN)
    for _ in range(MAX_ATTEMPTS):
        die_during(app, job_id)
    run_due_jobs(app)
    job = stored_job(app, job_id)
    assert (runs, job.due_at) == ([], app.now() + kinds.TRAIN_EVERY)
    assert "Gave up after 3 attempts. Its worker stopped" in job.error
    request(app, kinds.TRAIN)
    run_due_jobs(app)
    assert (runs, stored_job(app, job_id).error) == ([1], None)


def test_it_rests_a_light_job_that_keeps_killing_its_worker(app, doing):
    runs, job_id = doing(), request(app)
    for _ in range(MAX_ATTEMPTS + 4):
        die_during(app, job_id)
    run_due_jobs(app)
    assert (runs, stored_job(app, job_id).due_at) == ([], app.now() + timedelta(seconds=32))
    app.now.advance(seconds=32)
    run_due_jobs(app)
    assert runs == [1]


def test_it_shows_progress_and_stops_when_another_worker_has_taken_over(app, doing):
    app.settings = replace(app.settings, lease_seconds=1)
    job_id = request(app)

    def work(progress):
        progress("Reading", 1, 2)
        wait_until(lambda: stored_job(app, job_id).progress == {"stage": "Reading", "done": 1, "total": 2}, "it shows")
        with app.db.write() as session:
            session.get_one(jobs.Job, job_id).lease_owner = "another"
        wait_until(lambda: progress("Reading", 2, 2), "the lost lease is raised", seconds=30)

    doing(work)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("handraise_worker.jobs.run._log", lambda job, done, seconds: errors.append(done.error))
        errors = []
        run_job(app, job_id)
    assert "another process took it over" in errors[0]
    assert (stored_job(app, job_id).lease_owner, stored_job(app, job_id).error) == ("another", None)


def test_it_keeps_the_words_of_an_unforeseen_error_out_of_the_log_and_the_store(app, doing, caplog):
    words = "my private question"
    doing(lambda progress: int(words))
    job_id = request(app)
    with caplog.at_level(logging.INFO):
        run_job(app, job_id)
    assert "ValueError" in logged(caplog)
    assert words not in logged(caplog) + stored_job(app, job_id).error


def test_it_hands_out_only_a_few_jobs_for_each_forum_host(app):
    app.settings = replace(app.settings, jobs_per_host=3)
    crowd = [connect(app, f"http://127.0.0.1:1/c/x/{number}", slug=f"crowd-{number}").id for number in range(8)]
    alone = connect(app, "http://127.0.0.1:2", slug="alone").id

    def offered():
        return {stored_job(app, id).subject: id for id in offers(app)}

    def finish(job_id, **outcome):
        with app.db.write() as session:
            jobs.begin(session, job_id, "worker", app.now(), app.now() + app.lease)
            jobs.finish(session, job_id, "worker", app.now(), app.now(), **outcome)

    first = offered()
    assert list(first) == [*crowd[:3], alone]
    assert offered() == {}
    app.now.advance(seconds=1)
    finish(first[crowd[0]])
    second = offered()
    assert list(second) == [crowd[3]]
    for job_id in (first[crowd[1]], first[crowd[2]], second[crowd[3]]):
        finish(job_id, error="It stalled.")
    assert sorted(offered()) == [*crowd[1:3], *crowd[4:7]]


def test_it_scores_a_pushed_thread_without_the_heavy_queue(app, stated_scores):
    course = add_course(app)
    push_threads(app, course.id, [thread(student(1))])
    assert not any(kinds.KINDS[kind].heavy for kind in run_due_jobs(app))
    assert listed(app, course) == ["1"]


def test_it_lets_one_process_at_a_time_hold_a_course(app):
    course, progress = add_course(app), lambda *_: None
    with course_lease(app, course.id, progress, wait=False), pytest.raises(CourseBusy):
        course_lease(app, course.id, progress, wait=False).__enter__()
    with course_lease(app, course.id, progress, wait=False):
        pass
