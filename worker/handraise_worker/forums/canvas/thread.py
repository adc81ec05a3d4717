"""A Canvas topic and its entries as one Thread, in which each top-level entry starts a branch."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from msgspec import Struct

from handraise_models.threads import Post, Thread, in_order
from handraise_worker.forums.errors import Unreadable
from handraise_worker.forums.markup import read_html
from handraise_worker.forums.translate import (
    EPOCH,
    Id,
    edit_time,
    opener_id,
    placeholder,
    read_posts,
    set_branches,
    shaped,
    utc,
)

ANONYMOUS_TOPIC = "[Canvas does not let its API read this anonymous topic. Open it in Canvas.]"


class GroupTopic(Struct):
    id: Id
    group_id: Id


class _Section(Struct):
    name: str


class Topic(Struct):
    id: Id
    title: str = ""
    message: str = ""
    author: dict[str, Any] = {}
    created_at: datetime | None = None
    posted_at: datetime | None = None
    last_reply_at: datetime | None = None
    discussion_subentry_count: int = 0
    anonymous_state: str = ""
    is_announcement: bool = False
    pinned: bool = False
    locked: bool = False
    published: bool = True
    sections: list[_Section] = []
    group_topic_children: list[GroupTopic] = []

    @property
    def opened_at(self) -> datetime:
        return utc(self.created_at or self.posted_at or self.last_reply_at or EPOCH)


class User(Struct):
    id: Id | None = None
    display_name: str | None = None
    name: str | None = None


class _Entry(Struct):
    id: Id
    created_at: datetime
    message: str | None = None
    user_id: Id | None = None
    user_name: str | None = None
    parent_id: Id | None = None
    updated_at: datetime | None = None
    editor_id: Id | None = None
    deleted: bool = False
    rating_sum: int = 0
    attachment: dict[str, Any] = {}


def to_thread(topic: Topic, entries: list[Any], names: Mapping[str, str | None], url: str) -> Thread:
    """`entries` is flat, and a later copy of an entry replaces an earlier one. Canvas gives posts no role."""

    def translate(raw: Any) -> Post:
        if isinstance(raw, dict) and raw.get("deleted") and not raw.get("created_at"):
            raw = {**raw, "created_at": topic.opened_at}
        return _to_post(shaped(raw, _Entry, "The entry"), names, url)

    posts = [_opener(topic, url), *read_posts(entries, translate, thread_id=topic.id, opened_at=topic.opened_at)]
    posts = in_order(posts)
    set_branches(posts)
    return _thread(topic, posts, url)


def anonymous_thread(topic: Topic, url: str) -> Thread:
    """All that the list shows of an anonymous topic. New replies appear as one placeholder, which waits."""
    posts = [_opener(topic, url)]
    if count := topic.discussion_subentry_count:
        # The id changes with the count, so marking it handled does not hide the next reply.
        latest = max(utc(topic.last_reply_at or EPOCH), topic.opened_at)
        posts.append(placeholder(f"{opener_id(topic.id)}-replies-{count}", latest, ANONYMOUS_TOPIC))
    return _thread(topic, posts, url)


def _thread(topic: Topic, posts: list[Post], url: str) -> Thread:
    return Thread(
        id=str(topic.id),
        title=topic.title,
        forum="Announcements" if topic.is_announcement else "Discussions",
        posts=posts,
        url=url,
        cohort=", ".join(section.name for section in topic.sections) or None,
        pinned=topic.pinned,
        closed=topic.locked,
        records_replies=True,
    )


def _opener(topic: Topic, url: str) -> Post:
    author = shaped(topic.author, User, "The author")
    entry = _Entry(opener_id(topic.id), topic.opened_at, topic.message, author.id, author.display_name)
    post = _to_post(entry, {}, url)
    post.url = url
    # Only staff can announce. A topic with no author and no anonymity was copied in with the course.
    if topic.is_announcement or (author.id is None and not topic.anonymous_state):
        post.role = "staff"
    return post


def _to_post(entry: _Entry, names: Mapping[str, str | None], url: str) -> Post:
    if entry.message is None and not (entry.deleted or entry.attachment):
        raise Unreadable("The entry has no usable `message`.")
    words = read_html(entry.message or "")
    author = None if entry.user_id is None else str(entry.user_id)
    return Post(
        id=str(entry.id),
        author=author,
        role="student",
        created_at=utc(entry.created_at),
        text=f"{words.text}\n\n[attachment]".strip() if entry.attachment else words.text,
        html=entry.message or None,
        url=f"{url}?entry_id={entry.id}",
        deleted=entry.deleted,
        edited_at=edit_time(entry.created_at, entry.updated_at) if entry.editor_id else None,
        name=names.get(author) or entry.user_name if author else None,
        reply_to=None if entry.parent_id is None else str(entry.parent_id),
        mentions=tuple(dict.fromkeys(words.mentions)),
        votes=entry.rating_sum,
    )
