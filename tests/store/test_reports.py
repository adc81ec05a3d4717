from datetime import date, timedelta

import pytest

from handraise_models.errors import HandraiseError
from handraise_store import courses, members
from handraise_store.reports import Period, make_report, questions
from tests.support.courses import act, add_course, add_user, load
from tests.support.threads import staff, student, thread

pytestmark = pytest.mark.usefixtures("stated_scores")

MONDAY = date(2026, 3, 2)


def asked(id, hours=0, waited=None, **fields):
    answer = [] if waited is None else [staff(id * 10 + 1, hours=hours + waited)]
    return thread(student(id * 10, hours=hours), *answer, id=id, **fields)


def report(app, course, period=None, user=None):
    with app.db.read() as session:
        course = courses.get_course(session, course.id)
        seat = members.find_seat(session, user, course.id) if user else members.Seat(course)
        made = make_report(session, seat, period or Period(), app.now())
        assert len(list(questions(session, seat, period or Period()))) == made.questions
        return made


@pytest.mark.both_databases
def test_it_times_the_answers_to_students_opening_posts(app, clock):
    clock.advance(days=2)
    load(app, asked(99, waited=500), slug="other")
    course = load(
        app,
        asked(1, waited=1, forum="Labs", title="Lab 2 fails"),
        asked(2, waited=3, forum="Labs", title="Stuck on lab 2"),
        asked(3, waited=24, forum="Exams"),
        asked(4, waited=30, forum="Exams"),
        asked(5, hours=1, forum="Exams"),
        asked(6, hours=50),
        thread(staff(70, hours=0), student(71, hours=1), student(72, hours=2, deleted=True), id=7),
    )
    made = report(app, course)
    assert (made.threads, made.posts, made.waiting, made.backlog) == (7, 12, 3, 0)
    assert (made.questions, made.unanswered, made.still_in_time, made.within_target) == (6, 2, 1, 0.5)
    assert (made.median_wait_hours, made.p90_wait_hours) == pytest.approx((13.5, 28.2))
    assert [(row.forum, row.questions, row.unanswered, row.median_wait_hours) for row in made.by_forum] == [
        ("Exams", 3, 1, 27),
        (None, 1, 1, None),
        ("Labs", 2, 0, 2),
    ]
    assert [(row.start.day, row.questions, row.within_target) for row in made.trend] == [
        (2, 5, 0.6),
        (3, 0, None),
        (4, 1, 0),
    ]
    assert [(row.topic, row.questions, row.median_wait_hours) for row in made.topics] == [("lab 2", 2, 2)]
    assert (made.by_hour[12:15], made.by_weekday) == ([4, 1, 1], [5, 0, 1, 0, 0, 0, 0])


@pytest.mark.both_databases
def test_it_reports_an_empty_course(app):
    made = report(app, add_course(app))
    assert (made.threads, made.posts, made.within_target, made.median_wait_hours) == (0, 0, None, None)
    assert made.trend == made.by_forum == made.topics == []


def test_it_takes_neither_a_mark_nor_a_classmate_for_an_answer(app):
    course = load(app, asked(1), thread(student(20), student(21, "bo", accepted=True), id=2))
    act(app, add_user(app, teaches=[course]), course, "handled")
    made = report(app, course)
    assert (made.waiting, made.unanswered, made.within_target) == (0, 2, 0)


def test_it_keeps_to_the_days_and_hours_of_the_courses_zone(app):
    add_course(app, timezone="Asia/Kolkata")
    # Noon in UTC is 17:30 there.
    course = load(app, asked(1, -18, waited=2), asked(2, -17.5, waited=4), asked(3, 6.4), asked(4, 6.5))
    made = report(app, course, Period(MONDAY, MONDAY))
    assert (made.threads, made.by_hour[0], made.by_hour[23], made.by_weekday[0]) == (2, 1, 1, 2)
    assert (made.previous.questions, made.previous.median_wait_hours) == (1, 2)
    assert Period.last_days(7, course, app.now() + timedelta(hours=1)) == Period(date(2026, 2, 25), date(2026, 3, 3))


def test_it_counts_only_a_tas_cohorts(app):
    secret = {"cohort": "B", "forum": "Secret", "title": "Secret plan"}
    course = load(app, asked(1, cohort="A"), asked(2), asked(3, **secret), asked(4, **secret), asked(5, -24, **secret))
    made = report(app, course, Period(MONDAY, MONDAY), add_user(app, teaches=[course], cohorts=["A"]))
    assert (made.threads, made.posts, made.waiting, made.questions, made.previous) == (2, 2, 2, 2, None)
    assert "secret" not in repr(made).lower()


def test_it_leaves_ignored_forums_out_of_the_questions(app):
    add_course(app, ignored_forums=["Hello"])
    made = report(app, load(app, asked(1, forum="Hello"), asked(2, waited=1)))
    assert (made.threads, made.questions, made.within_target) == (2, 1, 1)


@pytest.mark.parametrize(
    ("days", "step", "first"),
    [(100, "week", date(2025, 11, 17)), (500, "month", date(2024, 10, 1)), (5000, "year", date(2012, 1, 1))],
)
def test_it_takes_longer_steps_over_a_longer_course(app, days, step, first):
    made = report(app, load(app, asked(1, -24 * days), asked(2)))
    assert (made.step, made.trend[0].start, made.backlog) == (step, first, 1)
    assert [row.questions for row in made.trend] == [1, *[0] * (len(made.trend) - 2), 1]


def test_it_takes_the_longest_period_and_a_wild_date(app):
    course = load(app, asked(1), asked(2, hours=24 * 365 * 6000))
    assert [row.start.year for row in report(app, course).trend] == [2026, 8022]
    assert report(app, course, Period.last_days(10**12, course, app.now())).questions == 1
    assert report(app, course, Period(date(1970, 1, 1), date(2999, 12, 31))).questions == 1


@pytest.mark.parametrize("days", [(MONDAY, MONDAY - timedelta(days=1)), (date.min, None), (None, date.max)])
def test_it_refuses_impossible_periods(days):
    with pytest.raises(HandraiseError, match="day"):
        Period(*days)
