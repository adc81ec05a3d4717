"""Erasing a student, deleting a course and letting old threads go."""

import hashlib
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any

from msgspec.structs import replace
from sqlalchemy import delete, select
from sqlalchemy.orm import Mapped, Session, mapped_column

from handraise_models.threads import Post, Thread
from handraise_store.base import Base, CourseId, upsert
from handraise_store.courses import Course
from handraise_store.outbox import drop_mail_quoting
from handraise_store.threads import StoredThread

REMOVED_TITLE = "[removed]"


class Erasure(Base):
    """Enough to recognise an erased student when the forum sends their posts again, and no more."""

    __tablename__ = "erasures"

    course_id: Mapped[CourseId] = mapped_column(primary_key=True)
    digest: Mapped[str] = mapped_column(primary_key=True)


def record_erasure(session: Session, course: Course, author: str) -> None:
    values = {"course_id": course.id, "digest": _digest(course, author)}
    session.execute(upsert(session, Erasure).values(values).on_conflict_do_nothing())


def erased_test(session: Session, course: Course) -> Callable[[str | None], bool] | None:
    """Tells whether an author was erased. None for a course where nobody was."""
    digests = set(session.scalars(select(Erasure.digest).filter_by(course_id=course.id)))
    return (lambda author: author is not None and _digest(course, author) in digests) if digests else None


def emptied(post: Post) -> Post:
    """What is left of a deleted post: its place in the thread, and who wrote it, so that replies still make sense."""
    kept: dict[str, Any] = {"reply_to": post.reply_to, "branch": post.branch, "kind": post.kind, "alias": post.alias}
    return Post(
        id=post.id, author=post.author, role=post.role, created_at=post.created_at, text="", deleted=True, **kept
    )


def without_erased(thread: Thread, is_erased: Callable[[str | None], bool]) -> Thread:
    theirs = {post.id for post in thread.posts if is_erased(post.author)}
    posts = []
    for post in thread.posts:
        if post.id in theirs:
            post = replace(emptied(post), author=None)
        elif theirs or any(map(is_erased, post.mentions)):
            # Others' HTML may quote them; plain text leaves quotes out.
            post = replace(post, html=None, mentions=tuple(name for name in post.mentions if not is_erased(name)))
        posts.append(post)
    if not posts or posts[0].id not in theirs:
        return replace(thread, posts=posts)
    # Some forums put the title in a thread's address.
    return replace(thread, title=REMOVED_TITLE, url=None, posts=[replace(post, url=None) for post in posts])


def kept_since(course: Course, now: datetime) -> datetime | None:
    """A thread whose last post is before this is past the course's retention time."""
    return now - timedelta(days=course.retention_days) if course.retention_days else None


def delete_some_threads(session: Session, course_id: int, last_post_before: datetime | None = None) -> bool:
    """Delete a transaction's worth of threads, with their posts, scores and notes. False when none were left."""
    query = select(StoredThread.id).filter_by(course_id=course_id).limit(500)
    ids = session.scalars(
        query.where(StoredThread.last_post_at < last_post_before) if last_post_before else query
    ).all()
    drop_mail_quoting(session, ids, unsent_too=True)
    session.execute(delete(StoredThread).where(StoredThread.id.in_(ids)))
    return bool(ids)


def _digest(course: Course, author: str) -> str:
    return hashlib.sha256(f"{course.created_at.isoformat()} {author}".encode()).hexdigest()
