"""A Moodle discussion's posts as a Thread."""

from datetime import datetime
from typing import Any

from msgspec import Struct

from handraise_models.threads import Post, Thread, in_order
from handraise_worker.forums.errors import Unreadable
from handraise_worker.forums.markup import html_to_text
from handraise_worker.forums.translate import EPOCH, Id, edit_time, read_posts, set_branches, shaped, utc


class _Author(Struct):
    id: Id = 0
    fullname: str | None = None


class _Post(Struct):
    id: Id
    message: str
    subject: str = ""
    parentid: Id = 0
    author: dict[str, Any] = {}
    timecreated: datetime | None = None
    timemodified: datetime | None = None
    isdeleted: bool = False
    isprivatereply: bool = False
    capabilities: dict[str, Any] = {}


def to_thread(discussion_id: str, raw_posts: list[Any], url: str) -> Thread:
    """Moodle gives posts no role. The discussion's state is in the list, not here."""
    openers: list[_Post] = []

    def translate(raw: Any) -> Post:
        source = shaped(raw, _Post, "The post")
        if not source.parentid:
            openers.append(source)
        return _to_post(source, url)

    posts = read_posts(raw_posts, translate, thread_id=discussion_id)
    if not posts:
        raise Unreadable("Moodle sent a discussion with no posts.")
    set_branches(posts, str(openers[0].id) if openers else posts[0].id)
    title = openers[0].subject if openers else ""
    return Thread(id=discussion_id, title=title, posts=in_order(posts), url=url, records_replies=True)


def _to_post(source: _Post, url: str) -> Post:
    # A deleted or hidden post keeps its place in the tree, but has no creation time and only stock text.
    is_gone = source.isdeleted or source.capabilities.get("view") is False
    created_at = source.timecreated or (source.timemodified or EPOCH if is_gone else None)
    if created_at is None:
        raise Unreadable("The post has no usable `timecreated`.")
    author = shaped(source.author, _Author, "The author")
    return Post(
        id=str(source.id),
        author=str(author.id) if author.id else None,
        role="student",
        created_at=utc(created_at),
        text="" if is_gone else html_to_text(source.message),
        html=None if is_gone else source.message,
        url=f"{url}#p{source.id}",
        deleted=is_gone,
        edited_at=edit_time(created_at, source.timemodified),
        name=author.fullname if author.id else None,
        reply_to=str(source.parentid) if source.parentid else None,
        private=source.isprivatereply,
    )
