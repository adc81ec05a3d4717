"""Counts attempts to sign in, so that every web process enforces the same limit."""

import hashlib
from datetime import datetime, timedelta

from sqlalchemy import case, delete, literal
from sqlalchemy.orm import Mapped, Session, mapped_column

from handraise_store.base import Base, UtcTime, upsert

WINDOW = timedelta(minutes=15)


class Attempts(Base):
    __tablename__ = "attempts"

    key: Mapped[str] = mapped_column(primary_key=True)
    count: Mapped[int]
    since: Mapped[datetime]


def count_attempt(session: Session, key: str, now: datetime) -> int:
    """Record one more attempt, and return how many this window has seen."""
    lapsed = Attempts.since < now - WINDOW
    statement = upsert(session, Attempts).values(key=_digest(key), count=1, since=now)
    changes = {
        "count": case((lapsed, 1), else_=Attempts.count + 1),
        "since": case((lapsed, literal(now, UtcTime)), else_=Attempts.since),
    }
    count: int = session.scalar(
        statement.on_conflict_do_update(index_elements=["key"], set_=changes).returning(Attempts.count)
    )
    return count


def forgive(session: Session, key: str) -> None:
    session.execute(delete(Attempts).where(Attempts.key == _digest(key)))


def purge_lapsed(session: Session, now: datetime) -> None:
    session.execute(delete(Attempts).where(Attempts.since < now - WINDOW))


def _digest(key: str) -> str:
    # People type passwords into the email box.
    return hashlib.sha256(key.encode()).hexdigest()
