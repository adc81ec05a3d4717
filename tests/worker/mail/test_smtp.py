import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from msgspec.structs import replace

from handraise_store import jobs, outbox
from handraise_store.metrics import measure
from handraise_worker.jobs import kinds
from handraise_worker.mail.smtp import MailError, send
from tests.support.courses import run_due_jobs
from tests.support.postgres import free_port
from tests.support.smtp import Mailbox


def queued(app, **fields):
    usual = {"recipient": "tutor@example.edu", "subject": "Hello", "headers": {}, "text": "A student's words"}
    mail = outbox.Mail(message_id="<1@example.edu>", created_at=app.now(), **usual | fields)
    with app.db.write() as session:
        outbox.add_mail(session, mail, [])
        jobs.request(session, kinds.MAIL, mail.id, app.now())
    return mail


def in_outbox(app):
    with app.db.read() as session:
        return outbox.latest_mail(session, 1)[0]


@pytest.mark.both_databases
@pytest.mark.parametrize("reply", ["451 Later", "\x00 nonsense"])
def test_it_tries_until_the_server_takes_the_mail_and_then_forgets_its_text(app, mailbox, reply):
    queued(app)
    mailbox.reply = reply
    run_due_jobs(app)
    assert "mail server at 127.0.0.1 failed" in in_outbox(app).error
    mailbox.reply = "250 OK"
    for _ in range(2):
        app.now.advance(minutes=1)
        run_due_jobs(app)
    assert [message["Message-ID"] for message in mailbox.messages] == ["<1@example.edu>"]
    assert (in_outbox(app).text, in_outbox(app).error) == ("", None)


@pytest.mark.parametrize(("reply", "is_final"), [("550 5.1.1 Nobody here", True), ("554 5.7.1 Relay denied", False)])
def test_it_gives_up_only_on_a_mailbox_that_does_not_exist(app, reply, is_final):
    class Refusing(Mailbox):
        async def handle_RCPT(self, *details):
            return reply

    with Refusing() as server:
        app.settings = replace(app.settings, smtp_url=server.url)
        queued(app)
        run_due_jobs(app)
    app.now.advance(hours=1)
    with app.db.read() as session:
        measured = measure(session, app.now())
    assert (measured.mail_refused, measured.mail_unsent) == (is_final, not is_final)
    assert measured.jobs_waiting == ({} if is_final else {kinds.MAIL: 1})


def test_it_writes_mail_that_keeps_to_the_standards(app, mailbox):
    link, subject = f"<https://example.edu/unsubscribe/{'x' * 80}>", "统计学" * 30
    send(app.settings, queued(app, subject=subject, text="word " * 500, headers={"List-Unsubscribe": link}))
    (message,) = mailbox.messages
    assert (message["Subject"], dict(message.raw_items())["List-Unsubscribe"]) == (subject, link)
    assert max(map(len, message.get_payload().splitlines())) <= 78


def test_it_lets_no_subject_add_a_header(app, mailbox):
    send(app.settings, queued(app, subject="=?utf-8?q?x=0D=0ABcc:_other@example.edu?="))
    assert "Bcc" not in mailbox.messages[0]
    assert "=0D=0A" in mailbox.messages[0]["Subject"]


def test_it_signs_in_with_the_name_and_password_in_the_address(app):
    given, server = [], Mailbox()

    def check(smtp, session, envelope, mechanism, data):
        given.append(tuple(data))
        return AuthResult(success=True)

    port = free_port()
    server.controller = Controller(
        server, "127.0.0.1", port, ready_timeout=30, authenticator=check, auth_require_tls=False
    )
    with server:
        send(replace(app.settings, smtp_url=f"smtp://a%40b:p%2Fw@127.0.0.1:{port}"), queued(app))
    assert (given, len(server.messages)) == ([(b"a@b", b"p/w")], 1)


def test_it_sends_no_password_over_a_network_without_tls(app, mailbox, monkeypatch):
    monkeypatch.setattr("handraise_worker.mail.smtp.is_loopback", lambda url: False)
    with pytest.raises(MailError, match="STARTTLS"):
        send(replace(app.settings, smtp_url=mailbox.url.replace("//", "//name:password@")), queued(app))
    assert mailbox.messages == []
