"""The append-only log of what admins and instructors changed."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import select
from sqlalchemy.orm import Mapped, Session

from handraise_store.base import Base, Id

COMMAND_LINE = "command line"


class AuditEntry(Base):
    """Names are copied in as text, so that an entry outlives its course."""

    __tablename__ = "audit_log"

    id: Mapped[Id]
    at: Mapped[datetime]
    actor: Mapped[str]
    action: Mapped[str]
    course: Mapped[str | None]


def record(session: Session, now: datetime, actor: str, action: str, course: str | None = None) -> None:
    session.add(AuditEntry(at=now, actor=actor, action=action, course=course))


def entries(session: Session, before_id: int | None, limit: int) -> Sequence[AuditEntry]:
    query = select(AuditEntry).order_by(AuditEntry.id.desc()).limit(limit)
    return session.scalars(query.where(AuditEntry.id < before_id) if before_id else query).all()
