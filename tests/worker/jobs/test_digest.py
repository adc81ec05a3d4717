from datetime import UTC, datetime, timedelta

import pytest
from selectolax.lexbor import LexborHTMLParser

from handraise_models.progress import no_progress
from handraise_store import outbox, tokens
from handraise_store.accounts import User
from handraise_store.connections import Connection
from handraise_worker.jobs.digest import digest_job, next_digest_at
from handraise_worker.jobs.tidy import tidy_job
from tests.support.courses import act, add_course, add_user, load, run_due_jobs
from tests.support.threads import NOON, staff, student, thread

pytestmark = pytest.mark.usefixtures("stated_scores")
BACKLOG = "Unanswered for a week, now in the backlog"


def asked(title, hours=0, text="0.5", **fields):
    return thread(student(1, title, hours=hours, text=text), id=title, title=title, **fields)


def next_mail(app, user):
    """Go on to the user's next digest, and return it from the outbox, or None if none was written."""
    app.now.time = next_digest_at(user, app.now())
    digest_job(app, user.id, no_progress)
    with app.db.read() as session:
        return next((mail for mail in outbox.latest_mail(session, 1) if mail.created_at == app.now()), None)


def sections(mail):
    found = {}
    for node in LexborHTMLParser(mail.html).css("h2, a[href*='/threads/']") if mail else ():
        if node.tag == "h2":
            titles = found[node.text().partition(" · ")[0]] = []
        else:
            titles.append(node.text())
    return found


def delivered(app, user, mailbox):
    tidy_job(app, 0, no_progress)
    app.now.time = next_digest_at(user, app.now())
    run_due_jobs(app)
    (message,) = mailbox.messages
    return message


@pytest.mark.parametrize(
    ("choice", "after", "expected"),
    [
        ({}, "03-07 12:00", ["03-07 13:00", "03-08 12:00", "03-09 12:00"]),
        ({"digest_hour": 2}, "03-07 12:00", ["03-08 07:00", "03-09 06:00"]),
        ({"digest_hour": 1}, "10-31 12:00", ["11-01 05:00", "11-02 06:00"]),
        ({"digest": "weekly"}, "10-26 11:00", ["10-26 12:00", "11-02 13:00", "11-09 13:00"]),
        ({"digest": "weekly", "timezone": "Pacific/Auckland"}, "03-29 12:00", ["03-29 19:00", "04-05 20:00"]),
    ],
    ids=["clocks go forward", "an hour that is skipped", "an hour that comes twice", "weekly", "a day ahead of UTC"],
)
def test_it_keeps_to_local_time_when_the_clocks_change(choice, after, expected):
    usual = {"digest": "daily", "digest_hour": 8, "digest_weekday": 0, "timezone": "America/New_York"}
    user, moment = User(enabled=True, joined_at=NOON, **usual | choice), datetime.fromisoformat(f"2026-{after}Z")
    assert [f"{(moment := next_digest_at(user, moment)).astimezone(UTC):%m-%d %H:%M}" for _ in expected] == expected


@pytest.mark.both_databases
def test_it_sends_one_mail_for_all_courses_in_text_and_html_that_unsubscribes_in_one_click(app, mailbox):
    taught = [
        load(app, asked("Quiz", text="0.6 It will not load")),
        load(app, asked("问题", text="0.9"), slug="physics"),
    ]
    load(app, asked("Someone else's"), slug="history")
    user = add_user(app, teaches=taught)
    message = delivered(app, user, mailbox)
    assert (message["To"], message["Subject"]) == (user.email, "handraise: 2 threads need you")
    for part in ("plain", "html"):
        body = message.get_body([part]).get_content()
        assert body.index("问题") < body.index("Quiz") < body.index("It will not load")
        assert ("post 1 speaks" in body, "Someone else" in body) == (True, False)
        assert message["List-Unsubscribe"].strip("<>") in body
    assert message["List-Unsubscribe-Post"] == "List-Unsubscribe=One-Click"
    secret = message["List-Unsubscribe"].removeprefix(f"<{app.settings.site}/unsubscribe/").removesuffix(">")
    with app.db.read() as session:
        assert tokens.holder(session, secret, app.now(), tokens.Purpose.UNSUBSCRIBE).id == user.id


def test_it_names_each_thread_once_as_assigned_new_overdue_or_still_flagged(app):
    add_course(app, target_hours=48)
    course = load(app, asked("Late", -20), asked("Mine", 0), asked("Yesterday's", 1), asked("Muted", 2))
    user = add_user(app, teaches=[course])
    act(app, user, course, "claim", "Mine")
    act(app, user, course, "mute", "Muted")
    next_mail(app, user)
    app.now.advance(hours=10)
    load(app, asked("Low", 22, "0.6"), asked("High", 23, "0.9"))
    mail = next_mail(app, user)
    assert sections(mail) == {
        "Assigned to you": ["Mine"],
        "Newly flagged": ["High", "Low"],
        "Overdue": ["Late"],
        "Still flagged": ["Yesterday's"],
    }
    assert mail.subject == "stats: 5 threads need you, 1 overdue"


def test_it_counts_what_it_has_no_room_for(app):
    add_course(app, daily_number=50)
    course = load(app, *(asked(f"Thread {number}", -30) for number in range(28)))
    mail = next_mail(app, add_user(app, teaches=[course]))
    assert (len(sections(mail)["Overdue"]), mail.subject) == (25, "stats: 28 threads need you, 28 overdue")
    assert "And 3 more" in mail.text and "And 3 more" in mail.html


