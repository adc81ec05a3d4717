"""A Discourse topic's JSON as a Thread, for the live forum and for saved topics alike."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any
from urllib.parse import quote

from msgspec import Struct

from handraise_models.threads import Kind, Post, Thread, in_order
from handraise_worker.forums.discourse.quotes import with_quotes_cooked
from handraise_worker.forums.markup import Words, read_html
from handraise_worker.forums.translate import EPOCH, Id, edit_time, read_posts, rows_at, shaped, utc

_SMALL_ACTION = 3
_WHISPER = 4
_LIKE = 2
_CLOSING_ACTIONS = ("closed", "autoclosed", "archived")


class _Topic(Struct):
    id: Id
    title: str = ""
    slug: str = ""
    category_id: Id | None = None
    created_at: datetime = EPOCH
    archetype: str = "regular"
    pinned: bool = False
    pinned_globally: bool = False
    closed: bool = False
    archived: bool = False
    accepted_answer: dict[str, Any] = {}


class _Action(Struct):
    id: int
    count: int = 0


class _Post(Struct):
    id: Id
    created_at: datetime
    cooked: str
    post_number: int = 0
    post_type: int = 1
    action_code: str = ""
    reply_to_post_number: int | None = None
    user_id: int = 0
    username: str = ""
    name: str = ""
    user_title: str = ""
    primary_group_name: str = ""
    staff: bool = False
    admin: bool = False
    moderator: bool = False
    group_moderator: bool = False
    version: int = 1
    updated_at: datetime | None = None
    deleted_at: str = ""
    user_deleted: bool = False
    hidden: bool = False
    accepted_answer: bool = False
    actions_summary: list[_Action] = []


def topic_to_thread(
    raw: Any, *, base: str | None = None, categories: Mapping[str, str] | None = None, strict: bool = False
) -> Thread:
    """`base` is the site's address, for links. `categories` gives names by id; without one, the id is the name.

    Raises `Unreadable` when this is no topic, and with `strict`, when one of its posts is malformed.
    """
    topic = shaped(raw, _Topic, "The topic")
    url = f"{base}/t/{quote(topic.slug, safe='%', errors='replace') or 'topic'}/{topic.id}" if base else None
    read: list[tuple[Post, _Post, Words]] = []

    def translate(raw_post: Any) -> Post:
        if isinstance(raw_post, dict) and raw_post.get("post_type") == _SMALL_ACTION and not raw_post.get("cooked"):
            raw_post = {**raw_post, "cooked": ""}
        source = shaped(raw_post, _Post, "The post")
        source.cooked = with_quotes_cooked(source.cooked)
        words = read_html(source.cooked)
        post = _to_post(source, words.text, topic, url)
        read.append((post, source, words))
        return post

    raw_posts = rows_at(raw, "post_stream", "posts", what="The topic")
    posts = read_posts(raw_posts, translate, thread_id=topic.id, opened_at=utc(topic.created_at), strict=strict)
    _address(read, str(topic.id))
    category = None if topic.category_id is None else str(topic.category_id)
    closed = topic.closed or topic.archived
    return Thread(
        id=str(topic.id),
        title=topic.title,
        forum=(categories or {}).get(category, category) if category else None,
        posts=in_order(posts),
        url=url,
        private=topic.archetype == "private_message",
        pinned=topic.pinned or topic.pinned_globally,
        resolved=any(post.accepted for post in posts),
        closed=closed,
        closed_at=_closing_time([source for _, source, _ in read]) if closed else None,
        records_replies=True,
    )


def _to_post(source: _Post, text: str, topic: _Topic, topic_url: str | None) -> Post:
    groups = {
        "admins": source.admin,
        "moderators": source.moderator,
        "category moderators": source.group_moderator,
        source.primary_group_name: bool(source.primary_group_name),
    }
    is_staff = source.staff or source.admin or source.moderator or source.group_moderator
    return Post(
        id=str(source.id),
        author=source.username or None,
        role="staff" if is_staff else "student",
        created_at=utc(source.created_at),
        text=text,
        html=source.cooked,
        url=f"{topic_url}/{source.post_number}" if topic_url and source.post_number else topic_url,
        kind=_kind(source),
        deleted=source.user_deleted or bool(source.deleted_at),
        # `updated_at` also moves without an edit.
        edited_at=edit_time(source.created_at, source.updated_at) if source.version > 1 else None,
        name=source.name or source.username or None,
        groups=tuple(name for name, is_member in groups.items() if is_member),
        user_title=source.user_title or None,
        accepted=source.accepted_answer or topic.accepted_answer.get("post_number") == source.post_number,
        votes=sum(action.count for action in source.actions_summary if action.id == _LIKE),
    )


def _kind(source: _Post) -> Kind:
    if source.post_type == _SMALL_ACTION or source.action_code:
        return "notice"
    # Only staff can read a post that flags have hidden, and Discourse has a review queue of its own for it.
    if source.post_type == _WHISPER or source.hidden:
        return "note"
    # Discourse gives the system user and every bot a negative id.
    return "bot" if source.user_id < 0 or source.username in ("system", "discobot") else "post"


def _address(read: list[tuple[Post, _Post, Words]], topic_id: str) -> None:
    """Turn post numbers and usernames into the ids of whom each post replies to, quotes and mentions."""
    ids = {str(source.post_number): post.id for post, source, _ in read}
    writers = {post.author.lower(): post.author for post, _, _ in read if post.author}
    for post, source, words in read:
        post.reply_to = ids.get(str(source.reply_to_post_number))
        quotes = []
        mentions = [writers.get(username.lower(), username) for username in words.mentions]
        for quoted in words.quotes:
            if quoted.topic in (topic_id, "") and quoted.post in ids:
                quotes.append(ids[quoted.post])
            elif quoted.username.lower() in writers:
                mentions.append(writers[quoted.username.lower()])
        post.quotes = tuple(dict.fromkeys(quotes))
        post.mentions = tuple(dict.fromkeys(mentions))


def _closing_time(sources: list[_Post]) -> datetime | None:
    closed_at = None
    for source in sorted(sources, key=lambda source: source.post_number):
        action, _, state = source.action_code.partition(".")
        if action in _CLOSING_ACTIONS:
            closed_at = utc(source.created_at) if state == "enabled" else None
    return closed_at
