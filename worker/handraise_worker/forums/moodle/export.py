"""A forum's Export page: one row a post, as JSON or as a table."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any
from urllib.parse import quote

from msgspec import Struct

from handraise_models.json_records import Record
from handraise_models.threads import Post, Thread
from handraise_worker.forums.errors import Unreadable
from handraise_worker.forums.files.options import ImportOptions
from handraise_worker.forums.files.pieces import Piece
from handraise_worker.forums.markup import html_to_text
from handraise_worker.forums.table.dates import DateReader
from handraise_worker.forums.translate import Id, edit_time, shaped

LABEL = "Moodle export"
SIGNS = {"id", "discussion", "parent", "userid", "created", "message"}
WORDS = {"subject", "message", "userfullname"}

_PLAIN_TEXT = 2
_UNSET = ("", "0")


class _Row(Struct):
    id: int
    discussion: int
    created: int | str
    message: str = ""
    parent: Id = 0
    userid: Id = 0
    userfullname: str = ""
    modified: int | str = 0
    subject: str = ""
    messageformat: int = 1
    deleted: str | int | bool = 0
    privatereplyto: Id = 0


def read_record(record: Record, options: ImportOptions) -> Iterator[Piece]:
    yield read_row(record.decode(dict[str, Any]), record.place, options)


def read_row(raw: Mapping[str, Any], place: str, options: ImportOptions) -> Piece:
    row = shaped(raw, _Row, "The post")
    thread, opens, is_named = str(row.discussion), str(row.parent) in _UNSET, str(row.userid) not in _UNSET
    url = f"{_site(options.base)}/mod/forum/discuss.php?d={quote(thread)}" if options.base else None
    created_at = _time(row.created, options)
    is_html = row.messageformat != _PLAIN_TEXT and "<" in row.message
    post = Post(
        id=str(row.id),
        author=str(row.userid) if is_named else None,
        name=(row.userfullname or None) if is_named else None,
        role="student",
        created_at=created_at,
        edited_at=None if str(row.modified) in _UNSET else edit_time(created_at, _time(row.modified, options)),
        text=html_to_text(row.message) if is_html else row.message.strip(),
        html=row.message if is_html else None,
        url=f"{url}#p{quote(str(row.id))}" if url else None,
        deleted=str(row.deleted).lower() in ("1", "true", "yes"),
        reply_to=None if opens else str(row.parent),
        private=str(row.privatereplyto) not in _UNSET,
    )
    title = row.subject if opens else row.subject.removeprefix("Re: ")
    heading = Thread(id=thread, title=title, posts=[], url=url, records_replies=True)
    return Piece(place=place, thread=thread, post=post, heading=heading, opens=opens)


def _site(address: str) -> str:
    return address.partition("/course/")[0].partition("/mod/")[0]


def _time(value: int | str, options: ImportOptions) -> datetime:
    text = str(value)
    if not text.isdigit() and not options.timezone:
        raise Unreadable(
            "Its dates are written out in a time zone that the file does not name. "
            "Export again without human-readable dates, or give --timezone."
        )
    return DateReader(options).only_reading(text)
