"""Courses, their settings and their deadlines."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

from sqlalchemy import ForeignKey, delete, or_, select, update
from sqlalchemy.orm import Mapped, Session, mapped_column

from handraise_models.errors import HandraiseError
from handraise_models.flags import DEFAULT_DAILY_NUMBER
from handraise_store.base import Base, CourseId, Id, upsert

_SLUG = re.compile(r"\w[\w.:+ -]{0,99}")


class Course(Base):
    __tablename__ = "courses"

    id: Mapped[Id]
    slug: Mapped[str] = mapped_column(unique=True)
    title: Mapped[str]
    created_at: Mapped[datetime]
    known_until: Mapped[datetime | None]
    """The last sync, or the newest post of the newest file. Labels look back from here."""
    earlier_run_id: Mapped[int | None] = mapped_column(ForeignKey("courses.id", ondelete="SET NULL"))
    invented: Mapped[bool] = mapped_column(default=False)

    daily_number: Mapped[int] = mapped_column(default=DEFAULT_DAILY_NUMBER)
    target_hours: Mapped[int] = mapped_column(default=24)
    ignored_forums: Mapped[list[str]] = mapped_column(default=list)
    watch_words: Mapped[list[str]] = mapped_column(default=list)
    retention_days: Mapped[int | None]
    timezone: Mapped[str] = mapped_column(default="UTC")

    staff_groups: Mapped[list[str]] = mapped_column(default=list)
    staff_titles: Mapped[list[str]] = mapped_column(default=list)
    staff_confirmed: Mapped[bool] = mapped_column(default=False)
    forums: Mapped[list[str]] = mapped_column(default=list)
    """Every forum name seen, kept here so that a filter menu costs no scan. So is `cohorts`."""
    cohorts: Mapped[list[str]] = mapped_column(default=list)

    lease_owner: Mapped[str | None]
    lease_until: Mapped[datetime | None]

    @property
    def target(self) -> timedelta:
        return timedelta(hours=self.target_hours)


class Deadline(Base):
    __tablename__ = "deadlines"

    id: Mapped[Id]
    course_id: Mapped[CourseId] = mapped_column(index=True)
    title: Mapped[str]
    due_at: Mapped[datetime]
    from_platform: Mapped[bool]


def check_slug(slug: str) -> None:
    if not _SLUG.fullmatch(slug):
        raise HandraiseError(
            f"{slug[:100]!r} cannot name a course. Use up to 100 letters, digits, dots and dashes, such as stats-101."
        )


def find_course(session: Session, slug: str) -> Course | None:
    return session.scalar(select(Course).where(Course.slug == slug)) if _SLUG.fullmatch(slug) else None


def find_or_add_course(session: Session, slug: str, now: datetime) -> Course:
    check_slug(slug)
    session.execute(upsert(session, Course).values(slug=slug, title=slug, created_at=now).on_conflict_do_nothing())
    return named_course(session, slug)


def named_course(session: Session, slug: str) -> Course:
    if course := find_course(session, slug):
        return course
    known = ", ".join(session.scalars(select(Course.slug).order_by(Course.slug).limit(20)))
    hint = f"The courses are: {known}." if known else "Add one with `handraise import` or `handraise connect`."
    raise HandraiseError(f"There is no course called {slug[:100]!r}. {hint}")


def get_course(session: Session, course_id: int, *, lock: bool = False) -> Course:
    course = session.get(Course, course_id, with_for_update={"key_share": True} if lock else None)
    if course is None:
        raise HandraiseError("This course was deleted.")
    return course


def all_courses(session: Session) -> Sequence[Course]:
    return session.scalars(select(Course).order_by(Course.title, Course.id)).all()


def advance_known_until(course: Course, time: datetime) -> None:
    course.known_until = max(time, course.known_until or time)


def hold_lease(session: Session, course_id: int, owner: str, now: datetime, until: datetime) -> bool:
    """Take or renew the right to write this course's posts."""
    free = or_(Course.lease_until.is_(None), Course.lease_until < now, Course.lease_owner == owner)
    claim = update(Course).where(Course.id == course_id, free).values(lease_owner=owner, lease_until=until)
    return session.scalar(claim.returning(Course.id)) is not None


def release_lease(session: Session, course_id: int, owner: str) -> None:
    held = update(Course).where(Course.id == course_id, Course.lease_owner == owner)
    session.execute(held.values(lease_owner=None, lease_until=None))


def deadlines(session: Session, course_id: int) -> Sequence[Deadline]:
    return session.scalars(select(Deadline).where(Deadline.course_id == course_id).order_by(Deadline.due_at)).all()


def remove_deadline(session: Session, course_id: int, deadline_id: int) -> None:
    session.execute(delete(Deadline).where(Deadline.id == deadline_id, Deadline.course_id == course_id))


def set_platform_deadlines(session: Session, course_id: int, due: Iterable[tuple[str, datetime]]) -> bool:
    """Replace the platform's deadlines, leaving staff's own. Returns whether any changed."""
    stored = {(row.title, row.due_at): row for row in deadlines(session, course_id) if row.from_platform}
    wanted = set(due)
    for key in stored.keys() - wanted:
        session.delete(stored[key])
    for title, due_at in wanted - stored.keys():
        session.add(Deadline(course_id=course_id, title=title, due_at=due_at, from_platform=True))
    return wanted != stored.keys()
