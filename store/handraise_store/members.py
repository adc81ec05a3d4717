"""Who teaches which course, and what each of them may see."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import and_, column, exists, select, table
from sqlalchemy.orm import Mapped, Session, aliased, lazyload, mapped_column, relationship

from handraise_store.accounts import User
from handraise_store.base import Base, CourseId, UserId
from handraise_store.courses import Course

ROLES = {"lead": "Lead instructor", "instructor": "Instructor", "ta": "TA"}
DELETION_JOB = "delete"
"""Nobody has a seat in a course that has a job of this kind."""
_jobs = table("jobs", column("kind"), column("subject"))  # Its module imports this one.


class Membership(Base):
    __tablename__ = "memberships"

    course_id: Mapped[CourseId] = mapped_column(primary_key=True)
    user_id: Mapped[UserId] = mapped_column(primary_key=True, index=True)
    role: Mapped[str]
    cohorts: Mapped[list[str]] = mapped_column(default=list)
    """The cohorts that a TA is limited to; empty for all. Threads that belong to no cohort are open to everyone."""
    forum_author: Mapped[str | None]
    """Who they are on the forum, for finding posts that mention them."""

    user: Mapped[User] = relationship(lazy="joined", innerjoin=True)


@dataclass(frozen=True)
class Seat:
    """One reader's access to one course. The command line has a seat with no user."""

    course: Course
    user: User | None = None
    membership: Membership | None = None

    @property
    def manages(self) -> bool:
        return self.user is None or self.user.is_admin or (self.membership is not None and self.membership.role != "ta")

    @property
    def cohorts(self) -> list[str]:
        return [] if self.manages or self.membership is None else self.membership.cohorts

    def sees(self, cohort: str | None) -> bool:
        return not self.cohorts or cohort is None or cohort in self.cohorts


def seats(session: Session, user: User, *, course_id: int | None = None, as_admin: bool = False) -> list[Seat]:
    """The courses that someone teaches. An admin also has those that nobody looks after or, with `as_admin`, all."""
    theirs = and_(Membership.course_id == Course.id, Membership.user_id == user.id)
    query = select(Course, Membership).join(Membership, theirs, isouter=user.is_admin)
    query = query.where(~exists().where(_jobs.c.kind == DELETION_JOB, _jobs.c.subject == Course.id))
    if user.is_admin and not as_admin:
        anyone = aliased(Membership)
        is_here = (anyone.user_id == User.id, User.enabled, User.joined_at.is_not(None))
        query = query.where(Membership.user_id.is_not(None) | ~exists().where(anyone.course_id == Course.id, *is_here))
    if course_id is not None:
        query = query.where(Course.id == course_id)
    rows = session.execute(query.options(lazyload(Membership.user)).order_by(Course.title, Course.id))
    return [Seat(course, user, membership) for course, membership in rows]


def find_seat(session: Session, user: User, course_id: int) -> Seat | None:
    return next(iter(seats(session, user, course_id=course_id, as_admin=True)), None)


def team(session: Session, *course_ids: int) -> Sequence[Membership]:
    members = session.scalars(select(Membership).where(Membership.course_id.in_(course_ids)))
    return sorted(members, key=lambda member: (member.user.name.casefold(), member.user_id))


def join(session: Session, course_id: int, user_id: int, role: str) -> Membership:
    membership = session.get(Membership, (course_id, user_id)) or Membership(course_id=course_id, user_id=user_id)
    membership.role = role
    session.add(membership)
    session.flush()
    return membership
