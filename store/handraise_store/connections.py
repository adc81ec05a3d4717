"""A course's live forum: how to reach it, and how reading it is going."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any
from urllib.parse import urlsplit

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Mapped, Session, mapped_column, validates

from handraise_store.base import Base, CourseId
from handraise_store.listings import Listing

DEFAULT_INTERVAL_SECONDS = 60
_LATE_AFTER_POLLS = 3
_LATE_AT_THE_SOONEST = timedelta(minutes=5)


@dataclass(frozen=True)
class Trouble:
    """Why a course's queue may be out of date."""

    kind: str
    """`paused`, `failing` or `late`."""
    message: str


class Connection(Base):
    __tablename__ = "connections"

    course_id: Mapped[CourseId] = mapped_column(primary_key=True)
    platform: Mapped[str]
    url: Mapped[str]
    host: Mapped[str]
    options: Mapped[dict[str, Any]]
    sealed_secrets: Mapped[str]
    interval_seconds: Mapped[int]
    created_at: Mapped[datetime]

    polled_at: Mapped[datetime | None]
    """The last poll that succeeded."""
    error: Mapped[str | None]
    failures: Mapped[int] = mapped_column(default=0)
    admins_told: Mapped[bool] = mapped_column(default=False)
    blind_spots: Mapped[list[str]] = mapped_column(default=list)
    first_read_done: Mapped[bool] = mapped_column(default=False)

    sweep: Mapped[int] = mapped_column(default=0)
    """Counts the readings of the whole list."""
    sweep_cursor: Mapped[str | None]
    """The next page of the sweep under way: empty for the first, and None between sweeps."""
    sweep_complete: Mapped[bool] = mapped_column(default=True)
    sweep_due_at: Mapped[datetime]
    vanished: Mapped[int] = mapped_column(default=0)
    """While above zero, the sync is paused because this many threads went at once."""
    deletions_accepted: Mapped[bool] = mapped_column(default=False)

    @validates("url")
    def _keep_host_in_step(self, key: str, url: str) -> str:
        self.host = urlsplit(url).netloc.lower()
        return url

    @property
    def finished_sweep(self) -> int:
        return self.sweep if self.sweep_cursor is None else self.sweep - 1

    def unpolled_for(self, now: datetime) -> timedelta:
        return now - (self.polled_at or self.created_at)

    @property
    def interval(self) -> timedelta:
        return timedelta(seconds=self.interval_seconds)

    def trouble(self, now: datetime) -> Trouble | None:
        if self.error:
            return Trouble("paused" if self.vanished else "failing", self.error)
        if self.unpolled_for(now) > max(_LATE_AFTER_POLLS * self.interval, _LATE_AT_THE_SOONEST):
            return Trouble(
                "late",
                "Polling is late: the forum is limiting our requests, or no handraise server or worker is running.",
            )
        return None


def save_fields(session: Session, connection: Connection, **values: Any) -> None:
    """Change these fields alone, here and in the store, leaving what someone else saved meanwhile."""
    session.execute(update(Connection).filter_by(course_id=connection.course_id).values(**values))
    for name, value in values.items():
        setattr(connection, name, value)


def accept_deletions(session: Session, course_id: int) -> None:
    """Let the next sync remove the threads that vanished, however many they are."""
    session.execute(update(Connection).filter_by(course_id=course_id).values(deletions_accepted=True))


def remove_connection(session: Session, course_id: int) -> None:
    """The course keeps its threads. A sync that is running ends at its next step."""
    for table in (Connection, Listing):
        session.execute(delete(table).filter_by(course_id=course_id))


def is_still_connected(session: Session, connection: Connection) -> bool:
    made_at = select(Connection.created_at).filter_by(course_id=connection.course_id)
    return session.scalar(made_at) == connection.created_at


def connections_of(session: Session, course_ids: Collection[int]) -> dict[int, Connection]:
    found = session.scalars(select(Connection).where(Connection.course_id.in_(course_ids)))
    return {connection.course_id: connection for connection in found}
