"""What a live forum's list has shown, and which of those threads still need reading."""

from collections.abc import Collection, Sequence
from datetime import datetime
from enum import IntEnum
from typing import Any

from sqlalchemy import ColumnElement, Index, UniqueConstraint, delete, func, select, text, update
from sqlalchemy.orm import Mapped, Session, mapped_column

from handraise_store.base import Base, CourseId, Id, chunks, upsert
from handraise_store.threads import Place, StoredThread

_WANTED = text("wanted IS NOT NULL")


class Wanted(IntEnum):
    """Why a thread is to be read, the most pressing first."""

    CHANGED = 1
    FOUND_BY_SWEEP = 2
    UNLISTED = 3
    RECHECK = 4


class Listing(Base):
    __tablename__ = "listings"

    id: Mapped[Id]
    course_id: Mapped[CourseId]
    external_id: Mapped[str]
    fingerprint: Mapped[str]
    hint: Mapped[dict[str, Any]]
    sweep: Mapped[int]
    """The sweep during which it was last listed."""
    listed: Mapped[bool] = mapped_column(default=True)
    wanted: Mapped[int | None]
    read_at: Mapped[datetime | None]
    failures: Mapped[int] = mapped_column(default=0)
    retry_at: Mapped[datetime | None]
    """A thread that keeps failing is left alone until then, unless the list shows a change or a sweep picks it."""
    vanished: Mapped[bool] = mapped_column(default=False)
    """The list no longer shows it, and the forum says that it does not exist."""

    __table_args__ = (
        UniqueConstraint("course_id", "external_id"),
        Index("ix_listings_wanted", "course_id", "wanted", "id", sqlite_where=_WANTED, postgresql_where=_WANTED),
        Index(None, "course_id", "vanished"),
    )


_IDLE = (Listing.wanted.is_(None) | Listing.retry_at.is_not(None)) & ~Listing.vanished


def fingerprints(session: Session, course_id: int, external_ids: Collection[str]) -> dict[str, str]:
    """What is known of these threads. One that had left the list counts as unknown, so that it is read again."""
    query = select(Listing.external_id, Listing.fingerprint).where(Listing.course_id == course_id, Listing.listed)
    return {
        id: fingerprint
        for some in chunks(external_ids)
        for id, fingerprint in session.execute(query.where(Listing.external_id.in_(some)))
    }


def record_changed(
    session: Session, course_id: int, sweep: int, why: Wanted, rows: Sequence[tuple[str, str, dict[str, Any]]]
) -> None:
    """Save the id, fingerprint and hint of rows that are new or differ, and queue their threads for reading."""
    fresh = {"sweep": sweep, "listed": True, "wanted": why.value, "failures": 0, "retry_at": None, "vanished": False}
    values = {
        id: {"course_id": course_id, "external_id": id, "fingerprint": fingerprint, "hint": hint, **fresh}
        for id, fingerprint, hint in rows
    }
    if values:
        insert = upsert(session, Listing)
        changes = {name: insert.excluded[name] for name in ("fingerprint", "hint", *fresh)}
        statement = insert.on_conflict_do_update(index_elements=["course_id", "external_id"], set_=changes)
        session.execute(statement, list(values.values()))


def record_seen(session: Session, course_id: int, sweep: int, external_ids: Collection[str]) -> None:
    for some in chunks(external_ids):
        _change(session, course_id, Listing.external_id.in_(some), sweep=sweep)


def listed_ids(session: Session, course_id: int) -> set[str]:
    return set(session.scalars(select(Listing.external_id).where(Listing.course_id == course_id, Listing.listed)))


def unseen_ids(session: Session, course_id: int, sweep: int) -> set[str]:
    unseen = select(Listing.external_id).where(Listing.course_id == course_id, Listing.listed, Listing.sweep < sweep)
    return set(session.scalars(unseen))


def unlist(session: Session, course_id: int, external_ids: Collection[str]) -> None:
    """Absence alone deletes nothing: each thread is first asked for by its id."""
    for some in chunks(external_ids):
        which = Listing.external_id.in_(some)
        _change(session, course_id, which, listed=False, wanted=Wanted.UNLISTED.value, retry_at=None)


def want_rechecks(session: Session, course_id: int, limit: int | None) -> None:
    """Queue the neediest threads and those unread for longest: edits and deletions need not show in the list."""
    neediest = select(StoredThread.external_id).filter_by(course_id=course_id, place=Place.CURRENT)
    stalest = select(Listing.external_id).where(Listing.course_id == course_id, _IDLE).order_by(Listing.read_at)
    for query in (neediest.order_by(StoredThread.score.desc()), stalest):
        recheck(session, course_id, session.scalars(query.limit(limit)).all())


def recheck(session: Session, course_id: int, external_ids: Collection[str]) -> None:
    for some in chunks(external_ids):
        _change(session, course_id, _IDLE & Listing.external_id.in_(some), wanted=Wanted.RECHECK.value, retry_at=None)


def next_to_read(
    session: Session, course_id: int, now: datetime, limit: int, passed_over: Collection[int]
) -> Sequence[Listing]:
    query = select(Listing).where(Listing.course_id == course_id, _WANTED, Listing.id.not_in(passed_over))
    rested = query.where(Listing.retry_at.is_(None) | (Listing.retry_at <= now))
    return session.scalars(rested.order_by(Listing.wanted, Listing.id).limit(limit)).all()


def lock_unchanged(session: Session, seen: Sequence[Listing]) -> dict[int, Listing]:
    """The stored copies, by id, of those that no other sync has read or listed anew since they were seen."""
    before = {listing.id: (listing.fingerprint, listing.read_at) for listing in seen}
    stored = session.scalars(select(Listing).where(Listing.id.in_(before)).order_by(Listing.id).with_for_update())
    return {listing.id: listing for listing in stored if before[listing.id] == (listing.fingerprint, listing.read_at)}


def count_listings(session: Session, course_id: int, *only: ColumnElement[bool]) -> int:
    return session.scalar(select(func.count()).select_from(Listing).where(Listing.course_id == course_id, *only)) or 0


def count_unread(session: Session, course_id: int) -> int:
    return count_listings(session, course_id, Listing.wanted <= Wanted.FOUND_BY_SWEEP.value, Listing.retry_at.is_(None))


def vanished_ids(session: Session, course_id: int) -> Sequence[str]:
    return session.scalars(select(Listing.external_id).filter_by(course_id=course_id, vanished=True)).all()


def forget(session: Session, course_id: int, external_ids: Collection[str]) -> None:
    for some in chunks(external_ids):
        session.execute(delete(Listing).where(Listing.course_id == course_id, Listing.external_id.in_(some)))


def _change(session: Session, course_id: int, which: ColumnElement[bool], **values: Any) -> None:
    statement = update(Listing).where(Listing.course_id == course_id, which).values(**values)
    session.execute(statement, execution_options={"synchronize_session": False})
