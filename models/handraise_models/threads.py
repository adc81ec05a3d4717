"""Thread and Post: the one shape that every forum is turned into."""

from datetime import datetime
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

MAX_POST_BYTES = 1_000_000
MAX_POSTS_PER_THREAD = 50_000
MAX_NESTING = 200

Role = Literal["student", "staff"]
Kind = Literal["post", "bot", "notice", "note"]
"""A person's post, a bot's, a system notice, or a note that only staff can see."""


class Post(Struct, kw_only=True, omit_defaults=True, gc=False):
    id: str
    author: str | None
    """The platform's id for the writer, or None for an anonymous post."""
    role: Role
    created_at: datetime
    text: str
    """The writer's own words as plain text, without what they quote."""
    html: str | None = None
    """The post as the forum shows it. It is not yet sanitised."""
    url: str | None = None
    kind: Kind = "post"
    deleted: bool = False
    unreadable: bool = False
    """A placeholder for a post that was too large or malformed. It cannot be scored, so it is flagged."""
    edited_at: datetime | None = None

    name: str | None = None
    alias: str | None = None
    """What the platform calls an anonymous writer within this thread."""
    groups: tuple[str, ...] = ()
    user_title: str | None = None

    reply_to: str | None = None
    """The id of the post that this one answers."""
    quotes: tuple[str, ...] = ()
    """The ids of quoted posts."""
    mentions: tuple[str, ...] = ()
    """The author ids of mentioned people."""
    branch: str | None = None
    """For a nested reply, the id of the top-level post that it sits under."""
    private: bool = False
    """Only staff and the writer of `reply_to` can read it."""
    unresolved: bool = False
    """The platform marks this follow-up as still open."""
    accepted: bool = False
    endorsed: bool = False
    votes: int = 0

    @property
    def counts(self) -> bool:
        """Whether this post can start or end a wait."""
        return self.kind == "post" and not self.deleted

    @property
    def by_student(self) -> bool:
        return self.role == "student" and self.kind == "post" and not self.deleted

    @property
    def is_addressed(self) -> bool:
        """Whether it says whom it answers."""
        return bool(self.reply_to or self.quotes or self.mentions or self.branch or self.private)

    @property
    def writer(self) -> str:
        """Tells writers apart within a thread: each anonymous post is its own student, unless it has an alias."""
        if self.author is not None:
            return f"author:{self.author}"
        return f"alias:{self.alias}" if self.alias else f"post:{self.id}"


class Thread(Struct, kw_only=True, omit_defaults=True):
    id: str
    title: str
    forum: str | None = None
    posts: list[Post]
    """Oldest first, as `in_order` leaves them."""
    url: str | None = None
    cohort: str | None = None
    private: bool = False
    pinned: bool = False
    resolved: bool = False
    closed: bool = False
    closed_at: datetime | None = None
    """When it was closed. A closed thread without it counts as closed after its last post."""
    records_replies: bool = False
    """The source says whom posts answer, so a post that names nobody really names nobody."""
    deadlines: tuple[datetime, ...] = ()
    """The course's deadlines, which give the landmark features."""


def without_deleted(thread: Thread) -> Thread:
    """The same waits with fewer posts: a deleted one stays only if it opens the thread or another refers to it."""
    shown = [post for post in thread.posts if not post.deleted]
    needed = {id for post in shown for id in (post.id, post.reply_to, post.branch, *post.quotes)}
    posts = [post for index, post in enumerate(thread.posts) if index == 0 or post.id in needed]
    dropped_replies = any(post.is_addressed for post in thread.posts) and not any(post.is_addressed for post in posts)
    return replace(thread, posts=posts, records_replies=thread.records_replies or dropped_replies)


def in_order(posts: list[Post]) -> list[Post]:
    """Oldest first, each id once. Ties go by id, so the order of arrival never matters."""
    latest_copies = {post.id: post for post in posts}
    # Length before text puts "9" ahead of "10".
    return sorted(latest_copies.values(), key=lambda post: (post.created_at, len(post.id), post.id))
