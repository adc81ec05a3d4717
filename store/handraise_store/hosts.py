"""Each forum host's rate limit, shared by every course and process that uses the host."""

from datetime import datetime, timedelta

from sqlalchemy import select
from sqlalchemy.orm import Mapped, Session, mapped_column

from handraise_store.base import Base, upsert

BURST = 10
"""How many requests may go at once after a quiet spell."""


class Host(Base):
    __tablename__ = "hosts"

    name: Mapped[str] = mapped_column(primary_key=True)
    booked_until: Mapped[datetime]
    """When the requests made so far would end, were they evenly spaced."""
    blocked_until: Mapped[datetime]


def blocked_until(session: Session, name: str) -> datetime | None:
    return session.scalar(select(Host.blocked_until).where(Host.name == name))


def book_request(session: Session, name: str, now: datetime, spacing: timedelta, patience: timedelta) -> timedelta:
    """How long to wait before the next request. The turn is booked only if that is within `patience`."""
    host = _locked(session, name, now)
    start = max(now, host.blocked_until, host.booked_until - spacing * (BURST - 1))
    if start - now <= patience:
        host.booked_until = max(host.booked_until, start) + spacing
    return start - now


def block(session: Session, name: str, now: datetime, until: datetime) -> None:
    host = _locked(session, name, now)
    host.blocked_until = max(host.blocked_until, until)


def _locked(session: Session, name: str, now: datetime) -> Host:
    session.execute(
        upsert(session, Host).values(name=name, booked_until=now, blocked_until=now).on_conflict_do_nothing()
    )
    return session.get_one(Host, name, with_for_update=True)
