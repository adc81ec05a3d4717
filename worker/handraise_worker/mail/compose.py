"""Writing a mail into the outbox, in the transaction that gave cause for it."""

from collections.abc import Collection
from email.utils import make_msgid

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape
from sqlalchemy.orm import Session

from handraise_models.plain import printable
from handraise_store import jobs, outbox
from handraise_worker import wording
from handraise_worker.installation import Installation
from handraise_worker.jobs import kinds
from handraise_worker.mail.smtp import mail_domain

_MAX_SUBJECT_LENGTH = 200

_templates = Environment(
    loader=PackageLoader("handraise_worker.mail"),
    autoescape=select_autoescape(),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_templates.filters |= {"line": printable, "duration": wording.duration, "counted": wording.counted}


def render_mail(app: Installation, template: str, **context: object) -> tuple[str, str | None]:
    """The text of `template`.txt, and of `template`.html where there is one."""
    context |= {"site": app.settings.site, "now": app.now()}
    has_html = f"{template}.html" in _templates.list_templates()
    html = _templates.get_template(f"{template}.html").render(context) if has_html else None
    return _templates.get_template(f"{template}.txt").render(context), html


def queue_mail(
    app: Installation,
    session: Session,
    recipient: str,
    subject: str,
    template: str,
    *,
    headers: dict[str, str] | None = None,
    quoted_threads: Collection[int] = (),
    **context: object,
) -> None:
    text, html = render_mail(app, template, **context)
    mail = outbox.Mail(
        message_id=make_msgid(domain=mail_domain(app.settings)),
        recipient=recipient,
        subject=printable(subject)[:_MAX_SUBJECT_LENGTH],
        headers=headers or {},
        created_at=app.now(),
        kept=not app.settings.smtp_url,
        text=text,
        html=html,
    )
    outbox.add_mail(session, mail, quoted_threads)
    if not mail.kept:
        jobs.request(session, kinds.MAIL, mail.id, app.now())
