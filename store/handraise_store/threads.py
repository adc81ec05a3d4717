"""Stored threads and posts, and reading them back in the shape that the models take."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import IntEnum, StrEnum
from typing import Any

import msgspec
from sqlalchemy import (
    ColumnElement,
    ForeignKey,
    Index,
    UniqueConstraint,
    and_,
    case,
    column,
    exists,
    false,
    func,
    or_,
    select,
    table,
    text,
    update,
)
from sqlalchemy.orm import Mapped, Session, mapped_column

from handraise_models.threads import Post, Thread, in_order
from handraise_store.accounts import User
from handraise_store.base import Base, CourseId, Id, ThreadId, batches, chunks
from handraise_store.courses import Course, deadlines
from handraise_store.members import Seat

_post_decoder = msgspec.json.Decoder(Post)
_thread_decoder = msgspec.json.Decoder(Thread)
_POSTS_AT_ONCE = 4000
_FILTERS = ("forum", "cohort")
"""An index that ends with these can be filtered without reading the table."""
_actions = table("actions", column("thread_id"))  # Its module imports this one.


class Stale(IntEnum):
    """Why a thread must be scored again. A poll deals with changes at once and leaves the rest to the score job."""

    MODEL = 1
    CHANGED = 2


class Place(StrEnum):
    """Where a thread with someone waiting is listed."""

    CURRENT = "current"
    BACKLOG = "backlog"
    SNOOZED = "snoozed"
    MUTED = "muted"


def _partial(name: str, *columns: Any, where: str) -> Index:
    return Index(f"ix_threads_{name}", *columns, sqlite_where=text(where), postgresql_where=text(where))


class StoredThread(Base):
    __tablename__ = "threads"

    id: Mapped[Id]
    course_id: Mapped[CourseId]
    external_id: Mapped[str]
    title: Mapped[str]
    forum: Mapped[str | None]
    cohort: Mapped[str | None]
    url: Mapped[str | None]
    as_of: Mapped[datetime]
    """How recent its source was. An older file overwrites nothing."""
    last_post_at: Mapped[datetime]
    missing: Mapped[bool] = mapped_column(default=False)
    version: Mapped[int] = mapped_column(default=1)
    stale: Mapped[int | None]

    # For reports.
    opened_at: Mapped[datetime | None]
    """None for a thread that the forum no longer shows."""
    post_count: Mapped[int] = mapped_column(default=0)
    asked_at: Mapped[datetime | None]
    """Set when a student opened the thread."""
    answer_seconds: Mapped[float | None]

    # Its row in the queue, which `rows` works out.
    place: Mapped[str | None]
    row_version: Mapped[int] = mapped_column(default=0)
    score: Mapped[float] = mapped_column(default=0.0)
    waiting: Mapped[int] = mapped_column(default=0)
    waiting_since: Mapped[datetime | None]
    flagged_since: Mapped[datetime | None]
    """When its longest flagged wait began."""
    flagged_at: Mapped[datetime | None]
    """When the flag appeared here, which is what makes it news for a digest."""
    aged_out_at: Mapped[datetime | None]
    review_at: Mapped[datetime | None]
    """When time alone will change the row."""
    owner_id: Mapped[int | None] = mapped_column(ForeignKey(User.id, ondelete="SET NULL"))
    reminder: Mapped[bool] = mapped_column(default=False)
    notes: Mapped[int] = mapped_column(default=0)
    mentioned: Mapped[str] = mapped_column(default="")
    preview: Mapped[str] = mapped_column(default="")
    reasons: Mapped[list[str]] = mapped_column(default=list)
    reply_url: Mapped[str | None]

    shape: Mapped[str]
    """The Thread as JSON, without its posts."""

    __table_args__ = (
        UniqueConstraint("course_id", "external_id"),
        Index("ix_threads_newest", "course_id", "last_post_at", "id", *_FILTERS, "missing"),
        Index("ix_threads_report", "course_id", "opened_at", "post_count", "asked_at", "answer_seconds", *_FILTERS),
        _partial("by_need", "course_id", "place", "score", "id", *_FILTERS, "owner_id", where="place IS NOT NULL"),
        _partial("by_wait", "course_id", "place", "waiting_since", "id", *_FILTERS, where="place IS NOT NULL"),
        _partial("by_age", "course_id", "place", "last_post_at", "id", *_FILTERS, where="place IS NOT NULL"),
        _partial("flagged", "course_id", "place", "flagged_since", where="flagged_since IS NOT NULL"),
        _partial("owned", "owner_id", "course_id", "place", where="owner_id IS NOT NULL"),
        _partial("mentioning", "course_id", "place", "mentioned", where="mentioned <> ''"),
        _partial("stale", "course_id", "stale", "last_post_at", where="stale IS NOT NULL"),
        _partial("review", "review_at", where="review_at IS NOT NULL"),
    )


class StoredPost(Base):
    __tablename__ = "posts"

    id: Mapped[Id]
    course_id: Mapped[CourseId]
    thread_id: Mapped[ThreadId] = mapped_column(index=True)
    external_id: Mapped[str]
    author: Mapped[str | None]
    platform_role: Mapped[str]
    role: Mapped[str]
    """The platform's word after staff's corrections."""
    created_at: Mapped[datetime]
    edited_at: Mapped[datetime | None]
    deleted: Mapped[bool]
    arrived: Mapped[int]
    """The version of the thread that first held it. It tells which posts a reader was shown."""
    digest: Mapped[int]
    shape: Mapped[str]
    """The Post as JSON, without its text and HTML."""
    # Last, so that SQLite can read the other columns without following long texts to further pages.
    text: Mapped[str]
    html: Mapped[str | None]

    __table_args__ = (
        UniqueConstraint("course_id", "external_id", "thread_id"),
        Index(None, "course_id", "author"),
    )


class Detail(IntEnum):
    """How much of each post to load."""

    SHAPE = 0
    TEXT = 1
    HTML = 2


@dataclass(slots=True)
class Loaded:
    """A thread with what the store knows it by."""

    id: int
    version: int
    stale: int | None
    missing: bool
    thread: Thread
    post_ids: dict[str, int] = field(default_factory=dict)
    arrived: dict[str, int] = field(default_factory=dict)


def load_threads(
    session: Session, course_id: int, ids: Sequence[int], detail: Detail, *, as_sent: bool = False
) -> list[Loaded]:
    """With `as_sent`, threads are as the platform gave them, without staff's corrections and deadlines."""
    # Versions are read before posts: a change in between then fails the version check instead of hiding.
    heads = select(
        StoredThread.id, StoredThread.version, StoredThread.stale, StoredThread.missing, StoredThread.shape
    ).where(StoredThread.id.in_(ids))
    loaded = {
        id: Loaded(id, version, stale, missing, _thread_decoder.decode(shape))
        for id, version, stale, missing, shape in session.execute(heads)
    }
    bodies = [StoredPost.text, StoredPost.html][:detail]
    posts: Any = select(
        StoredPost.thread_id, StoredPost.id, StoredPost.arrived, StoredPost.role, StoredPost.shape, *bodies
    )
    for thread_id, id, arrived, role, shape, *body in session.connection().execute(
        posts.where(StoredPost.thread_id.in_(loaded))
    ):
        post = _post_decoder.decode(shape)
        if not as_sent:
            post.role = role
        if body:
            post.text, post.html = body[0], body[1] if detail is Detail.HTML else None
        owner = loaded[thread_id]
        owner.thread.posts.append(post)
        owner.post_ids[post.id], owner.arrived[post.id] = id, arrived
    due = {deadline.due_at for deadline in deadlines(session, course_id)} if detail and not as_sent else set()
    for one in loaded.values():
        one.thread.posts = in_order(one.thread.posts)
        one.thread.deadlines = tuple(sorted(due.union(one.thread.deadlines)))
    return [loaded[id] for id in ids if id in loaded]


