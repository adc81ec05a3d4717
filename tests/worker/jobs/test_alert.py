from datetime import datetime, timedelta

import pytest
from sqlalchemy import select

from handraise.demo.forum import LocalForum
from handraise_models.progress import no_progress
from handraise_store import alerts, members
from handraise_store.courses import Course
from handraise_store.outbox import Mail
from handraise_worker.alert_text import headline
from handraise_worker.jobs import alert, webhook
from handraise_worker.jobs.erase import erase_student
from handraise_worker.jobs.sync import sync_course
from tests.support.chat import Chat
from tests.support.courses import act, add_course, add_user, connect, load, run_due_jobs, stored_thread
from tests.support.threads import NOON, staff, student, thread

pytestmark = pytest.mark.usefixtures("stated_scores")

QUIET = thread(student(1), staff(2))
HEADLINE = "4 students in 15 minutes: Quiz 3 will not load"


def report(n, title="Quiz 3 will not load", **fields):
    """The clock stands at six hours after noon, on a Monday."""
    post = student(100 + n, f"student{n}", hours=5 + n / 12, text="The page spins, then shows an error.")
    return thread(post, id=100 + n, title=title, **fields)


def reports(*numbers, **fields):
    return [report(n, **fields) for n in numbers]


def mails(app):
    run_due_jobs(app)
    with app.db.read() as session:
        return session.scalars(select(Mail).order_by(Mail.id)).all()


def subjects(app):
    return [mail.subject.removeprefix("stats: ") for mail in mails(app)]


def banners(app, user):
    with app.db.read() as session:
        return [headline(one) for one in alerts.current_incidents(session, members.seats(session, user), app.now())]


def choose(app, course, **choices):
    with app.db.write() as session:
        chosen = alerts.settings_of(session, course.id)
        for name, value in choices.items():
            setattr(chosen, name, value)
        session.add(chosen)


@pytest.fixture
def course(app):
    return load(app, QUIET)


@pytest.fixture
def tutor(app, course):
    return add_user(app, teaches=[course])


@pytest.fixture
def chat(app, course):
    with Chat() as server:
        choose(app, course, sealed_webhook=webhook.seal_webhook(app, server.url), escalation=False)
        yield server


def test_it_raises_one_alert_in_the_poll_that_reads_the_fourth_report(app):
    with LocalForum([QUIET]) as forum:
        course = connect(app, forum.url)
        add_user(app, teaches=[course])
        told = []
        for n in range(6):
            sync_course(app, course.id, no_progress)
            told.append(len(mails(app)))
            forum.add_thread(report(n))
    assert told == [0, 0, 0, 0, 1, 1]
    assert subjects(app) == [HEADLINE]


@pytest.mark.both_databases
def test_it_shows_a_growing_incident_until_it_is_dealt_with(app, course, tutor):
    load(app, *reports(0, 1, 2, 3))
    (mail,) = mails(app)
    assert f"/threads/{stored_thread(app, course, 103).id}" in mail.text
    assert "student0" not in mail.text and "spins" not in mail.text
    load(app, report(4))
    assert len(mails(app)) == 1
    assert banners(app, tutor) == ["5 students in 20 minutes: Quiz 3 will not load"]
    for n in range(100, 105):
        act(app, tutor, course, "handled", n, shown=stored_thread(app, course, n).row_version)
    assert banners(app, tutor) == []


@pytest.mark.parametrize("how", ["import", "sync", "sync after an import"])
def test_it_raises_nothing_on_a_first_reading(app, clock, how):
    clock.time = NOON + timedelta(hours=5.5)
    course = add_course(app, watch_words=["error"], timezone="America/New_York")
    add_user(app, teaches=[course], role="lead")
    history = [*reports(0, 1, 2, 3), thread(student(5, hours=-48), id=5)]
    with LocalForum(history) as forum:
        if "import" in how:
            load(app, *(history if how == "import" else [thread(staff(9), id=9)]))
        if "sync" in how:
            sync_course(app, connect(app, forum.url).id, no_progress)
        assert subjects(app) == []
        load(app, thread(student(6, hours=5.4), id=6))
        assert subjects(app) == []


def test_it_raises_nothing_for_an_incident_that_arrives_a_day_late(app, clock, course, tutor):
    clock.advance(days=1)
    load(app, *reports(0, 1, 2, 3))
    assert subjects(app) == []


def test_it_tells_each_tutor_only_of_their_cohorts(app, course):
    ours, theirs = (add_user(app, name, teaches=[course], cohorts=[name]) for name in "AB")
    add_user(app, "Invited", teaches=[course], joined_at=None)
    load(app, *reports(0, 1, 2, 3, cohort="A"), report(4, "Quiz 3 will not load, section B", cohort="B"))
    (mail,) = mails(app)
    assert (mail.recipient, mail.subject) == (ours.email, f"stats: {HEADLINE}")
    assert "section B" not in mail.text
    assert (banners(app, ours), banners(app, theirs)) == ([HEADLINE], [])


def test_it_leaves_out_muted_threads_and_courses_that_opted_out(app, course, tutor):
    load(app, *reports(0, 1, 2))
    act(app, tutor, course, "mute", 100)
    load(app, report(3))
    assert subjects(app) == []
    choose(app, course, bursts=False)
    load(app, report(4))
    assert subjects(app) == []


