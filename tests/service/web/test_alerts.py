import pytest
from msgspec.structs import replace

from handraise_store import alerts, courses
from tests.support.chat import Chat
from tests.support.courses import add_course, add_user, load, run_due_jobs
from tests.support.threads import staff, student, thread
from tests.support.web import signed_in, texts, words

PAGE = "/courses/1/alerts"
HOURS = {"work_days": ["5", "6"], "work_from": 20, "work_until": 2, "timezone": "Asia/Tokyo"}


@pytest.fixture
def lead(app):
    return add_user(app, "Lead", teaches=[add_course(app)], role="lead")


def saved(app):
    with app.db.read() as session:
        return alerts.settings_of(session, 1), courses.get_course(session, 1).timezone


def test_it_saves_choices_whole_or_not_at_all(app, lead):
    client = signed_in(app, lead)
    assert "Goes to Lead" in words(client.get(PAGE))
    client.submit(PAGE, bursts="yes", **HOURS)
    for mistake, message in [({"work_days": []}, "working day"), ({"work_until": 24, "timezone": "UTC"}, "0 to 23")]:
        assert message in client.submit(PAGE, next=PAGE, **HOURS | mistake).text
    chosen, zone = saved(app)
    assert (chosen.bursts, chosen.escalation, chosen.by_mail) == (True, False, False)
    assert (chosen.work_days, chosen.work_from, chosen.work_until, zone) == ([5, 6], 20, 2, "Asia/Tokyo")
    assert "nowhere to go" in client.submit(f"{PAGE}/test", next=PAGE).text


def test_it_keeps_a_working_webhook_secret(app, mailbox, lead):
    client = signed_in(app, lead)
    with Chat() as chat:
        page = client.submit(f"{PAGE}/webhook", url=chat.url)
        sealed = saved(app)[0].sealed_webhook
        assert "s3cret" not in page.text + sealed
        client.submit(f"{PAGE}/test")
        run_due_jobs(app)
        assert len(chat.payloads) == 2
        assert [mail["To"] for mail in mailbox.messages] == [lead.email]
        chat.status = 404
        assert "HTTP 404" in client.submit(f"{PAGE}/webhook", url=f"{chat.url}2", next=PAGE).text
    assert saved(app)[0].sealed_webhook == sealed
    client.submit(f"{PAGE}/webhook/remove")
    assert saved(app)[0].sealed_webhook is None


def test_it_refuses_a_webhook_on_a_private_address(app, lead):
    app.settings = replace(app.settings, private_hosts="")
    with Chat() as chat:
        page = signed_in(app, lead).submit(f"{PAGE}/webhook", url=chat.url, next=PAGE)
    assert "HANDRAISE_PRIVATE_HOSTS" in page.text
    assert (chat.payloads, saved(app)[0].sealed_webhook) == ([], None)


@pytest.mark.usefixtures("stated_scores")
def test_it_lists_recent_alerts_for_managers_only(app, lead):
    course = load(app, thread(staff(1)))
    title = "<b>Quiz</b> will not load"
    load(app, *(thread(student(n, f"s{n}", hours=5), id=n, title=title) for n in range(2, 6)))
    run_due_jobs(app)
    assert texts(signed_in(app, lead).get(PAGE), "td summary") == [f"4 students in 1 minute: {title}"]
    assert signed_in(app, add_user(app, teaches=[course])).get(PAGE).status_code == 403
