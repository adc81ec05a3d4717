"""The threads JSON of a course's Analytics page. It has no ids but those in its links."""

import hashlib
import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from msgspec import Struct

from handraise_models.json_records import Record
from handraise_models.threads import Post, Thread
from handraise_worker.forums.ed.thread import STAFF_ROLES
from handraise_worker.forums.errors import Unreadable
from handraise_worker.forums.files.assemble import link_replies
from handraise_worker.forums.files.options import ImportOptions
from handraise_worker.forums.markup import html_to_text
from handraise_worker.forums.translate import check_length, opener_id, shaped, utc

_THREAD_ID = re.compile(r"/discussion/(\d+)")
_REPLY_ID = re.compile(r"[?&](?:answer|comment)=(\d+)")


class _User(Struct):
    name: str = ""
    email: str = ""
    role: str = ""


class _Entry(Struct):
    """A thread or a reply."""

    url: str
    created_at: datetime
    text: str = ""
    document: str = ""
    user: dict[str, Any] = {}
    anonymous: bool = False
    endorsed: bool = False
    staff_only: bool = False
    votes: int = 0
    answers: list[Any] = []
    comments: list[Any] = []
    title: str = ""
    category: str = ""
    private: bool = False


def read_thread(record: Record, options: ImportOptions) -> Iterator[Thread]:
    top = shaped(record.decode(dict[str, Any]), _Entry, "The thread")
    if not (match := _THREAD_ID.search(top.url)):
        raise Unreadable("The thread's `url` has no id after /discussion/.")
    posts: list[Post] = []
    pending: list[tuple[_Entry, Post | None]] = [(top, None)]
    while pending:
        entry, parent = pending.pop()
        post = _post(entry, _reply_id(entry) if parent else opener_id(match[1]), parent)
        posts.append(post)
        pending.extend((shaped(reply, _Entry, "A reply"), post) for reply in entry.answers + entry.comments)
        check_length(len(posts) + len(pending))
    link_replies(posts, posts[0].id)
    yield Thread(
        id=match[1],
        title=top.title,
        forum=top.category or None,
        posts=posts,
        url=top.url,
        private=top.private,
        records_replies=True,
    )


def _reply_id(entry: _Entry) -> str:
    ids = _REPLY_ID.findall(entry.url)
    return ids[-1] if ids else _digest(f"{entry.url} {utc(entry.created_at)}")


def _post(entry: _Entry, post_id: str, parent: Post | None) -> Post:
    user = shaped(entry.user, _User, "The user")
    is_staff = user.role.lower() in STAFF_ROLES
    # The email is all that tells two people with one name apart. It is not kept.
    identity = "" if entry.anonymous else user.email.lower() or user.name
    return Post(
        id=post_id,
        author=_digest(identity) if identity else None,
        name=(user.name or None) if identity else None,
        role="staff" if is_staff else "student",
        created_at=utc(entry.created_at),
        text=entry.text.strip() or html_to_text(entry.document),
        url=entry.url,
        kind="note" if entry.staff_only and is_staff else "post",
        groups=(user.role,) if identity and user.role.lower() not in ("", "student") else (),
        reply_to=parent.id if parent else None,
        endorsed=entry.endorsed,
        votes=entry.votes,
    )


def _digest(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=8).hexdigest()
