"""The one table that holds all work. A job that is lost becomes due again when its offer or lease runs out."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, ForeignKey, UniqueConstraint, and_, case, delete, literal, or_, select, update
from sqlalchemy.orm import Mapped, Session, mapped_column

from handraise_store.base import Base, Id, UtcTime, upsert
from handraise_store.courses import Course


class Job(Base):
    __tablename__ = "jobs"

    id: Mapped[Id]
    kind: Mapped[str]
    subject: Mapped[int]
    """The id of the course, person, upload or mail that it is about."""
    course_id: Mapped[int | None] = mapped_column(ForeignKey(Course.id, ondelete="CASCADE"), index=True)
    due_at: Mapped[datetime | None] = mapped_column(index=True)
    """None when there is nothing more to do."""
    requested_for: Mapped[datetime | None]
    """Set by a request that came during a run, which that run's end must not wipe out."""
    offered_until: Mapped[datetime | None]
    lease_owner: Mapped[str | None]
    lease_until: Mapped[datetime | None]
    attempts: Mapped[int] = mapped_column(default=0)
    """Runs begun since the last success. Counting at the start catches a job that kills its worker."""
    failures: Mapped[int] = mapped_column(default=0)
    progress: Mapped[dict[str, Any] | None]
    result: Mapped[str | None]
    error: Mapped[str | None]
    finished_at: Mapped[datetime | None]

    __table_args__ = (UniqueConstraint("kind", "subject"),)

    def is_pending(self, now: datetime) -> bool:
        """Running, or waiting for a worker."""
        return self.due_at is not None and self.due_at <= now


def request(session: Session, kind: str, subject: int, due_at: datetime, course_id: int | None = None) -> None:
    """Have the job run no later than `due_at`, and once more if it is running now."""
    sooner = {column.key: _earlier(column, due_at) for column in (Job.due_at, Job.requested_for)}
    session.execute(
        _insert(session, kind, subject, due_at, course_id).on_conflict_do_update(index_elements=_KEY, set_=sooner)
    )


def reschedule(session: Session, kind: str, subject: int, due_at: datetime | None) -> None:
    exactly = {"due_at": due_at, "requested_for": due_at}
    session.execute(
        _insert(session, kind, subject, due_at, None).on_conflict_do_update(index_elements=_KEY, set_=exactly)
    )


def ensure(session: Session, kind: str, subject: int, due_at: datetime, course_id: int | None = None) -> None:
    """Start a recurring job, unless it already has a due time."""
    insert = _insert(session, kind, subject, due_at, course_id)
    session.execute(
        insert.on_conflict_do_update(index_elements=_KEY, set_={"due_at": due_at}, where=Job.due_at.is_(None))
    )


def find_job(session: Session, kind: str, subject: int) -> Job | None:
    return session.scalar(select(Job).filter_by(kind=kind, subject=subject))


def jobs_of_kind(session: Session, kind: str, course_id: int | None = None) -> Sequence[Job]:
    query = select(Job).filter_by(kind=kind).order_by(Job.id)
    return session.scalars(query.filter_by(course_id=course_id) if course_id else query).all()


def anything_to_offer(session: Session, now: datetime) -> bool:
    return session.scalar(select(Job.id).where(_can_offer(now)).limit(1)) is not None


def offer_due_jobs(session: Session, now: datetime, lasting: timedelta) -> list[tuple[int, str]]:
    """The ids and kinds of due jobs, longest due first. Two schedulers cannot both get one."""
    # Rows that another transaction holds are left for the next tick, so a tick never waits or deadlocks.
    free = select(Job.id).where(_can_offer(now)).with_for_update(skip_locked=True).correlate(None)
    offer = update(Job).where(Job.id.in_(free), _can_offer(now)).values(offered_until=now + lasting)
    rows = session.execute(offer.returning(Job.due_at, Job.id, Job.kind), execution_options=_PLAIN)
    return [(id, kind) for _, id, kind in sorted(rows.tuples())]


def begin(session: Session, job_id: int, owner: str, now: datetime, until: datetime) -> Job | None:
    """None when the job is not due or someone else has it, so a message that arrives twice does no harm."""
    start = update(Job).where(Job.id == job_id, _can_start(now))
    lease = {"lease_owner": owner, "lease_until": until, "attempts": Job.attempts + 1}
    return session.scalar(start.values(**lease, requested_for=None, progress=None).returning(Job))


def renew(session: Session, job_id: int, owner: str, until: datetime, progress: dict[str, Any] | None) -> bool:
    held = update(Job).where(Job.id == job_id, Job.lease_owner == owner)
    return session.scalar(held.values(lease_until=until, progress=progress).returning(Job.id)) is not None


def finish(
    session: Session,
    job_id: int,
    owner: str,
    now: datetime,
    next_at: datetime | None,
    *,
    result: str | None = None,
    error: str | None = None,
    retrying: bool = False,
) -> None:
    session.execute(
        update(Job)
        .where(Job.id == job_id, Job.lease_owner == owner)
        .values(
            due_at=_earlier(Job.requested_for, next_at) if next_at else Job.requested_for,
            requested_for=None,
            offered_until=None,
            lease_owner=None,
            lease_until=None,
            attempts=Job.attempts if retrying else 0,
            failures=Job.failures + (error is not None),
            progress=None,
            result=result,
            error=error,
            finished_at=now,
        ),
        execution_options=_PLAIN,
    )


def purge_finished(session: Session, before: datetime) -> None:
    session.execute(delete(Job).where(Job.due_at.is_(None), Job.finished_at < before))


_KEY = ["kind", "subject"]
_PLAIN = {"synchronize_session": False}


def _insert(session: Session, kind: str, subject: int, due_at: datetime | None, course_id: int | None) -> Any:
    return upsert(session, Job).values(kind=kind, subject=subject, due_at=due_at, course_id=course_id)


def _earlier(column: Any, time: datetime) -> ColumnElement[datetime]:
    return case((column < time, column), else_=literal(time, UtcTime))


def _can_start(now: datetime) -> ColumnElement[bool]:
    return and_(Job.due_at <= now, or_(Job.lease_until.is_(None), Job.lease_until < now))


def _can_offer(now: datetime) -> ColumnElement[bool]:
    return and_(_can_start(now), or_(Job.offered_until.is_(None), Job.offered_until < now))