def course_threads(session: Session, course: Course, detail: Detail, *, newest_first: bool = False) -> Iterator[Thread]:
    """Every thread that the forum still shows, a few thousand posts in memory at a time."""
    order = StoredThread.last_post_at.desc() if newest_first else StoredThread.id
    present = select(StoredThread.id).where(StoredThread.course_id == course.id, ~StoredThread.missing)
    for some in chunks(session.scalars(present.order_by(order)).all()):
        for ids in by_post_count(session, some):
            yield from (one.thread for one in load_threads(session, course.id, ids, detail) if one.thread.posts)


def by_post_count(session: Session, ids: Sequence[int]) -> Iterator[list[int]]:
    """The ids in order, in groups whose posts fit in memory and in a short transaction."""
    counts = select(StoredPost.thread_id, func.count()).where(StoredPost.thread_id.in_(ids))
    sizes = dict(session.execute(counts.group_by(StoredPost.thread_id)).all())
    return batches(ids, lambda id: sizes.get(id, 0), _POSTS_AT_ONCE)


def find_thread(session: Session, course_id: int, external_id: str) -> StoredThread | None:
    return session.scalar(select(StoredThread).filter_by(course_id=course_id, external_id=external_id))


def post_texts(session: Session, course_id: int, keys: Sequence[tuple[str, str]]) -> dict[tuple[str, str], str]:
    """The texts of posts, by the forum's thread and post ids. Deleted posts are left out."""
    query = select(StoredThread.external_id, StoredPost.external_id, StoredPost.text).join(StoredThread)
    query = query.where(StoredPost.course_id == course_id, StoredPost.external_id.in_([post for _, post in keys]))
    rows = session.execute(query.where(StoredThread.external_id.in_([thread for thread, _ in keys])))
    return {(thread, post): text for thread, post, text in rows if text and (thread, post) in keys}


