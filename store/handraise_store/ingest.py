"""Bringing stored threads into step with a forum or a file. Saving the same threads again changes nothing."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import msgspec
from msgspec.structs import replace
from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from handraise_models.threads import Post, Thread
from handraise_store.base import chunks, update_by_id
from handraise_store.courses import Course, deadlines, get_course
from handraise_store.outbox import drop_mail_quoting
from handraise_store.people import forget_person, meet_authors
from handraise_store.privacy import Erased, discreet, emptied, forget_excerpts, kept_since, may_name, untitled
from handraise_store.threads import Detail, StoredPost, StoredThread, load_threads, mark_changed

_MAX_NAME_LENGTH = 250

_encode = msgspec.json.Encoder().encode
_THREAD_STATE = [
    StoredThread.__table__.c[name]
    for name in ("id", "external_id", "version", "as_of", "last_post_at", "missing", "shape")
]
_POST_STATE = [
    StoredPost.__table__.c[name]
    for name in (
        "id",
        "thread_id",
        "external_id",
        "created_at",
        "edited_at",
        "deleted",
        "arrived",
        "digest",
        "role",
        "platform_role",
    )
]


@dataclass(frozen=True)
class Source:
    as_of: datetime
    """When the forum was read, or the time of a file's newest post."""
    whole: bool
    """These threads are all there is of them now, so a post that they lack was deleted. Never so for a file."""
    has_left: Callable[[str, str], bool]
    """Whether the source shows that a post is no longer in a thread, given the thread's id and the post's."""

    @classmethod
    def live(cls, now: datetime) -> "Source":
        return cls(now, whole=True, has_left=lambda thread, post: True)


def save_threads(session: Session, course_id: int, threads: Sequence[Thread], source: Source, now: datetime) -> int:
    """Returns how many threads changed. They are left marked for scoring."""
    course = get_course(session, course_id, lock=True)
    return _Batch(session, course, source).save(_admitted(session, course, threads, now))


def namesake(session: Session, course_id: int, threads: Sequence[Thread]) -> str | None:
    """The id of one of these threads that the course already uses for a different thread."""
    ids = session.scalars(select(StoredThread.id).where(_among(course_id, threads))).all()
    held = {one.thread.id: one.thread for one in load_threads(session, course_id, ids, Detail.SHAPE)}
    return next((thread.id for thread in threads if thread.id in held and _differs(held[thread.id], thread)), None)


def _differs(held: Thread, new: Thread) -> bool:
    """Post ids prove nothing: forums share them, and a forum's export may number its posts unlike its API."""
    if not new.posts or all(post.deleted or post.unreadable for post in held.posts):
        return False
    # A table may round its times, or leave out their zone.
    if held.title == new.title and abs(held.posts[0].created_at - new.posts[0].created_at) <= timedelta(days=1):
        return False
    seconds = {int(post.created_at.timestamp()) for post in held.posts}
    return seconds.isdisjoint(int(post.created_at.timestamp()) for post in new.posts)


def remove_threads(session: Session, course_id: int, external_ids: Sequence[str], now: datetime) -> None:
    """Threads that the forum deleted lose their words but keep staff's marks, in case they return."""
    course = get_course(session, course_id, lock=True)
    for some in chunks(external_ids):
        gone = [Thread(id=id, title="", posts=[]) for id in some]
        _Batch(session, course, Source.live(now)).save(gone)


def erase_author(session: Session, course_id: int, author: str) -> int:
    """Empty a student's posts, for good. Returns how many threads they had written in."""
    course = get_course(session, course_id, lock=True)
    erased, wrote_in = Erased(session, course), 0
    erased.add(session, author, [])
    named = select(StoredPost.thread_id).filter_by(course_id=course_id).where(may_name(author))
    # The oldest date leaves each thread's own `as_of` standing.
    source = Source(datetime.min.replace(tzinfo=UTC), whole=True, has_left=lambda thread, post: False)
    for ids in chunks(session.scalars(named.distinct()).all(), 100):
        threads = [one.thread for one in load_threads(session, course.id, ids, Detail.HTML, as_sent=True)]
        wrote_in += sum(any(post.author == author for post in thread.posts) for thread in threads)
        erased.add(session, author, threads)
        _Batch(session, course, source).save([erased.removed_from(thread) for thread in threads])
        drop_mail_quoting(session, ids, unsent_too=True)
    forget_person(session, course_id, author)
    return wrote_in


