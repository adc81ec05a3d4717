import io

import pytest
from sqlalchemy import select

from handraise_models.errors import HandraiseError
from handraise_models.progress import no_progress
from handraise_models.thread_file import thread_line
from handraise_store import jobs, uploads
from handraise_store.schema import whole_schema
from handraise_worker.jobs import import_file, kinds
from handraise_worker.jobs.import_file import import_threads
from tests.support.courses import add_course, add_user, listed, load, rows, run_due_jobs, stored
from tests.support.threads import staff, student, thread

pytestmark = pytest.mark.usefixtures("stated_scores")
THREADS = [thread(student(id, text=f"0.{id}"), *[staff(id + 10)] * (id % 3 == 0), id=id) for id in range(1, 8)]


def everything(app):
    with app.db.read() as session:
        tables = whole_schema().tables.values()
        return {table.name: sorted(session.execute(select(table)), key=str) for table in tables if table.name != "jobs"}


def stop_at(stage, calls):
    left = iter(range(calls, -1, -1))

    def progress(current, done, total):
        if current == stage and not next(left):
            raise KeyboardInterrupt

    return progress


@pytest.mark.both_databases
def test_it_changes_nothing_the_second_time(app, clock):
    assert str(import_threads(app, "stats", THREADS, no_progress)) == "Read 7 threads with 9 posts; 7 new or changed."
    before = everything(app)
    clock.advance(hours=1)
    assert import_threads(app, "stats", THREADS, no_progress).changed == 0
    assert everything(app) == before


@pytest.mark.both_databases
@pytest.mark.parametrize("slug", ["stats", "new"])
def test_it_changes_nothing_when_the_file_goes_wrong_at_its_end(app, slug):
    def cut_short():
        yield from THREADS
        raise HandraiseError("cut short")

    load(app, thread(student(1)))
    before = everything(app)
    with pytest.raises(HandraiseError, match="cut short"):
        import_threads(app, slug, cut_short(), no_progress)
    assert everything(app) == before


@pytest.mark.both_databases
@pytest.mark.parametrize(("stage", "calls"), [("Saving threads", 2), ("Scoring threads", 0), ("Choosing flags", 0)])
def test_it_finishes_an_interrupted_import_when_run_again(app, monkeypatch, stage, calls):
    def outcome(course):
        return stored(app, course), [(row.thread.external_id, row.flagged) for row in rows(app, course)]

    monkeypatch.setattr(import_file, "_POSTS_PER_TRANSACTION", 3)
    monkeypatch.setattr("handraise_worker.jobs.score._THREADS_AT_ONCE", 3)
    course = add_course(app)
    with pytest.raises(KeyboardInterrupt):
        import_threads(app, "stats", THREADS, stop_at(stage, calls))
    expected = outcome(load(app, *THREADS, slug="uninterrupted"))
    assert outcome(course) != expected
    assert outcome(load(app, *THREADS)) == expected


def test_it_has_a_server_score_what_an_interrupted_import_saved(app, clock):
    course = add_course(app)
    with pytest.raises(KeyboardInterrupt):
        import_threads(app, "stats", THREADS, stop_at("Saving threads", 1))
    clock.advance(minutes=5)
    run_due_jobs(app)
    assert listed(app, course) == ["7", "5", "4", "2", "1"]


def test_it_says_when_a_file_is_older_or_its_staff_list_matches_nobody(app):
    load(app, *THREADS)
    said = str(import_threads(app, "stats", THREADS[:1], no_progress, ["ta", "tpyo"]))
    assert "holds later posts than this file" in said
    assert said.endswith("with no post here: tpyo.")


@pytest.mark.both_databases
def test_it_imports_an_upload_and_keeps_only_a_file_that_failed(app):
    course, user = add_course(app), add_user(app)

    def upload(data):
        given = uploads.Upload(
            user_id=user.id, course_id=course.id, name="forum.jsonl", options={"staff": ["ben"]}, created_at=app.now()
        )
        uploads.save_upload(app.db, given, io.BytesIO(data))
        with app.db.write() as session:
            jobs.request(session, kinds.IMPORT, given.id, app.now(), course.id)
        run_due_jobs(app)
        with app.db.read() as session:
            return jobs.find_job(session, kinds.IMPORT, given.id).error, uploads.has_contents(session, given.id)

    data = thread_line(thread(student(1), student(2, "ben"))) + thread_line(THREADS[1])
    error, is_kept = upload(data[:-20])
    assert ("forum.jsonl" in error, is_kept, stored(app, course)) == (True, True, {})
    assert (upload(data), listed(app, course)) == ((None, False), ["2"])
