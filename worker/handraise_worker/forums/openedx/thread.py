"""An Open edX thread, its responses and their comments as a Thread."""

from collections.abc import Collection, Mapping
from datetime import datetime
from typing import Any

from msgspec import Struct

from handraise_models.threads import Post, Thread, in_order
from handraise_worker.forums.errors import Unreadable
from handraise_worker.forums.markup import html_to_text
from handraise_worker.forums.translate import Id, edit_time, opener_id, read_posts, set_branches, shaped, utc


class Heading(Struct):
    id: Id
    type: str = "discussion"
    title: str = ""
    topic_id: str = ""
    group_id: Id | None = None
    group_name: str = ""
    pinned: bool = False
    closed: bool = False
    has_endorsed: bool = False

    @property
    def is_question(self) -> bool:
        return self.type == "question"


class _Post(Struct):
    id: Id
    created_at: datetime
    rendered_body: str | None = None
    raw_body: str | None = None
    parent_id: Id | None = None
    author: str = ""
    author_label: str = ""
    anonymous: bool = False
    anonymous_to_peers: bool = False
    updated_at: datetime | None = None
    last_edit: dict[str, Any] = {}
    endorsed: bool = False
    vote_count: int = 0


def to_thread(
    raw: Any, replies: list[Any], *, url: str, topics: Mapping[str, str], staff_labels: Collection[str]
) -> Thread:
    """`replies` holds responses and comments alike. `staff_labels` are in lower case."""
    heading = shaped(raw, Heading, "The thread")

    def translate(raw_post: Any) -> Post:
        source = shaped(raw_post, _Post, "The post")
        if source.rendered_body is None and source.raw_body is None:
            raise Unreadable("The post has no body.")
        author = None if source.anonymous or source.anonymous_to_peers else source.author or None
        return Post(
            id=str(source.id),
            author=author,
            role="staff" if source.author_label.lower() in staff_labels else "student",
            created_at=utc(source.created_at),
            text=html_to_text(source.rendered_body) if source.rendered_body else source.raw_body or "",
            html=source.rendered_body or None,
            url=url,
            edited_at=edit_time(source.created_at, source.updated_at) if source.last_edit else None,
            name=author,
            groups=(source.author_label,) if author and source.author_label else (),
            reply_to=None if source.parent_id is None else str(source.parent_id),
            # In a question, endorsing a response marks it as the answer. In a discussion it is only praise.
            accepted=source.endorsed and heading.is_question and source.parent_id is None,
            endorsed=source.endorsed,
            votes=source.vote_count,
        )

    posts = read_posts([{**raw, "id": opener_id(heading.id)}, *replies], translate, thread_id=heading.id)
    set_branches(posts)
    return Thread(
        id=str(heading.id),
        title=heading.title,
        forum=topics.get(heading.topic_id, heading.topic_id) or None,
        posts=in_order(posts),
        url=url,
        cohort=heading.group_name or (None if heading.group_id is None else str(heading.group_id)),
        pinned=heading.pinned,
        resolved=heading.is_question and heading.has_endorsed,
        closed=heading.closed,
        records_replies=True,
    )
