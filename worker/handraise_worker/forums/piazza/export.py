"""Piazza's threads, nested as the site loads them or flat as in an instructor's download, and its list of users."""

import html
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from msgspec import Struct

from handraise_models.json_records import Record
from handraise_models.threads import Post, Thread
from handraise_worker.forums.files.options import ImportOptions
from handraise_worker.forums.files.pieces import Member, Piece
from handraise_worker.forums.markup import html_to_text
from handraise_worker.forums.translate import Id, check_length, edit_time, flatten, rows_at, shaped, utc

_NAMED = "no"


class _Version(Struct):
    subject: str = ""
    content: str = ""
    uid: Id | None = None
    uid_a: str | None = None
    anon: str = _NAMED
    created: datetime | None = None


class _Node(Struct):
    """A thread, an answer, a follow-up or a reply to one."""

    id: Id
    created: datetime
    type: str = ""
    parent_id: Id | None = None
    history: list[Any] = []
    status: str = "active"
    no_answer: int = 0
    tag_good: list[Any] = []
    tag_endorse: list[Any] = []
    nr: int | None = None
    folders: list[str] = []
    tags: list[str] = []
    change_log: list[dict[str, Any]] = []


class _FlatPost(Struct):
    id: Id
    thread_id: Id
    created: datetime
    parent_id: Id | None = None
    type: str = ""
    subject: str = ""
    content: str = ""
    editors: list[Id] = []
    anonimity: str = _NAMED
    anonymity: str = _NAMED
    tag_good_arr: list[Any] = []


class _User(Struct):
    user_id: Id
    name: str | None = None


def read_thread(record: Record, options: ImportOptions) -> Iterator[Piece | Member]:
    raw = record.decode(dict[str, Any])
    if raw.get("result", raw) is None:
        # What the site answers for a number whose post was removed.
        return
    raw = raw.get("result", raw)
    top = shaped(raw, _Node, "The thread")
    rows_at(raw, "history", what="The thread")
    heading = _heading(top, options.base)
    nodes = flatten([raw], "children")
    check_length(len(nodes))
    for position, raw_node in enumerate(nodes):
        node = shaped(raw_node, _Node, f"Post {position + 1}")
        # Posts are wikis, with the newest version first. A follow-up has no history and keeps its text in `subject`.
        newest = shaped(node.history[0] if node.history else raw_node, _Version, "A version")
        first = shaped(node.history[-1], _Version, "A version") if node.history else newest
        body = newest.content if node.history else newest.subject or newest.content
        if node.type == "dupe" and not body:
            continue
        writer = None if first.uid is None else str(first.uid)
        post = _post(node, body, writer if first.anon == _NAMED else None)
        post.url = heading.url
        post.alias = None if post.author else first.uid_a
        post.deleted = "inactive" in (top.status, node.status) or "deleted" in (top.status, node.status)
        post.edited_at = edit_time(node.created, newest.created) if len(node.history) > 1 else None
        post.unresolved = node.type == "followup" and bool(node.no_answer)
        post.endorsed = any(isinstance(tag, dict) and tag.get("admin") for tag in node.tag_good + node.tag_endorse)
        post.votes = len(node.tag_good) + len(node.tag_endorse)
        opens = position == 0
        if opens and "instructor-note" in top.tags:
            post.role = "staff"
        piece = Piece(place=record.place, thread=str(top.id), post=post, opens=opens, writer=writer)
        piece.heading = heading if opens else None
        yield from _with_its_writer(piece)


def read_flat_post(record: Record, options: ImportOptions) -> Iterator[Piece | Member]:
    row = shaped(record.decode(dict[str, Any]), _FlatPost, "The post")
    thread, opens = str(row.thread_id), str(row.id) == str(row.thread_id)
    writer = str(row.editors[0]) if row.editors else None
    body = row.content if opens else row.content or row.subject
    post = _post(row, body, writer if row.anonimity == row.anonymity == _NAMED else None)
    post.votes = len(row.tag_good_arr)
    piece = Piece(place=record.place, thread=thread, post=post, opens=opens, writer=writer, second_best=True)
    if opens:
        # The flat file has no post numbers, so its link can only be the class's.
        piece.heading = Thread(
            id=thread, title=html.unescape(row.subject), posts=[], url=options.base, records_replies=True
        )
    yield from _with_its_writer(piece)


def read_user(record: Record, options: ImportOptions) -> Iterator[Member]:
    user = shaped(record.decode(dict[str, Any]), _User, "The user")
    yield Member(str(user.user_id), user.name)


def _heading(top: _Node, base: str | None) -> Thread:
    newest = shaped(top.history[0] if top.history else {}, _Version, "A version")
    visibility = next((change["v"] for change in reversed(top.change_log) if "v" in change), "all")
    return Thread(
        id=str(top.id if top.nr is None else top.nr),
        title=html.unescape(newest.subject).strip(),
        forum=top.folders[0] if top.folders else None,
        posts=[],
        url=f"{base.partition('/post/')[0]}/post/{top.nr}" if base and top.nr else base,
        private="private" in (top.status, visibility),
        pinned="pin" in top.tags,
        records_replies=True,
    )


def _post(source: _Node | _FlatPost, body: str, author: str | None) -> Post:
    return Post(
        id=str(source.id),
        author=author,
        role="staff" if source.type == "i_answer" else "student",
        created_at=utc(source.created),
        text=html_to_text(body),
        html=body,
        reply_to=None if source.parent_id is None else str(source.parent_id),
    )


def _with_its_writer(piece: Piece) -> Iterator[Piece | Member]:
    """Follow-ups carry no role. Whoever has posted as an instructor is staff from then on: a TA was once a student."""
    yield piece
    if piece.post.role == "staff" and piece.writer:
        yield Member(piece.writer, staff_since=piece.post.created_at)
