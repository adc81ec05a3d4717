"""Handing a mail to the mail server."""

import re
import smtplib
import ssl
from contextlib import closing, suppress
from email import policy
from email.message import EmailMessage
from urllib.parse import unquote, urlsplit

from handraise_models.errors import HandraiseError
from handraise_models.plain import printable
from handraise_store.outbox import Mail
from handraise_worker.network import is_loopback
from handraise_worker.settings import Settings

_TIMEOUT_SECONDS = 30
# A long address folded as encoded words is no longer an address that mail programs can unsubscribe through.
_POLICY = policy.SMTP.clone(refold_source="none")


class MailError(HandraiseError):
    def __init__(self, message: str, *, is_final: bool = False) -> None:
        super().__init__(message)
        self.is_final = is_final


def send(settings: Settings, mail: Mail) -> None:
    address = urlsplit(settings.smtp_url or "")
    if not address.hostname:
        raise MailError("No mail server is set for this process. Set HANDRAISE_SMTP_URL.")
    try:
        with closing(_connect(address.scheme, address.hostname, address.port)) as server:
            server.ehlo_or_helo_if_needed()
            # The network between two programs on one machine has nobody to hide from, and rarely a certificate.
            is_private = address.scheme == "smtps" or is_loopback(address.geturl())
            if not is_private and (server.has_extn("starttls") or address.username):
                server.starttls(context=ssl.create_default_context())
            if address.username:
                server.login(unquote(address.username), unquote(address.password or ""))
            server.send_message(_message(settings, mail))
            with suppress(OSError):  # The mail is accepted; a failed goodbye must not send it again.
                server.quit()
    except smtplib.SMTPRecipientsRefused as error:
        code, reason = next(iter(error.recipients.values()))
        # Only an unknown mailbox is final. Other refusals, such as of relaying, end when the server is set up right.
        is_final = code >= 500 and re.match(rb"5\.1\.(?:[1-36]|10)\b", reason) is not None
        raise MailError(f"The mail server refused this address (SMTP {code}).", is_final=is_final) from error
    except (OSError, UnicodeError) as error:
        raise MailError(printable(f"The mail server at {address.hostname} failed: {str(error)[:200]}")) from error


def _connect(scheme: str, host: str, port: int | None) -> smtplib.SMTP:
    if scheme == "smtps":
        return smtplib.SMTP_SSL(host, port or 0, timeout=_TIMEOUT_SECONDS, context=ssl.create_default_context())
    return smtplib.SMTP(host, port or 0, timeout=_TIMEOUT_SECONDS)


def _message(settings: Settings, mail: Mail) -> EmailMessage:
    message = EmailMessage(_POLICY)
    message["From"] = settings.mail_from or f"handraise <handraise@{mail_domain(settings)}>"
    message["To"] = mail.recipient
    # The mail library would decode an encoded word that a title smuggled in, line breaks and all.
    message["Subject"] = mail.subject.replace("=?", "= ?")
    message["Date"] = mail.created_at
    message["Message-ID"] = mail.message_id
    message["Auto-Submitted"] = "auto-generated"
    for name, value in mail.headers.items():
        message.set_raw(name, printable(value))
    message.set_content(mail.text, cte="quoted-printable")
    if mail.html:
        message.add_alternative(mail.html, subtype="html", cte="quoted-printable")
    return message


def mail_domain(settings: Settings) -> str:
    return "localhost" if is_loopback(settings.site) else urlsplit(settings.site).hostname or "localhost"