def test_it_writes_one_mail_when_its_job_runs_twice(app):
    user = add_user(app, teaches=[load(app, asked("Quiz"))])
    next_mail(app, user)
    assert digest_job(app, user.id, no_progress).next_at == app.now() + timedelta(days=1)
    with app.db.read() as session:
        assert len(outbox.latest_mail(session, 5)) == 1


def test_it_gives_titles_only_to_whoever_asks(app):
    course = load(app, asked("Quiz", text="my private words"))
    mail = next_mail(app, add_user(app, teaches=[course], digest_titles_only=True))
    for body in (mail.text, mail.html):
        assert ("Quiz" in body, "private words" in body, "speaks" in body) == (True, False, False)


def test_it_keeps_to_a_ta_s_cohorts(app):
    course = load(app, asked("Ours", cohort="A"), asked("Theirs", cohort="B"))
    assert sections(next_mail(app, add_user(app, teaches=[course], cohorts=["A"]))) == {"Newly flagged": ["Ours"]}


@pytest.mark.parametrize("team", [[], [{"enabled": False}], [{"joined_at": None}]], ids=str)
def test_it_tells_an_admin_of_a_course_that_nobody_looks_after(app, team):
    course = load(app, asked("Unwatched"))
    for state in team:
        add_user(app, "Not Here", teaches=[course], **state)
    add_user(app, teaches=[load(app, asked("Watched"), slug="physics")])
    assert sections(next_mail(app, add_user(app, "The Admin", admin=True))) == {"Newly flagged": ["Unwatched"]}


@pytest.mark.parametrize("state", [{"digest": "off"}, {"enabled": False}, {"joined_at": None}], ids=str)
def test_it_writes_to_nobody_who_unsubscribed_was_shut_out_or_never_signed_in(app, clock, state):
    user = add_user(app, teaches=[load(app, asked("Quiz"))], **state)
    clock.advance(days=1)
    assert digest_job(app, user.id, no_progress).next_at is None
    with app.db.read() as session:
        assert outbox.latest_mail(session, 1) == []


@pytest.mark.parametrize(
    ("error", "minutes_since_poll", "said"),
    [(None, 1, None), ("The forum rejected the token.", 1, "rejected the token"), (None, 60, "Polling is late")],
)
def test_it_is_silent_only_when_nothing_waits_and_polling_is_healthy(app, error, minutes_since_poll, said):
    course = load(app, thread(student(1), staff(2)))
    user = add_user(app, teaches=[course])
    polled_at = next_digest_at(user, app.now()) - timedelta(minutes=minutes_since_poll)
    with app.db.write() as session:
        forum = {"platform": "discourse", "url": "", "options": {}, "sealed_secrets": "", "interval_seconds": 60}
        state = {"created_at": NOON, "sweep_due_at": NOON, "polled_at": polled_at, "error": error}
        session.add(Connection(course_id=course.id, **forum, **state))
    mail = next_mail(app, user)
    if said:
        assert said in mail.text and said in mail.html and "Polling has stopped" in mail.subject
    else:
        assert mail is None


@pytest.mark.parametrize("detour", [None, "weekly", "snoozed", "released", "behind a bystander"])
def test_it_names_a_flagged_thread_once_as_it_goes_to_the_backlog(app, clock, detour):
    add_course(app, daily_number=1)
    course = load(app, asked("Archived", -500), asked("Missed", 0, "0.9"), asked("Unflagged", 1, "0.2"))
    user = add_user(app, teaches=[course], digest="weekly" if detour == "weekly" else "daily")
    if detour == "snoozed":
        act(app, user, course, "snooze", "Missed", until=clock() + timedelta(days=9))
    if detour == "released":
        for id in ("Missed", "Archived"):
            act(app, user, course, "claim", id)
        clock.advance(days=8)
        for id in ("Missed", "Archived"):
            act(app, user, course, "release", id)
    if detour == "behind a bystander":
        clock.advance(days=2)
        bystander = thread(student(2, "ben", hours=49, text="0.1"), id="Missed", title="Missed")
        load(app, bystander, thread(student(3, hours=48), staff(4, hours=48.5), id="answered"))
    mails = [sections(next_mail(app, user)) for _ in range(11)]
    assert [mail[BACKLOG] for mail in mails if BACKLOG in mail] == [["Missed"]]
    assert (mails[-1], "Archived" in str(mails)) == ({}, False)


def test_it_names_no_student_and_keeps_hostile_text_as_text(app, mailbox):
    hostile = '<img src="http://tracker.test/x">\r\nBcc: spy@example.org\u202e {{ 7 * 7 }} =?utf-8?q?=0D=0AX:_y?='
    add_course(app, title=hostile)
    posts = [student(1, "ana-77", name="Ana Real", text=hostile), student(2, None, name="Ben Real", text="0.1")]
    course = load(app, thread(*posts, title=hostile, url="javascript:alert(1)"))
    user = add_user(app, teaches=[course])
    message = delivered(app, user, mailbox)
    page = LexborHTMLParser(message.get_body(["html"]).get_content())
    assert (message["Bcc"], message["X"], page.css("img, script, [src]")) == (None, None, [])
    assert all(link.attributes["href"].startswith(app.settings.site) for link in page.css("a"))
    for body in (message["Subject"], page.text(), message.get_body(["plain"]).get_content()):
        assert '<img src="http://tracker.test/x">' in body and "{{ 7 * 7 }}" in body
        assert not any(leak in body for leak in ("\nBcc", "\u202e", "Real", "ana-77"))
