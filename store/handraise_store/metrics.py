"""The figures that a monitoring system watches. None of them reads a post."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import func, or_, select
from sqlalchemy.orm import Session

from handraise_store.connections import Connection
from handraise_store.courses import Course
from handraise_store.jobs import FailureCount, Job
from handraise_store.outbox import Mail
from handraise_store.threads import Place, StoredThread


@dataclass(frozen=True)
class Metrics:
    """The first four are by course, and the next four by kind of job."""

    poll_age_seconds: dict[str, float]
    poll_failures: dict[str, int]
    threads_waiting: dict[str, int]
    threads_flagged: dict[str, int]
    jobs_waiting: dict[str, int]
    jobs_running: dict[str, int]
    job_delay_seconds: dict[str, float]
    job_failures: dict[str, int]
    mail_unsent: int
    mail_refused: int


def measure(session: Session, now: datetime) -> Metrics:
    polled = session.execute(select(Course.slug, Connection).join(Connection)).all()
    # Asked course by course, these counts come from the queue's own indexes.
    current = select(func.count()).where(StoredThread.course_id == Course.id, StoredThread.place == Place.CURRENT)
    flagged = current.where(StoredThread.flagged_since.is_not(None))
    queues = session.execute(select(Course.slug, current.scalar_subquery(), flagged.scalar_subquery())).all()
    by_kind = select(Job.kind, func.count(), func.min(Job.due_at)).where(Job.due_at <= now).group_by(Job.kind)
    waiting = session.execute(by_kind.where(or_(Job.lease_until.is_(None), Job.lease_until < now))).all()
    running = session.execute(by_kind.where(Job.lease_until >= now)).all()
    unsent = select(func.count(Mail.id)).where(Mail.sent_at.is_(None))
    return Metrics(
        poll_age_seconds={slug: connection.unpolled_for(now).total_seconds() for slug, connection in polled},
        poll_failures={slug: connection.failures for slug, connection in polled},
        threads_waiting={slug: count for slug, count, _ in queues},
        threads_flagged={slug: count for slug, _, count in queues},
        jobs_waiting={kind: count for kind, count, _ in waiting},
        jobs_running={kind: count for kind, count, _ in running},
        job_delay_seconds={kind: (now - since).total_seconds() for kind, _, since in waiting if since},
        job_failures=dict(session.execute(select(FailureCount.kind, FailureCount.count)).all()),
        mail_unsent=session.scalar(unsent.where(~Mail.kept)) or 0,
        mail_refused=session.scalar(unsent.where(Mail.kept, Mail.error.is_not(None))) or 0,
    )
