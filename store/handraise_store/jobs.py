"""The one table that holds all work. A job that is lost becomes due again when its offer or lease runs out."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import (
    ColumnElement,
    ForeignKey,
    UniqueConstraint,
    and_,
    case,
    delete,
    func,
    literal,
    or_,
    select,
    update,
)
from sqlalchemy.orm import Mapped, Session, mapped_column

from handraise_store.base import Base, Id, UtcTime, upsert
from handraise_store.connections import Connection
from handraise_store.courses import Course

FAILING_PER_LANE = 2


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
    interrupted: Mapped[bool] = mapped_column(default=False)
    """The run before the latest one never ended."""
    progress: Mapped[dict[str, Any] | None]
    result: Mapped[str | None]
    error: Mapped[str | None]
    finished_at: Mapped[datetime | None]

    __table_args__ = (UniqueConstraint("kind", "subject"),)

    def is_pending(self, now: datetime) -> bool:
        """Running, or waiting for a worker."""
        return self.due_at is not None and self.due_at <= now


class FailureCount(Base):
    """Apart from the jobs, so that it never falls when they are deleted."""

    __tablename__ = "job_failures"

    kind: Mapped[str] = mapped_column(primary_key=True)
    count: Mapped[int]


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


def next_in_line(session: Session, now: datetime, kinds: Collection[str], per_lane: int) -> Sequence[int]:
    """The due jobs that may be offered now.

    A lane is one kind of job on one forum host. Only its first few jobs are out at a time, and fewer of those that
    failed last time, so a stalled forum or mail server holds a few threads and never all of them.
    """
    is_failing, is_waiting = Job.error.is_not(None), _can_offer(now)
    place = func.row_number().over(
        partition_by=(Job.kind, Connection.host, is_failing), order_by=(is_waiting, Job.due_at, Job.id)
    )
    room = case((is_failing, min(per_lane, FAILING_PER_LANE)), else_=per_lane)
    due = (
        select(Job.id, and_(is_waiting, place <= room).label("is_next"))
        .outerjoin(Connection, Connection.course_id == Job.course_id)
        .where(Job.due_at <= now, Job.kind.in_(kinds))
        .subquery()
    )
    return session.scalars(select(due.c.id).where(due.c.is_next).limit(_OFFERS_AT_ONCE)).all()


def offer(session: Session, job_ids: Collection[int], now: datetime, lasting: timedelta) -> list[tuple[int, str]]:
    """The ids and kinds of those that were still free, longest due first. Two schedulers cannot both get one."""
    # Rows that another transaction holds are left for the next tick, so a tick never waits or deadlocks.
    free = select(Job.id).where(Job.id.in_(job_ids), _can_offer(now)).with_for_update(skip_locked=True).correlate(None)
    claim = update(Job).where(Job.id.in_(free), _can_offer(now)).values(offered_until=now + lasting)
    rows = session.execute(claim.returning(Job.due_at, Job.id, Job.kind), execution_options=_PLAIN)
    return [(id, kind) for _, id, kind in sorted(rows)]


def can_begin(session: Session, job_id: int, now: datetime) -> bool:
    return session.scalar(select(Job.id).where(Job.id == job_id, _can_start(now))) is not None


def begin(session: Session, job_id: int, owner: str, now: datetime, until: datetime) -> Job | None:
    """None when the job is not due or someone else has it, so a message that arrives twice does no harm."""
    return session.scalar(
        update(Job)
        .where(Job.id == job_id, _can_start(now))
        .values(
            lease_owner=owner,
            lease_until=until,
            attempts=Job.attempts + 1,
            interrupted=Job.lease_owner.is_not(None),
            requested_for=case((Job.requested_for > now, Job.requested_for)),
            progress=None,
        )
        .returning(Job),
        execution_options=_PLAIN,
    )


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
            progress=None,
            result=result,
            error=error,
            finished_at=now,
        ),
        execution_options=_PLAIN,
    )


def count_failure(session: Session, kind: str) -> None:
    insert = upsert(session, FailureCount).values(kind=kind, count=1)
    session.execute(insert.on_conflict_do_update(index_elements=["kind"], set_={"count": FailureCount.count + 1}))


def purge_finished(session: Session, before: datetime) -> None:
    session.execute(delete(Job).where(Job.due_at.is_(None), Job.finished_at < before))


_KEY = ["kind", "subject"]
_OFFERS_AT_ONCE = 5000
_PLAIN = {"synchronize_session": False}


def _insert(session: Session, kind: str, subject: int, due_at: datetime | None, course_id: int | None) -> Any:
    return upsert(session, Job).values(kind=kind, subject=subject, due_at=due_at, course_id=course_id)


def _earlier(column: Any, time: datetime) -> ColumnElement[datetime]:
    return case((column < time, column), else_=literal(time, UtcTime))


def _can_start(now: datetime) -> ColumnElement[bool]:
    return and_(Job.due_at <= now, or_(Job.lease_until.is_(None), Job.lease_until < now))


def _can_offer(now: datetime) -> ColumnElement[bool]:
    return and_(_can_start(now), or_(Job.offered_until.is_(None), Job.offered_until < now))