def visible_from(*seats: Seat) -> ColumnElement[bool]:
    # An admin may have a thousand courses, which is more alternatives than SQLite takes, so whole ones share a list.
    whole = [seat.course.id for seat in seats if not seat.cohorts]
    course, cohort = StoredThread.course_id, StoredThread.cohort
    in_part = (
        and_(course == seat.course.id, or_(cohort.is_(None), cohort.in_(seat.cohorts)))
        for seat in seats
        if seat.cohorts
    )
    return or_(course.in_(whole) if whole else false(), *in_part)


def mark_stale(session: Session, course_id: int, why: Stale, *only: ColumnElement[bool]) -> None:
    # Locked in the order of their ids, as scoring locks them, so that the two cannot deadlock.
    chosen = select(StoredThread.id).where(StoredThread.course_id == course_id, *only).order_by(StoredThread.id)
    _mark_stale(session, why, StoredThread.id.in_(chosen.with_for_update(key_share=True).correlate(None)))


def mark_changed(session: Session, ids: Collection[int]) -> None:
    # Given the course too, a database without statistics reads all its threads to find these few.
    _mark_stale(session, Stale.CHANGED, StoredThread.id.in_(ids))


def mark_waiting_stale(session: Session, course_id: int) -> None:
    """For a change that matters only to those who wait, such as a new deadline or watch word.

    An unlisted thread may soon be waiting too: if it is being scored, or once a mark on it is undone.
    """
    acted_on = exists().where(_actions.c.thread_id == StoredThread.id)
    may_wait = StoredThread.place.is_not(None) | StoredThread.stale.is_not(None) | acted_on
    mark_stale(session, course_id, Stale.MODEL, may_wait)


def mark_forums_stale(session: Session, course_id: int, forums: set[str]) -> None:
    mark_stale(session, course_id, Stale.CHANGED, StoredThread.forum.in_(forums))


def lock_threads(session: Session, ids: Sequence[int]) -> dict[int, int]:
    """Keep other writers off these threads until the commit. Returns their versions."""
    query = select(StoredThread.id, StoredThread.version).where(StoredThread.id.in_(ids)).order_by(StoredThread.id)
    return dict(session.execute(query.with_for_update(key_share=True)).all())


def _mark_stale(session: Session, why: Stale, *which: ColumnElement[bool]) -> None:
    """The new version also stops a score that is being worked out from being saved."""
    stale = case((StoredThread.stale == Stale.CHANGED, Stale.CHANGED.value), else_=why.value)
    marked = update(StoredThread).where(*which).values(stale=stale, version=StoredThread.version + 1)
    session.execute(marked, execution_options={"synchronize_session": False})
