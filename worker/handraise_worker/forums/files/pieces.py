"""Formats that give their posts one by one, in any order, wait on disk here until every thread is whole."""

import sqlite3
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

import msgspec
from msgspec import Struct

from handraise_models.errors import HandraiseError
from handraise_models.json_records import MAX_RECORD_SIZE, TOO_LARGE
from handraise_models.repair import POST_TOO_LARGE, TOO_MANY_POSTS, is_too_large
from handraise_models.threads import MAX_POSTS_PER_THREAD, Post, Thread


class Piece(Struct, kw_only=True, omit_defaults=True):
    """One post, and what its row says of its thread."""

    place: str
    sheet: str = ""
    """The table that the row is in."""
    thread: str
    post: Post
    heading: Thread | None = None
    """The thread without its posts."""
    opens: bool = False
    writer: str | None = None
    """The writer's id even where the post is anonymous, to find their role. It goes no further."""
    endorsing_accepts: bool = False
    """On an opener: the thread is a question, in which an endorsed top-level reply is the accepted answer."""
    second_best: bool = False
    """Dropped when the export also holds this thread in a fuller format."""
    readings: dict[str, datetime] = {}
    """For a date such as 05/10/15, the time that each order of day, month and year would give."""


class Member(NamedTuple):
    """What one part of an export says of a writer in another."""

    id: str
    name: str | None = None
    staff_since: datetime | None = None


class Spool:
    def __init__(self) -> None:
        # SQLite keeps a database with no name in a temporary file, which it deletes itself.
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.execute("CREATE TABLE pieces (thread TEXT, piece BLOB)")
        self._database.execute("CREATE INDEX by_thread ON pieces (thread)")
        self._decoder = msgspec.msgpack.Decoder(Piece)
        self._members: dict[str, Member] = {}

    def close(self) -> None:
        self._database.close()

    def add(self, piece: Piece) -> None:
        if is_too_large(piece.post.text):
            raise HandraiseError(f"{piece.place}: {POST_TOO_LARGE}")
        try:
            packed = msgspec.msgpack.encode(piece)
        except OverflowError as error:
            raise HandraiseError(f"{piece.place}: a number is too large") from error
        self._database.execute("INSERT INTO pieces VALUES (?, ?)", (piece.thread, packed))

    def meet(self, member: Member) -> None:
        known = self._members.get(member.id, member)
        since = min(filter(None, (known.staff_since, member.staff_since)), default=None)
        self._members[member.id] = Member(member.id, member.name or known.name, since)

    def threads(self) -> Iterator[list[Piece]]:
        """Each thread's pieces in the order that they came. Shorter ids go first, so that numbers count up."""
        ids = self._database.execute("SELECT DISTINCT thread FROM pieces ORDER BY length(thread), thread")
        for (thread,) in ids:
            yield self._pieces_of(thread)

    def _pieces_of(self, thread: str) -> list[Piece]:
        pieces, size = [], 0
        for (packed,) in self._database.execute("SELECT piece FROM pieces WHERE thread = ? ORDER BY rowid", (thread,)):
            piece = self._decoder.decode(packed)
            pieces.append(piece)
            size += len(packed)
            # Twice the limit, as a post may come in two formats. The whole thread is checked exactly.
            if len(pieces) > 2 * MAX_POSTS_PER_THREAD or size > 2 * MAX_RECORD_SIZE:
                raise HandraiseError(f"{piece.place}: {TOO_LARGE if size > MAX_RECORD_SIZE else TOO_MANY_POSTS}")
            if member := self._members.get(piece.writer or ""):
                _introduce(piece.post, member)
        return [piece for piece in pieces if not piece.second_best] or pieces


def _introduce(post: Post, member: Member) -> None:
    if member.staff_since and member.staff_since <= post.created_at:
        post.role = "staff"
    if post.author:
        post.name = post.name or member.name
