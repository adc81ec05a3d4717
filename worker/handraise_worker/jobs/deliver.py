"""Sending one mail from the outbox. It is marked sent only afterwards, so a crash repeats it and never loses it."""

from handraise_models.progress import Progress
from handraise_store.outbox import Mail
from handraise_worker.installation import Installation
from handraise_worker.jobs.kinds import Done
from handraise_worker.mail.smtp import MailError, send


def deliver_job(app: Installation, mail_id: int, progress: Progress) -> Done:
    with app.db.read() as session:
        mail = session.get(Mail, mail_id)
    if mail is None or mail.sent_at:
        return Done()
    failure = None
    try:
        send(app.settings, mail)
    except MailError as error:
        failure = error
    with app.db.write() as session:
        if stored := session.get(Mail, mail_id):
            if failure:
                stored.error, stored.kept = str(failure), failure.is_final
            else:
                stored.mark_sent(app.now())
    if failure and not failure.is_final:
        raise failure
    return Done(error=str(failure) if failure else None)
