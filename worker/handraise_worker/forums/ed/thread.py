"""An Ed thread's JSON, with its answers and comments at any depth, as a Thread."""

from collections.abc import Collection
from datetime import datetime
from typing import Any

from msgspec import Struct

from handraise_models.threads import Post, Thread, in_order
from handraise_worker.forums.errors import NotFound, Unreadable
from handraise_worker.forums.markup import html_to_text
from handraise_worker.forums.translate import Id, flatten, opener_id, read_posts, rows_at, set_branches, shaped, utc

STAFF_ROLES = ("tutor", "staff", "admin")


class Heading(Struct):
    id: Id
    title: str = ""
    category: str = ""
    accepted_id: Id | None = None
    unresolved_count: int | None = None
    is_answered: bool = False
    is_megathread: bool = False
    is_pinned: bool = False
    is_locked: bool = False
    is_archived: bool = False
    is_private: bool = False
    deleted_at: str = ""


class User(Struct):
    id: Id = 0
    user_id: Id = 0
    name: str | None = None
    # `role` is the account's role across Ed, not its role in the course.
    course_role: str = ""


class _Post(Struct):
    id: Id
    created_at: datetime
    document: str | None = None
    content: str | None = None
    type: str = ""
    parent_id: Id | None = None
    user_id: Id = 0
    is_anonymous: bool = False
    anonymous_id: Id = 0
    is_private: bool = False
    is_endorsed: bool = False
    is_resolved: bool | None = None
    vote_count: int = 0
    deleted_at: str = ""


def to_thread(answer: Any, *, url: str, staff_roles: Collection[str]) -> Thread:
    raw = answer.get("thread") if isinstance(answer, dict) else None
    heading = shaped(raw, Heading, "Ed's thread")
    if heading.deleted_at:
        raise NotFound("The thread was deleted.")
    raw = answer["thread"]
    raw_users = [raw.get("user"), *(answer["users"] if isinstance(answer.get("users"), list) else ())]
    users = {str(user.id): user for user in (shaped(one, User, "A user") for one in raw_users if isinstance(one, dict))}
    top_level = [
        reply for key in ("answers", "comments") if raw.get(key) for reply in rows_at(raw, key, what="The thread")
    ]
    opener = {**raw, "id": opener_id(heading.id), "type": "", "is_private": False}

    def translate(raw_post: Any) -> Post:
        source = shaped(raw_post, _Post, "The post")
        return _to_post(source, users.get(str(source.user_id), User()), heading, url, staff_roles)

    posts = read_posts([opener, *flatten(top_level, "comments")], translate, thread_id=heading.id)
    set_branches(posts)
    _mark_staff_notes(posts)
    return Thread(
        id=str(heading.id),
        title=heading.title,
        forum=heading.category or None,
        posts=in_order(posts),
        url=url,
        private=heading.is_private,
        pinned=heading.is_pinned,
        resolved=heading.is_answered and not heading.unresolved_count,
        closed=heading.is_locked or heading.is_archived,
        records_replies=True,
    )


def _to_post(source: _Post, user: User, heading: Heading, url: str, staff_roles: Collection[str]) -> Post:
    if source.document is None and source.content is None and not source.deleted_at:
        raise Unreadable("The post has no usable `document`.")
    author = str(source.user_id) if source.user_id and not source.is_anonymous else None
    return Post(
        id=str(source.id),
        author=author,
        role="staff" if user.course_role.lower() in staff_roles else "student",
        created_at=utc(source.created_at),
        text=_text(source),
        url=f"{url}?{source.type}={source.id}" if source.type in ("answer", "comment") else url,
        deleted=bool(source.deleted_at),
        name=user.name if author else None,
        alias=f"Anonymous {source.anonymous_id}" if source.anonymous_id and not author else None,
        groups=(user.course_role,) if author and user.course_role not in ("", "student") else (),
        reply_to=str(source.parent_id) if source.parent_id else None,
        private=source.is_private,
        unresolved=_needs_its_own_reply(source, heading),
        accepted=str(source.id) == str(heading.accepted_id),
        endorsed=source.is_endorsed,
        votes=source.vote_count,
    )


def _text(source: _Post) -> str:
    """`document` is plain text and `content` is XML, which is close enough to HTML."""
    if source.document:
        return source.document.strip()
    return html_to_text((source.content or "").replace("</paragraph>", "</p>"))


def _needs_its_own_reply(source: _Post, heading: Heading) -> bool:
    """An open follow-up, or a megathread's comment, which is a question of its own."""
    if source.type != "comment" or source.parent_id or source.is_resolved:
        return False
    return heading.is_megathread or (source.is_resolved is False and heading.unresolved_count != 0)


def _mark_staff_notes(posts: list[Post]) -> None:
    """Staff's private reply is a note among staff, unless it is under a private comment that a student wrote."""
    seen_by_a_student: set[str | None] = set()
    for post in posts:
        if not post.private:
            continue
        if post.role == "student" or post.reply_to in seen_by_a_student:
            seen_by_a_student.add(post.id)
        else:
            post.kind = "note"
