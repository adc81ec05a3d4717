"""Posting an alert to a Slack-compatible webhook. It is marked sent only afterwards, so a crash never loses it."""

from datetime import timedelta

from handraise_models.errors import HandraiseError
from handraise_models.progress import Progress
from handraise_store import alerts, courses
from handraise_store.alerts import Alert
from handraise_store.members import Seat
from handraise_worker.alert_text import Message, message_of
from handraise_worker.forums.errors import Throttled
from handraise_worker.http import ForumClient
from handraise_worker.installation import Installation
from handraise_worker.jobs.kinds import Done
from handraise_worker.mail.compose import render_mail

GIVE_UP_AFTER = timedelta(days=1)
_ANSWER_SECONDS = 10.0
# Slack reads the first three as markup. Other chats make "@all" a mention and "[a](b)" a disguised link.
_AS_TEXT = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "@": "@\u200b", "]": "]\u200b"})


def webhook_job(app: Installation, alert_id: int, progress: Progress) -> Done:
    with app.db.read() as session:
        alert = session.get(Alert, alert_id)
        if alert is None or alert.webhook_sent_at:
            return Done()
        sealed = alerts.settings_of(session, alert.course_id).sealed_webhook
        incidents = alerts.as_seen(session, [Seat(courses.get_course(session, alert.course_id))], [alert_id])
    if not sealed or not incidents:
        return Done()
    failure = None
    try:
        post_message(app, sealed, message_of(incidents[0], app.now(), for_outsiders=True))
    except HandraiseError as error:
        failure = error
    with app.db.write() as session:
        if stored := session.get(Alert, alert_id):
            stored.webhook_sent_at, stored.webhook_error = (None, str(failure)) if failure else (app.now(), None)
    if failure is None or app.now() >= alert.created_at + GIVE_UP_AFTER:
        return Done(error=str(failure) if failure else None)
    if isinstance(failure, Throttled):
        return Done(app.now() + failure.retry_after)
    raise failure


def seal_webhook(app: Installation, url: str) -> str:
    return app.vault.seal({"url": url})


def post_message(app: Installation, sealed_webhook: str, message: Message) -> None:
    text, _ = render_mail(app, "alert", message=message)
    payload = {"text": text.translate(_AS_TEXT), "mrkdwn": False, "unfurl_links": False, "unfurl_media": False}
    with ForumClient(app.settings.trusted_hosts, max_seconds=_ANSWER_SECONDS) as client:
        client.post_webhook(app.vault.open(sealed_webhook)["url"], payload)
