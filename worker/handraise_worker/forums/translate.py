"""What every platform's translation shares: tolerant reading of JSON, times, placeholders and reply trees."""

import hashlib
import json
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from handraise_models.threads import MAX_POSTS_PER_THREAD, Post
from handraise_worker.forums.errors import Unreadable

PLACEHOLDER = "[This post could not be read. Open it on the forum.]"
EPOCH = datetime.fromtimestamp(0, UTC)

Id = int | str
Shape = TypeVar("Shape", bound=Struct)

# msgspec raises ValidationError, a ValueError, and UnicodeEncodeError for a lone surrogate where it expects a number.
_MISFIT = (msgspec.ValidationError, ValueError, OverflowError)


def shaped(raw: Any, shape: type[Shape], what: str) -> Shape:
    """Read the fields that `shape` names. An optional one that is null or of another type takes its default."""
    if not isinstance(raw, dict):
        raise Unreadable(f"{what} is not a JSON object.")
    given = {name: raw[name] for name in shape.__struct_encode_fields__ if raw.get(name) is not None}
    try:
        return msgspec.convert(given, shape, strict=False)
    except _MISFIT:
        return shape(**_usable_fields(given, shape, what))


def _usable_fields(given: dict[str, Any], shape: type[Struct], what: str) -> dict[str, Any]:
    usable = {}
    for field in msgspec.structs.fields(shape):
        try:
            usable[field.name] = msgspec.convert(given[field.encode_name], field.type, strict=False)
        except (KeyError, *_MISFIT):
            if field.required:
                raise Unreadable(f"{what} has no usable `{field.encode_name}`.") from None
    return usable


def rows_at(raw: Any, *path: str, what: str) -> list[Any]:
    """The list under these keys. Its absence is an error, never an empty list, which would read as deletions."""
    for key in path:
        raw = raw.get(key) if isinstance(raw, dict) else None
    if not isinstance(raw, list):
        raise Unreadable(f"{what} has no `{'.'.join(path)}` list." if path else f"{what} is not a list.")
    return raw


def utc(moment: datetime) -> datetime:
    try:
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except OverflowError:
        raise Unreadable("A date is out of range.") from None


def edit_time(created_at: datetime, updated_at: datetime | None) -> datetime | None:
    return utc(updated_at) if updated_at and utc(updated_at) > utc(created_at) else None


def fingerprint(row: dict[str, Any], fields: Iterable[str]) -> str:
    values = json.dumps([row.get(name) for name in fields])
    return hashlib.blake2b(values.encode(), digest_size=12).hexdigest()


def opener_id(thread_id: Id) -> str:
    """A post id for the opening post, where threads and replies are numbered apart and could collide."""
    return f"t{thread_id}"


def check_length(posts: int) -> None:
    if posts > MAX_POSTS_PER_THREAD:
        raise Unreadable(f"A thread has more than {MAX_POSTS_PER_THREAD:,} posts.")


class _Remains(Struct):
    id: Id | None = None
    created_at: datetime | None = None
    timecreated: datetime | None = None


def read_posts(
    raws: Sequence[Any],
    translate: Callable[[Any], Post],
    *,
    thread_id: Id,
    opened_at: datetime = EPOCH,
    strict: bool = False,
) -> list[Post]:
    """Translate each post. A malformed one becomes a placeholder that waits, or with `strict`, an error."""
    check_length(len(raws))
    posts = []
    latest = opened_at
    undated = []
    for position, raw in enumerate(raws, 1):
        try:
            post = translate(raw)
        except Unreadable as error:
            if strict:
                raise Unreadable(f"Post {position}: {error}") from None
            remains = shaped(raw if isinstance(raw, dict) else {}, _Remains, "A post")
            written = remains.created_at or remains.timecreated
            post = placeholder(remains.id or f"{thread_id}-unreadable-{position}", _utc_or(written, latest))
        posts.append(post)
        latest = max(latest, post.created_at)
        if post.created_at == EPOCH:
            undated.append(post)
    earliest = min((post.created_at for post in posts if post.created_at != EPOCH), default=EPOCH)
    for post in undated:
        post.created_at = earliest
    return posts


def _utc_or(moment: datetime | None, otherwise: datetime) -> datetime:
    try:
        return utc(moment) if moment else otherwise
    except Unreadable:
        return otherwise


def placeholder(post_id: Id, created_at: datetime, text: str = PLACEHOLDER) -> Post:
    return Post(id=str(post_id), author=None, role="student", created_at=created_at, text=text, unreadable=True)


def flatten(top_level: Iterable[Any], children_key: str) -> list[Any]:
    """A tree of replies as a list, parents first, each with the `parent_id` that its place gives it."""
    flat = []
    pending: list[tuple[Any, Any]] = [(raw, None) for raw in top_level][::-1]
    while pending:
        raw, parent_id = pending.pop()
        if isinstance(raw, dict):
            raw = raw if parent_id is None else {**raw, "parent_id": parent_id}
            if raw.get(children_key) is not None:
                children = rows_at(raw, children_key, what="A reply")
                pending.extend((child, raw.get("id")) for child in reversed(children))
        flat.append(raw)
    return flat


def set_branches(posts: Sequence[Post], opener: str | None = None) -> None:
    """Give each nested reply the top-level post that it sits under, by following `reply_to` up to the opener."""
    parents = {post.id: post.reply_to for post in posts if post.reply_to and post.reply_to != opener}
    tops: dict[str, str] = {}
    for post in posts:
        trail = set()
        top = post.id
        while top in parents and top not in tops and top not in trail:
            trail.add(top)
            top = parents[top]
        tops.update(dict.fromkeys(trail, tops.get(top, top)))
        post.branch = tops.get(post.id)
