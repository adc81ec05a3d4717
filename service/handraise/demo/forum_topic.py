"""One thread of the local forum, written out as Discourse writes a topic."""

import zlib
from collections.abc import Collection
from datetime import datetime
from html import escape
from typing import Any

from msgspec.structs import replace

from handraise_models.threads import Post, Thread

CHUNK_SIZE = 20
_POST_TYPES = {"post": 1, "bot": 1, "notice": 3, "note": 4}
_LIKE = 2

_PAGE = """<!doctype html><html lang="en"><meta charset="utf-8"><title>{title}</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>body{{font:16px/1.5 system-ui;max-width:44rem;margin:2rem auto;padding:0 1rem;color:#222}}
article{{border-top:1px solid #ddd;padding:1rem 0}}small{{color:#666}}p{{white-space:pre-wrap}}</style>
<small>This invented forum stands in for your own, where you would reply.</small><h1>{title}</h1>{posts}</html>"""


class Topic:
    def __init__(self, thread: Thread, category_id: int) -> None:
        self.thread = replace(thread, posts=[])
        self.category_id = category_id
        self.created_at = self.bumped_at = thread.posts[0].created_at
        self._numbers: dict[str, int] = {}
        self._highest_number = 0
        for post in thread.posts:
            self.add(post)

    def add(self, post: Post) -> None:
        self.thread.posts.append(post)
        self._highest_number += 1
        self._numbers[post.id] = self._highest_number
        # Whispers, small actions, edits and deletions leave a topic where it is in the list.
        if post.kind in ("post", "bot"):
            self.bumped_at = max(self.bumped_at, post.created_at)

    def edit(self, post_id: str, changes: dict[str, Any]) -> None:
        index = self._index(post_id)
        self.thread.posts[index] = replace(self.thread.posts[index], **{"html": None, **changes})

    def remove(self, post_id: str) -> Post:
        return self.thread.posts.pop(self._index(post_id))

    def row(self) -> dict[str, Any]:
        thread = self.thread
        public = [post for post in thread.posts if post.kind != "note"]
        return {
            "id": int(thread.id),
            "title": thread.title,
            "slug": "topic",
            "category_id": self.category_id,
            "archetype": "regular",
            "created_at": _time(self.created_at),
            "bumped_at": _time(self.bumped_at),
            "last_posted_at": _time(public[-1].created_at) if public else None,
            "posts_count": len(public),
            "highest_post_number": self._highest_number,
            "like_count": sum(post.votes for post in public),
            "pinned": thread.pinned,
            "closed": thread.closed,
            "archived": False,
            "visible": True,
            "has_accepted_answer": any(post.accepted for post in public),
        }

    def json(self) -> dict[str, Any]:
        ids = [post.id for post in self.thread.posts]
        stream = {**self.posts_json(ids[:CHUNK_SIZE])["post_stream"], "stream": [int(id) for id in ids]}
        return {**self.row(), "chunk_size": CHUNK_SIZE, "post_stream": stream}

    def posts_json(self, ids: Collection[str]) -> dict[str, Any]:
        posts = [self._post_json(post) for post in self.thread.posts if post.id in ids]
        return {"id": int(self.thread.id), "post_stream": {"posts": posts}}

    def page(self) -> str:
        posts = "".join(
            f"<article><b>{escape(post.name or _username(post))}</b> "
            f"<small>{post.created_at:%d %b %Y, %H:%M %Z}</small><p>{escape(post.text)}</p></article>"
            for post in self.thread.posts
            if post.kind in ("post", "bot") and not post.deleted
        )
        return _PAGE.format(title=escape(self.thread.title), posts=posts)

    def _index(self, post_id: str) -> int:
        return [post.id for post in self.thread.posts].index(post_id)

    def _post_json(self, post: Post) -> dict[str, Any]:
        raw = {
            "id": int(post.id),
            "topic_id": int(self.thread.id),
            "post_number": self._numbers[post.id],
            "post_type": _POST_TYPES[post.kind],
            "reply_to_post_number": self._numbers.get(post.reply_to or ""),
            "user_id": -1 if post.kind == "bot" else zlib.crc32(_username(post).encode()),
            "username": _username(post),
            "name": post.name,
            "user_title": post.user_title,
            "primary_group_name": post.groups[0] if post.groups else None,
            "staff": post.role == "staff",
            "moderator": post.role == "staff",
            "admin": False,
            "cooked": post.html or self._cook(post),
            "created_at": _time(post.created_at),
            "updated_at": _time(post.edited_at or post.created_at),
            "version": 2 if post.edited_at else 1,
            "user_deleted": post.deleted,
            "deleted_at": None,
            "accepted_answer": post.accepted,
            "actions_summary": [{"id": _LIKE, "count": post.votes}] if post.votes else [],
        }
        if post.kind == "notice":
            closes = post.created_at == self.thread.closed_at
            raw["action_code"] = "closed.enabled" if closes else "visible.enabled"
        return raw

    def _cook(self, post: Post) -> str:
        quotes = "".join(
            f'<aside class="quote" data-post="{self._numbers[quoted.id]}" data-topic="{self.thread.id}">'
            f"<blockquote><p>{escape(quoted.text)}</p></blockquote></aside>"
            for quoted in (self.thread.posts if post.quotes else ())
            if quoted.id in post.quotes
        )
        mentions = "".join(f'<a class="mention" href="/u/{name}">@{name}</a> ' for name in map(escape, post.mentions))
        paragraphs = escape(post.text).replace("\n\n", "</p><p>").replace("\n", "<br>")
        return f"{quotes}<p>{mentions}{paragraphs}</p>"


def _username(post: Post) -> str:
    """Discourse's anonymous mode posts from an account of its own."""
    return post.author or f"anonymous{post.id}"


def _time(moment: datetime) -> str:
    return moment.isoformat().replace("+00:00", "Z")
