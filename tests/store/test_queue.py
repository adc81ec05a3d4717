import pytest

from handraise_store import actions, members, queue
from handraise_store.courses import Course
from handraise_store.queue import Filter, Sort, View
from tests.support.courses import act, add_course, add_user, listed, load
from tests.support.threads import staff, student, thread

pytestmark = [pytest.mark.both_databases, pytest.mark.usefixtures("stated_scores")]


def waiting(id, score=0.5, hours=0, **fields):
    return thread(student(id, hours=hours, text=f"{score}"), id=id, **fields)


def test_it_lists_and_counts_each_view(app, monkeypatch):
    add_course(app, daily_number=1)
    course = load(
        app,
        waiting("overdue", 0.9, -30),
        waiting("mine", 0.8, -29),
        waiting("theirs", 0.7, -28),
        waiting("noted", 0.6, -27),
        thread(student("m", hours=-26, text="0.5", mentions=("Tutor_1",)), id="named"),
        thread(student("n", hours=-25, text="0.4", mentions=("TutorX1",)), id="namesake"),
        waiting("flagged", 0.95, 1),
        waiting("snoozed", 0.3, 2),
        waiting("muted", 0.2, 3),
        waiting("old", 0.99, -400),
        thread(student("q", hours=-500), staff("a", hours=-499), id="answered"),
    )
    me, other = add_user(app, "Mia Lee", teaches=[course]), add_user(app, "Omar Diaz", teaches=[course])
    with app.db.write() as session:
        members.join(session, course.id, me.id, "ta").forum_author = "tutor_1"
    for user, kind, id in [(me, "claim", "mine"), (other, "claim", "theirs"), (me, "snooze", "snoozed")]:
        act(app, user, course, kind, id)
    act(app, me, course, "mute", "muted")
    act(app, other, course, "note", "noted", note="@mia, yours?")
    expected = {
        View.WAITING: "flagged overdue mine theirs noted named namesake",
        View.FLAGGED: "flagged overdue",
        View.OVERDUE: "overdue",
        View.MINE: "mine",
        View.UNCLAIMED: "flagged overdue noted named namesake",
        View.MENTIONS: "noted named",
        View.SNOOZED: "snoozed",
        View.MUTED: "muted",
        View.BACKLOG: "old",
        View.ALL: "muted snoozed flagged namesake named noted theirs mine overdue old answered",
    }
    assert {view: " ".join(listed(app, course, view, user=me)) for view in View} == expected
    monkeypatch.setattr(queue, "MAX_COUNT", 5)
    with app.db.read() as session:
        seats = members.seats(session, me)
        counts = queue.count_views(session, seats, queue.Filter(), app.now())
        assert counts == {view: min(len(ids.split()), 6) for view, ids in expected.items() if view != View.ALL}
        assert queue.flagged_by_course(session, seats) == {course.id: 2}


def test_it_sorts_and_filters(app):
    course = load(
        app,
        thread(student(1, hours=0), student(2, hours=5, text="0.2"), id="long", forum="Labs", cohort="A"),
        waiting("needy", 0.9, 2, forum="Labs", cohort="B"),
        waiting("middle", 0.5, 1, forum="Exams"),
    )
    assert {sort: listed(app, course, sort=sort) for sort in Sort} == {
        Sort.NEED: ["needy", "middle", "long"],
        Sort.NEWEST: ["long", "needy", "middle"],
        Sort.LONGEST: ["long", "middle", "needy"],
    }
    assert listed(app, course, forum="Labs") == ["needy", "long"]
    assert listed(app, course, forum="Labs", cohort="A") == ["long"]
    ta = add_user(app, teaches=[course], cohorts=["A"])
    assert (listed(app, course, user=ta), listed(app, course, user=ta, cohort="B")) == (["middle", "long"], [])


def test_it_pages_through_several_courses_as_one_list(app):
    taught = [
        load(app, *(waiting(f"{slug}{n}", score, -n) for n, score in enumerate(scores)), slug=slug)
        for slug, scores in {"a": (0.9, 0.8, 0.7, 0.1), "b": (0.6, 0.6, 0.95)}.items()
    ]
    load(app, waiting("not taught", 0.99), slug="c")
    user = add_user(app, teaches=taught)
    with app.db.read() as session:

        def page(chosen, offset, limit, seats=None):
            seats = members.seats(session, user) if seats is None else seats
            rows = queue.ranked_rows(session, seats, chosen, app.now(), offset, limit)
            return [row.thread.external_id for row in rows]

        assert page(Filter(), 0, None) == ["b2", "a0", "a1", "a2", "b1", "b0", "a3"]
        for chosen in [*(Filter(sort=sort) for sort in Sort), Filter(View.ALL, search="question")]:
            assert [id for offset in range(0, 8, 2) for id in page(chosen, offset, 2)] == page(chosen, 0, None) != []
        assert page(Filter(), 10**30, 2) == page(Filter(), 0, 2, seats=[]) == []


def test_it_reads_a_thousand_courses_at_once_and_counts_flags_within_cohorts(app):
    course = load(app, waiting("a", 0.4, cohort="A"), waiting("b", 0.6, cohort="B"))
    ta = add_user(app, teaches=[course], cohorts=["A"])
    seats = [members.Seat(Course(id=id, target_hours=1 if id == course.id else 24)) for id in range(1200)]
    with app.db.read() as session:
        for wanted in (Filter(), Filter(View.OVERDUE), Filter(search="question")):
            rows = queue.ranked_rows(session, seats, wanted, app.now(), limit=5)
            assert [row.thread.external_id for row in rows] == ["b", "a"]
        assert queue.count_views(session, seats, Filter(), app.now())[View.FLAGGED] == 2
        assert actions.recently_handled(session, seats, 0, 5) == []
        assert queue.flagged_by_course(session, seats) == {course.id: 2}
        assert queue.flagged_by_course(session, members.seats(session, ta)) == {course.id: 1}