def _admitted(session: Session, course: Course, threads: Sequence[Thread], now: datetime) -> list[Thread]:
    since, erased = kept_since(course, now), Erased(session, course)
    # What arrives may be only a part of a stored thread, which then says neither how old it is nor who opened it.
    opened = _opening_times(session, course.id, threads) if since or erased else {}
    kept = [
        thread
        for thread in threads
        if thread.posts and (thread.id in opened or not (since and thread.posts[-1].created_at < since))
    ]
    for thread in kept if erased else ():
        if thread.id not in opened or thread.posts[0].created_at <= opened[thread.id]:
            erased.note_opener(session, thread)
    due = {deadline.due_at for deadline in deadlines(session, course.id)}
    return [_fitted(discreet(erased.removed_from(thread) if erased else thread), due) for thread in kept]


def _opening_times(session: Session, course_id: int, threads: Sequence[Thread]) -> dict[str, datetime]:
    query = select(StoredThread.external_id, func.min(StoredPost.created_at)).join(StoredPost)
    query = query.where(_among(course_id, threads)).group_by(StoredThread.external_id)
    return dict(session.execute(query).all())


def _among(course_id: int, threads: Sequence[Thread]) -> ColumnElement[bool]:
    return (StoredThread.course_id == course_id) & StoredThread.external_id.in_([thread.id for thread in threads])


def _fitted(thread: Thread, course_deadlines: set[datetime]) -> Thread:
    """With names that PostgreSQL can index, and without the deadlines that our own export copied into it."""
    forum, cohort = (name and name[:_MAX_NAME_LENGTH] for name in (thread.forum, thread.cohort))
    own_deadlines = tuple(time for time in thread.deadlines if time not in course_deadlines)
    return replace(thread, forum=forum, cohort=cohort, deadlines=own_deadlines)


