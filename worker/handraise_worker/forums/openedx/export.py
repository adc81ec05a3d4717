"""The research data package: a `.mongo` file of posts, and the two tables that say who is staff."""

import csv
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any
from urllib.parse import quote

from msgspec import Struct, field

from handraise_models.errors import HandraiseError
from handraise_models.json_records import Record
from handraise_models.threads import Post, Thread
from handraise_worker.forums.errors import Unreadable
from handraise_worker.forums.files.options import ImportOptions
from handraise_worker.forums.files.pieces import Member, Piece
from handraise_worker.forums.files.text import lines_of
from handraise_worker.forums.files.unpack import File
from handraise_worker.forums.translate import EPOCH, Id, opener_id, shaped, utc

_STAFF_ROLES = {"administrator", "moderator", "group moderator", "community", "community ta", "instructor", "staff"}


class _Document(Struct):
    id: Id = field(name="_id")
    type: str = field(name="_type")
    created_at: datetime
    body: str
    author_id: Id | None = None
    author_username: str | None = None
    anonymous: bool = False
    anonymous_to_peers: bool = False
    votes: dict[str, Any] = {}
    title: str = ""
    commentable_id: str | None = None
    group_id: Id | None = None
    closed: bool = False
    pinned: bool = False
    thread_type: str = ""
    comment_thread_id: Id | None = None
    parent_id: Id | None = None
    endorsed: bool = False


class _Votes(Struct):
    up_count: int = 0


def read_document(record: Record, options: ImportOptions) -> Iterator[Piece]:
    raw = {key: _unwrapped(value) for key, value in record.decode(dict[str, Any]).items()}
    document = shaped(raw, _Document, "The post")
    opens = document.type == "CommentThread"
    if not opens and document.comment_thread_id is None:
        raise Unreadable("The comment has no usable `comment_thread_id`.")
    thread = str(document.id if opens else document.comment_thread_id)
    writer = None if document.author_id is None else str(document.author_id)
    is_named = not (document.anonymous or document.anonymous_to_peers)
    url = f"{options.base.removesuffix('/posts')}/posts/{quote(thread)}" if options.base else None
    post = Post(
        id=opener_id(thread) if opens else str(document.id),
        author=(writer or document.author_username) if is_named else None,
        name=document.author_username if is_named else None,
        role="student",
        created_at=utc(document.created_at),
        text=document.body.strip(),
        url=url,
        reply_to=None if opens else str(document.parent_id or opener_id(thread)),
        endorsed=document.endorsed,
        votes=shaped(document.votes, _Votes, "The votes").up_count,
    )
    heading = Thread(
        id=thread,
        title=document.title,
        forum=document.commentable_id,
        posts=[],
        url=url,
        cohort=None if document.group_id is None else str(document.group_id),
        pinned=document.pinned,
        closed=document.closed,
        records_replies=True,
    )
    yield Piece(
        place=record.place,
        thread=thread,
        post=post,
        heading=heading,
        opens=opens,
        writer=writer,
        endorsing_accepts=document.thread_type == "question",
    )


def _unwrapped(value: Any) -> Any:
    """MongoDB's `{"$oid": ...}`, `{"$date": ...}` and `{"$numberLong": ...}` as plain values."""
    match value:
        case {"$date": int() | float() as milliseconds} | {"$date": {"$numberLong": milliseconds}}:
            try:
                return EPOCH + timedelta(milliseconds=int(milliseconds))
            except (OverflowError, TypeError, ValueError):
                return None
        case {"$oid": plain} | {"$date": plain} | {"$numberLong": plain} | {"$numberInt": plain}:
            return plain
    return value


def holds_roles(file: File) -> bool:
    columns = set(file.head.partition(b"\n")[0].strip().split(b"\t"))
    return columns - {b"id", b"org"} in ({b"user_id", b"course_id", b"name"}, {b"user_id", b"course_id", b"role"})


def read_roles(file: File) -> Iterator[Member]:
    rows = csv.DictReader(lines_of(file), delimiter="\t", quoting=csv.QUOTE_NONE, restval="")
    try:
        for row in rows:
            if (row.get("name") or row.get("role", "")).lower() in _STAFF_ROLES:
                yield Member(row["user_id"], staff_since=EPOCH)
    except csv.Error as error:
        raise HandraiseError(f"{file.name}, line {rows.line_num}: {error}") from error
