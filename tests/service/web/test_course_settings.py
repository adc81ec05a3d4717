import re
from datetime import UTC, datetime

import pytest
from selectolax.lexbor import LexborHTMLParser

from handraise.demo.course import InventedCourse
from handraise_store import courses, models
from tests.support.courses import add_course, add_user, listed, load, polled, rows, run_due_jobs, stored
from tests.support.threads import staff, student, thread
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
    client.submit("/courses/1/settings", **SETTINGS, ignored="Quizzes", watch_words="refund，cheating, late")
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
    assert "No post here" in words(client.submit("/courses/1/erase", author="nobody"))
    assert "Erasing" in words(client.submit("/courses/1/erase", author="ana", next="/courses/1/data"))
    run_due_jobs(app)
    assert "Erased their posts from 1 thread." in words(client.get("/courses/1/data"))
    assert listed(app, course) == ["2"]
    clock.advance(days=13)
    client.submit("/courses/1/retention", days=14)
    clock.advance(days=2)
    run_due_jobs(app)
    assert stored(app, course) == {}


def test_it_says_why_staff_were_not_erased(app, course, client):
    load(app, thread(student(1), staff(5), id=1))
    client.submit("/courses/1/erase", author="ta")
    assert run_due_jobs(app).count("erase") == 1
    assert "one of the staff" in texts(client.get("/courses/1/data"), "#erasures .danger")[0]


@pytest.mark.both_databases
@pytest.mark.parametrize("removal", ["deleted on the forum", "erased"])
def test_it_leaves_no_trace_of_a_removed_post_on_any_page(app, stated_scores, removal):
    hers = {"author": "zora", "name": "Zora Quux", "text": "my xylophone broke 0.9"}
    others = [student(1, "ben", text="0.1")]
    course = polled(app, thread(*others, student(2, **hers)), thread(student(3, **hers), id=2, title="Xylophone"))
    client = signed_in(app, add_user(app, teaches=[course], admin=True))
    client.submit("/me/digest")
    client.submit("/actions", kind="claim", thread=["1", "2"])

    def pages_with_a_trace():
        # The picker lists who has written on the forum, which deleting one post does not change.
        skipped = {"staff.show"} if removal != "erased" else set()
        rules = (rule for rule in client.application.url_map.iter_rules() if rule.endpoint not in skipped)
        paths = [re.sub("<.*?>", "1", rule.rule) for rule in rules if "GET" in rule.methods]
        paths += ["/threads/2", "/queue?view=all", "/queue?view=mine"]
        return {path for path in paths if re.search("zora|xylophone", client.get(path).text, re.IGNORECASE)}

    assert {"/queue", "/threads/1", "/threads/2", "/admin/outbox", "/me/digest/mail"} <= pages_with_a_trace()
    if removal == "erased":
        client.submit("/courses/1/erase", author="zora")
        run_due_jobs(app)
    else:
        polled(app, thread(*others), thread(student(3, **hers, deleted=True), id=2, title="Xylophone"))
    assert pages_with_a_trace() == set()
    assert texts(client.get("/queue?view=all&q=xylophone"), ".subject") == []


def test_it_deletes_a_course_only_when_its_name_is_typed(app, course, client):
    assert "Type stats" in words(client.submit("/courses/1/delete", slug="yes"))
    assert "No course yet" in words(client.submit("/courses/1/delete", slug="stats"))
    assert client.get("/threads/1").status_code == 404
    run_due_jobs(app)
    assert reloaded(app) is None
    assert "deleted the course stats" in words(client.get("/admin/audit"))


def test_it_retrains_shows_the_model_and_rolls_back(app, client):
    course = load(app, *InventedCourse(app.now()).threads)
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