def test_it_forgets_an_erased_students_report(app, course, tutor):
    load(app, *reports(0, 1, 2, 3))
    assert subjects(app) == [HEADLINE]
    erase_student(app, course.id, "student0", no_progress)
    assert subjects(app) == banners(app, tutor) == []


def test_it_loses_no_alert_to_a_crash(app, clock, course, tutor, monkeypatch):
    load(app, *reports(0, 1, 2, 3))
    with monkeypatch.context() as patch:
        patch.setattr(alert, "queue_mail", None)
        assert subjects(app) == []
    clock.advance(minutes=1)
    assert subjects(app) == [HEADLINE]


@pytest.mark.both_databases
def test_it_tells_of_each_post_with_a_watch_word_once(app, clock, course, tutor):
    add_course(app, watch_words=["give up"])
    load(app, thread(student(7, hours=5, text="I want to GIVE UP."), id=7, title="Tired"))
    (mail,) = mails(app)
    assert "Tired (says “give up”)" in mail.text
    load(app, thread(student(8, "bo", hours=5.5, text="Hang in there."), id=7, title="Tired"))
    clock.advance(minutes=10)
    assert subjects(app) == ["A watch word in 1 thread"]


@pytest.mark.both_databases
def test_it_escalates_once_to_the_lead_when_work_starts(app, clock, course, tutor):
    lead = add_user(app, "Lead", teaches=[course], role="lead")
    add_user(app, "Instructor", teaches=[course], role="instructor")
    add_course(app, timezone="Europe/Oslo")
    asking = student(7, hours=5.5, text="0.9")
    load(app, thread(asking, id=7))
    act(app, tutor, course, "claim", 7)
    for hours, expected in [(24, 0), (30, 0), (43.9, 0), (44, 1), (50, 1)]:  # 44 is Wednesday, 9:00 in Oslo.
        clock.time = NOON + timedelta(hours=hours)
        assert [(mail.recipient, mail.subject) for mail in mails(app)] == [(lead.email, "stats: 1 thread overdue")][
            :expected
        ]
    load(app, thread(asking, staff(8, hours=50), student(9, hours=50, text="0.95"), id=7))
    clock.time = NOON + timedelta(hours=74.5)
    assert len(mails(app)) == 2


def test_it_escalates_to_an_admin_when_no_instructor_is_there(app, clock, course, tutor):
    admin = add_user(app, "Admin", admin=True)
    load(app, report(0))
    clock.advance(hours=40)
    assert [mail.recipient for mail in mails(app)] == [admin.email]


@pytest.mark.parametrize(
    ("start", "end", "moment", "working"),
    [
        (9, 17, "2026-03-06T14:00Z", True),
        (9, 17, "2026-03-06T13:59Z", False),
        (9, 17, "2026-03-06T22:00Z", False),
        (9, 17, "2026-03-07T15:00Z", False),
        (9, 17, "2026-03-09T13:00Z", True),  # The clocks went forward on the 8th.
        (20, 2, "2026-03-07T06:00Z", True),  # Friday's shift runs into Saturday.
        (20, 2, "2026-03-09T05:00Z", False),
        (0, 0, "2026-03-07T04:59Z", True),
    ],
)
def test_it_reads_working_hours_on_the_courses_clock(start, end, moment, working):
    chosen = alerts.AlertSettings(work_days=[0, 1, 2, 3, 4], work_from=start, work_until=end)
    assert chosen.is_working_time(Course(timezone="America/New_York"), datetime.fromisoformat(moment)) == working


def test_it_posts_titles_to_a_chat_as_plain_text(app, course, chat, tutor):
    choose(app, course, by_mail=False)
    hostile = "Quiz 3 will not load <!channel> @all [here](x) &\nnow"
    load(app, *reports(0, 1, 2, title=hostile), report(3, "Quiz 3 will not load, I am ill", private=True))
    assert mails(app) == []
    (payload,) = chat.payloads
    assert "load &lt;!channel&gt; @\u200ball [here]\u200b(x) &amp; now" in payload["text"]
    assert "A private thread" in payload["text"] and "I am ill" not in payload["text"]
    assert payload["mrkdwn"] is False


@pytest.mark.parametrize(("status", "headers"), [(500, {}), (404, {}), (429, {"Retry-After": "120"})])
def test_it_delivers_once_after_a_chats_outage(app, clock, chat, status, headers):
    chat.status, chat.headers = status, headers
    load(app, *reports(0, 1, 2, 3))
    run_due_jobs(app)
    with app.db.read() as session:
        assert "s3cret" not in session.scalars(select(alerts.Alert.webhook_error)).one()
    chat.status = 200
    for _ in range(2):
        clock.advance(minutes=20)
        run_due_jobs(app)
        assert len(chat.payloads) == 1


def test_it_gives_up_on_a_chat_after_a_day(app, clock, chat):
    chat.status = 500
    load(app, *reports(0, 1, 2, 3))
    run_due_jobs(app)
    clock.advance(days=1)
    assert "webhook" in run_due_jobs(app)
    clock.advance(days=1)
    assert "webhook" not in run_due_jobs(app)
