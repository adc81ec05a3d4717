"""Mail that is waiting to be sent or, with no mail server set, kept for admins to read."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, delete, select
from sqlalchemy.orm import Mapped, Session, mapped_column

from handraise_store.base import Base, Id, ThreadId, chunks
from handraise_store.threads import StoredThread


class Mail(Base):
    __tablename__ = "outbox"

    id: Mapped[Id]
    message_id: Mapped[str] = mapped_column(unique=True)
    """Fixed when the mail is written, so that a repeat after an interrupted send can be recognised."""
    recipient: Mapped[str]
    subject: Mapped[str]
    headers: Mapped[dict[str, Any]]
    created_at: Mapped[datetime]
    sent_at: Mapped[datetime | None]
    kept: Mapped[bool] = mapped_column(default=False)
    error: Mapped[str | None]
    text: Mapped[str]
    html: Mapped[str | None]

    def mark_sent(self, now: datetime) -> None:
        """Once it is delivered, students' words and one-time links have no reason to stay here."""
        self.sent_at, self.error, self.text, self.html, self.headers = now, None, "", None, {}


class QuotedThread(Base):
    __tablename__ = "outbox_threads"

    thread_id: Mapped[ThreadId] = mapped_column(primary_key=True)
    mail_id: Mapped[int] = mapped_column(ForeignKey(Mail.id, ondelete="CASCADE"), primary_key=True, index=True)


def add_mail(session: Session, mail: Mail, quoted_threads: Collection[int]) -> None:
    session.add(mail)
    session.flush()
    still_here = session.scalars(select(StoredThread.id).where(StoredThread.id.in_(quoted_threads))).all()
    session.add_all(QuotedThread(thread_id=thread_id, mail_id=mail.id) for thread_id in still_here)


def latest_mail(session: Session, limit: int) -> Sequence[Mail]:
    return session.scalars(select(Mail).order_by(Mail.id.desc()).limit(limit)).all()


def drop_mail_quoting(session: Session, thread_ids: Collection[int], *, unsent_too: bool = False) -> None:
    """Deleted words must not live on in a kept digest or a sent subject. Mail that is on its way is left to go."""
    for some in chunks(thread_ids):
        quoting = delete(Mail).where(Mail.id.in_(select(QuotedThread.mail_id).where(QuotedThread.thread_id.in_(some))))
        session.execute(quoting if unsent_too else quoting.where(Mail.kept | Mail.sent_at.is_not(None)))


def purge_mail(session: Session, before: datetime) -> None:
    session.execute(delete(Mail).where(Mail.created_at < before))