class _Batch:
    def __init__(self, session: Session, course: Course, source: Source) -> None:
        self.session, self.course, self.source = session, course, source
        self.heads: dict[str, Any] = {}
        self.fresh: set[int] = set()
        self.changed: set[int] = set()
        self.lost_words: set[int] = set()
        self.head_updates: list[dict[str, Any]] = []
        self.new_posts: list[tuple[Any, Post]] = []
        self.post_updates: dict[int, tuple[int, int, Post]] = {}
        """By row id: the thread, the version in which it arrived there, and the post."""

    def save(self, threads: list[Thread]) -> int:
        self._find_or_add_heads(threads)
        threads = [thread for thread in threads if thread.id in self.heads]
        stored: defaultdict[int, dict[str, Any]] = defaultdict(dict)
        known = [head.id for head in self.heads.values() if head.id not in self.fresh]
        for row in self.session.execute(select(*_POST_STATE).where(StoredPost.thread_id.in_(known))):
            stored[row.thread_id][row.external_id] = row
        for thread in threads:
            head = self.heads[thread.id]
            self._compare(thread, head, stored[head.id])
        self._follow_moves()
        self._write_posts()
        update_by_id(self.session, StoredThread, self.head_updates)
        if self.changed:
            mark_changed(self.session, self.changed)
        forget_excerpts(self.session, self.lost_words)
        self._remember_names(threads)
        return len(self.changed)

    def _find_or_add_heads(self, threads: list[Thread]) -> None:
        self.heads = self._locked_heads(threads)
        new = [
            {
                "course_id": self.course.id,
                "external_id": thread.id,
                **self._head_values(thread, thread.posts[-1].created_at, all(post.deleted for post in thread.posts)),
            }
            for thread in threads
            if thread.id not in self.heads and thread.posts
        ]
        if new:
            # RETURNING would make each batch a new, huge statement, and SQLite's driver keeps the latest 128.
            self.session.execute(StoredThread.__table__.insert(), new)
            added = self._locked_heads([thread for thread in threads if thread.id not in self.heads])
            self.heads |= added
            self.fresh = {head.id for head in added.values()}

    def _locked_heads(self, threads: list[Thread]) -> dict[str, Any]:
        query = select(*_THREAD_STATE).where(_among(self.course.id, threads)).order_by(StoredThread.id)
        return {row.external_id: row for row in self.session.execute(query.with_for_update(key_share=True))}

    def _head_values(self, thread: Thread, last_post_at: datetime, missing: bool) -> dict[str, Any]:
        thread = untitled(thread) if missing else thread
        return {
            "title": thread.title,
            "forum": thread.forum,
            "cohort": thread.cohort,
            "url": thread.url,
            "as_of": self.source.as_of,
            "last_post_at": last_post_at,
            "missing": missing,
            "shape": _encode(replace(thread, posts=[])).decode(),
        }

    def _compare(self, thread: Thread, head: Any, stored: dict[str, Any]) -> None:
        source = self.source
        last_post_at = thread.posts[-1].created_at if thread.posts else head.last_post_at
        is_current = source.whole or source.as_of >= head.as_of or last_post_at > head.last_post_at
        if head.missing and not (source.whole or source.as_of > head.as_of):
            return
        changed = False
        deleted = {id: old.deleted for id, old in stored.items()}
        for post in thread.posts:
            old = stored.pop(post.id, None)
            if old is None:
                self.new_posts.append((head, post))
            elif old.digest != _digest(post) and self._outranks(post, old, is_current):
                self.post_updates[old.id] = (head.id, head.version + 1 if old.deleted else old.arrived, post)
                changed = True
                if post.deleted:
                    self.lost_words.add(head.id)
            else:
                continue
            deleted[post.id] = post.deleted
        if source.whole and (absent := {id for id, old in stored.items() if not old.deleted}):
            self._empty(head.id, absent)
            deleted |= dict.fromkeys(absent, True)
            changed = True
        if is_current and head.id not in self.fresh:
            last_post_at = last_post_at if source.whole else max(last_post_at, head.last_post_at)
            values = self._head_values(thread, last_post_at, all(deleted.values()))
            changed = changed or (values["shape"], values["missing"]) != (head.shape, head.missing)
            self.head_updates.append(values | {"row_id": head.id, "as_of": max(source.as_of, head.as_of)})
        if changed:
            self.changed.add(head.id)

    def _outranks(self, post: Post, old: Any, is_current: bool) -> bool:
        """Whether this copy of a post may replace the stored one. A file never brings deleted words back."""
        if self.source.whole:
            return True
        # Our own export gives the corrected role, which must not become the platform's word.
        is_our_correction = post.role == old.role and _digest(replace(post, role=old.platform_role)) == old.digest
        if old.deleted or is_our_correction:
            return False
        if post.deleted or post.edited_at == old.edited_at:
            return is_current
        if post.edited_at is None:
            return is_current and bool(self.source.as_of > old.edited_at)
        return old.edited_at is None or bool(post.edited_at > old.edited_at)

    def _empty(self, thread_id: int, post_ids: set[str]) -> None:
        (one,) = load_threads(self.session, self.course.id, [thread_id], Detail.SHAPE)
        for post in one.thread.posts:
            if post.id in post_ids:
                self.post_updates[one.post_ids[post.id]] = (thread_id, one.arrived[post.id], emptied(post))
        self.lost_words.add(thread_id)

    def _follow_moves(self) -> None:
        """A post that is new to its thread but known from another keeps its row, and so its marks and flag."""
        query = select(*_POST_STATE, StoredThread.external_id.label("home"), StoredThread.as_of).join(StoredThread)
        elsewhere = {
            (row.external_id, row.created_at): row
            for some in chunks({post.id for _, post in self.new_posts})
            for row in self.session.execute(
                query.where(StoredPost.course_id == self.course.id, StoredPost.external_id.in_(some))
            )
        }
        arrivals, self.new_posts = self.new_posts, []
        for head, post in arrivals:
            old = elsewhere.get((post.id, post.created_at))
            if old is None or not self.source.has_left(old.home, post.id):
                self.new_posts.append((head, post))
            elif self.source.whole or (self.source.as_of >= old.as_of and not old.deleted):
                del elsewhere[post.id, post.created_at]
                self.post_updates[old.id] = (head.id, head.version + 1, post)
                self.changed.add(old.thread_id)
            else:
                continue
            self.changed.add(head.id)

    def _write_posts(self) -> None:
        new = [post for _, post in self.new_posts]
        roles = meet_authors(self.session, self.course, new + [post for *_, post in self.post_updates.values()], new)
        updates = [
            {"row_id": id, **_post_values(post, roles), "thread_id": thread_id, "arrived": arrived}
            for id, (thread_id, arrived, post) in self.post_updates.items()
        ]
        update_by_id(self.session, StoredPost, updates)
        inserts = [
            {
                "course_id": self.course.id,
                **_post_values(post, roles),
                "thread_id": head.id,
                "arrived": head.version + 1,
            }
            for head, post in self.new_posts
        ]
        if inserts:
            self.session.execute(StoredPost.__table__.insert(), inserts)

    def _remember_names(self, threads: list[Thread]) -> None:
        course = self.course
        course.forums = sorted({*course.forums, *(thread.forum for thread in threads if thread.forum)})
        course.cohorts = sorted({*course.cohorts, *(thread.cohort for thread in threads if thread.cohort)})


def _post_values(post: Post, roles: dict[str, str | None]) -> dict[str, Any]:
    return {
        "external_id": post.id,
        "author": post.author,
        "platform_role": post.role,
        "role": roles.get(post.author or "") or post.role,
        "created_at": post.created_at,
        "edited_at": post.edited_at,
        "deleted": post.deleted,
        "digest": _digest(post),
        "shape": _encode(replace(post, text="", html=None)).decode(),
        "text": post.text,
        "html": post.html,
    }


def _digest(post: Post) -> int:
    return int.from_bytes(hashlib.sha1(_encode(post), usedforsecurity=False).digest()[:8], signed=True)
