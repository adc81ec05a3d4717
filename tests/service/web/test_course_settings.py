from datetime import UTC, datetime

import pytest
from selectolax.lexbor import LexborHTMLParser

from handraise.demo.course import invented_course
from handraise_store import courses, models
from tests.support.courses import add_course, add_user, listed, load, rows, run_due_jobs, stored
from tests.support.threads import student, thread
from tests.support.web import signed_in, texts, words

SETTINGS = {"title": "Statistics", "timezone": "Europe/Paris", "daily_number": 5, "target_hours": 2}


@pytest.fixture
def course(app, stated_scores):
    return load(
        app,
        thread(student(1, text="Someone is cheating 0.1"), id=1, forum="Lounge"),
        thread(student(2, "bo", text="0.9"), student(3, "mentor", groups=("mentors",)), id=2, forum="Quizzes"),
    )


@pytest.fixture
def client(app):
    return signed_in(app, add_user(app, admin=True))


def reloaded(app, slug="stats"):
    with app.db.read() as session:
        return courses.find_course(session, slug)


def test_it_adds_a_course_once(app, client):
    assert client.submit("/courses", title="统计 101, Spring!").request.path == "/courses/1/source"
    assert reloaded(app, "统计-101-spring").title == "统计 101, Spring!"
    assert "already a course" in words(client.submit("/courses", title="统计 101 spring"))


@pytest.mark.both_databases
def test_it_applies_settings_to_the_threads_already_there(app, course, client):
    client.submit("/courses/1/settings", **SETTINGS, ignored="Quizzes", watch_words="cheating, refund")
    run_due_jobs(app)
    (row,) = rows(app, course)
    assert (row.thread.reasons[0], row.overdue) == ("Says “cheating”", True)
    client.submit("/courses/1/settings", **SETTINGS)
    run_due_jobs(app)
    assert listed(app, course) == ["2", "1"]


def test_it_saves_nothing_from_a_form_with_a_bad_field(app, course, client):
    page = client.submit("/courses/1/settings", **SETTINGS | {"daily_number": "0"})
    assert "Threads a day must be a whole number from 1 to 1,000." in words(page)
    assert reloaded(app).title == "stats"


def test_it_reads_a_deadline_in_the_courses_time_zone(app, course, client):
    client.submit("/courses/1/settings", **SETTINGS)
    client.submit("/courses/1/deadlines", title="Quiz", due_at="2026-07-01T17:00")
    assert stored(app, course)["1"].deadlines == (datetime(2026, 7, 1, 15, tzinfo=UTC),)
    client.submit("/courses/1/deadlines/1/remove")
    assert stored(app, course)["1"].deadlines == ()


@pytest.mark.parametrize("ticks", [{"groups": "mentors"}, {"staff": "mentor"}])
def test_it_ends_waits_when_someone_is_ticked_as_staff(app, course, client, ticks):
    assert "No post by staff" in words(client.get("/courses/1/staff"))
    assert client.submit("/courses/1/staff", **ticks).request.path == "/courses/1/queue"
    run_due_jobs(app)
    assert listed(app, course) == ["1"]
    client.submit("/courses/1/staff", was_staff="mentor")
    run_due_jobs(app)
    assert listed(app, course) == ["2", "1"]


def test_it_erases_a_student_and_applies_retention(app, course, client, clock):
    client.submit("/courses/1/erase", author="ana")
    assert listed(app, course) == ["2"]
    clock.advance(days=13)
    client.submit("/courses/1/retention", days=14)
    clock.advance(days=2)
    run_due_jobs(app)
    assert stored(app, course) == {}


def test_it_deletes_a_course_only_when_its_name_is_typed(app, course, client):
    assert "Type stats" in words(client.submit("/courses/1/delete", slug="yes"))
    client.submit("/courses/1/delete", slug="stats")
    assert reloaded(app) is None
    assert "deleted the course stats" in words(client.get("/admin/audit"))


def test_it_retrains_shows_the_model_and_rolls_back(app, client):
    course = load(app, *invented_course(app.now()).threads)
    assert "Training is about to start" in words(client.submit("/courses/1/models/train", next="/courses/1/models"))
    run_due_jobs(app)
    page = client.get("/courses/1/models")
    assert "Last training" in words(page)
    card = client.get(LexborHTMLParser(page.text).css_first("td a").attributes["href"])
    assert {"How well it ranks", "Calibration"} <= set(texts(card, "h2"))
    for chosen, in_use in (("1", 1), ("", None)):
        client.submit("/courses/1/models/use", model=chosen)
        with app.db.read() as session:
            assert models.model_in_use(session, course.id) == in_use


def test_it_takes_an_earlier_run_only_from_ones_own_courses(app):
    now, mine, theirs = (add_course(app, slug) for slug in ("stats", "mine", "theirs"))
    client = signed_in(app, add_user(app, teaches=[now, mine], role="lead"))
    for run in (mine, theirs):
        client.submit("/courses/1/earlier-run", run=run.id)
        assert reloaded(app).earlier_run_id == mine.id
