"""Erasing a student, deleting a course and letting old threads go."""

import hashlib
import re
from collections.abc import Collection, Iterable
from datetime import datetime, timedelta
from itertools import filterfalse
from typing import Any

import msgspec
from msgspec.structs import replace
from sqlalchemy import ColumnElement, delete, or_, select
from sqlalchemy.orm import Mapped, Session, mapped_column

from handraise_models.threads import Post, Thread
from handraise_store.base import Base, CourseId, update_by_id
from handraise_store.courses import Course
from handraise_store.outbox import drop_mail_quoting
from handraise_store.threads import StoredPost, StoredThread

REMOVED_TITLE = "[removed]"
_CREDIT = re.compile(r'data-username="([^"]+)"|(?<![\w.-])([\w.-]++):</div>|\[quote="?([^]",;]+)', re.IGNORECASE)
"""Whom a quote is from, perhaps in another thread: in Discourse's markup, in its older one, or in a `[quote]` tag."""
_QUOTE_TAG = re.compile(r"(\[/?quote\b[^][]*\])", re.IGNORECASE)


class Erasure(Base):
    """Enough to recognise an erased student when the forum sends their posts again, and no more."""

    __tablename__ = "erasures"

    course_id: Mapped[CourseId] = mapped_column(primary_key=True)
    digest: Mapped[str] = mapped_column(primary_key=True)


class Erased:
    """Recognises a course's erased students by their id or, should the forum rename them, by their posts."""

    def __init__(self, session: Session, course: Course) -> None:
        self._course_id, self._salt = course.id, course.created_at.isoformat()
        self._digests = set(session.scalars(select(Erasure.digest).filter_by(course_id=course.id)))

    def __bool__(self) -> bool:
        return bool(self._digests)

    def add(self, session: Session, author: str, threads: Iterable[Thread]) -> None:
        new = {self._digest(author)}
        for thread in threads:
            new.update(self._post_digest(thread, post) for post in thread.posts if post.author == author)
            if thread.posts[0].author == author:
                new.add(self._title_digest(thread))
        self._remember(session, new)

    def note_opener(self, session: Session, thread: Thread) -> None:
        """For a thread that starts with its opening post: an erased student's title stays out from now on."""
        if self.is_author(thread.posts[0].author):
            self._remember(session, {self._title_digest(thread)})

    def _remember(self, session: Session, new: set[str]) -> None:
        session.add_all(Erasure(course_id=self._course_id, digest=digest) for digest in new - self._digests)
        self._digests |= new

    def is_author(self, author: str | None) -> bool:
        return author is not None and self._digest(author) in self._digests

    def removed_from(self, thread: Thread) -> Thread:
        theirs = {post.id for post in thread.posts if self._wrote(thread, post)}
        posts = []
        for post in thread.posts:
            if post.id in theirs:
                post = replace(emptied(post), author=None, alias=None)
            elif theirs or any(map(self.is_author, (*post.mentions, *_credited(post)))):
                # Others' HTML may quote them, and so may the text of a file that kept the forum's tags.
                mentions = tuple(filterfalse(self.is_author, post.mentions))
                post = replace(post, text=_without_quotes(post.text), html=None, mentions=mentions)
            posts.append(post)
        thread = replace(thread, posts=posts)
        return untitled(thread) if self._title_digest(thread) in self._digests else thread

    def _wrote(self, thread: Thread, post: Post) -> bool:
        return self.is_author(post.author) or self._post_digest(thread, post) in self._digests

    def _post_digest(self, thread: Thread, post: Post) -> str:
        return self._digest(f"\0{thread.id}\0{post.id}\0{post.created_at.timestamp()}")

    def _title_digest(self, thread: Thread) -> str:
        return self._digest(f"\0{thread.id}")

    def _digest(self, name: str) -> str:
        return hashlib.sha256(f"{self._salt} {name}".encode()).hexdigest()


def may_name(author: str) -> ColumnElement[bool]:
    """Posts that are by this author, mention them or quote them, and perhaps a few others."""
    quoted = msgspec.json.encode(author).decode()
    return or_(
        StoredPost.shape.contains(quoted, autoescape=True),
        *(StoredPost.html.contains(credit, autoescape=True) for credit in (quoted, f"{author}:</div>")),
        *(StoredPost.text.icontains(tag + author, autoescape=True) for tag in ("[quote=", '[quote="')),
    )


def forget_excerpts(session: Session, thread_ids: Collection[int]) -> None:
    """For threads that lost words. Scoring writes their rows anew, but a page or a digest may come first."""
    drop_mail_quoting(session, thread_ids)
    update_by_id(session, StoredThread, [{"row_id": id, "preview": "", "reasons": []} for id in thread_ids])


def discreet(thread: Thread) -> Thread:
    """Without the words of deleted posts, or anything that could name an anonymous writer."""
    if not any(post.deleted or post.author is None for post in thread.posts):
        return thread
    return replace(thread, posts=[_discreet(post) for post in thread.posts])


def untitled(thread: Thread) -> Thread:
    # Some forums put the title in a thread's address.
    return replace(thread, title=REMOVED_TITLE, url=None, posts=[replace(post, url=None) for post in thread.posts])


def emptied(post: Post) -> Post:
    """What is left of a deleted post: its place in the thread, and who wrote it, so that replies still make sense."""
    kept: dict[str, Any] = {"reply_to": post.reply_to, "branch": post.branch, "kind": post.kind, "alias": post.alias}
    return Post(
        id=post.id, author=post.author, role=post.role, created_at=post.created_at, text="", deleted=True, **kept
    )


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


def _credited(post: Post) -> list[str]:
    quoting = (body for body in (post.html, post.text) if body and "quote" in body.lower())
    return ["".join(names) for body in quoting for names in _CREDIT.findall(body)]


def _without_quotes(text: str) -> str:
    kept: list[str] = []
    unclosed: list[int] = []
    for index, part in enumerate(_QUOTE_TAG.split(text)):
        kept.append(part)
        if index % 2 and part[1] != "/":
            unclosed.append(len(kept) - 1)
        elif index % 2 and unclosed:
            del kept[unclosed.pop() :]
    return "".join(kept)


def _discreet(post: Post) -> Post:
    if post.deleted:
        return emptied(post)
    return post if post.author is not None else replace(post, name=None, groups=(), user_title=None)
