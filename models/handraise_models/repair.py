"""What every thread goes through on entry: safe strings, UTC times, ordered posts and the limits."""

import json
import re
from datetime import UTC, datetime

import msgspec
from msgspec.structs import replace

from handraise_models.errors import HandraiseError
from handraise_models.threads import MAX_POST_BYTES, MAX_POSTS_PER_THREAD, Post, Thread, in_order

MAX_ID_LENGTH = 255
TOO_LARGE_TO_SHOW = "[This post is too large to show here. Read it on the forum.]"
TOO_MANY_POSTS = f"the thread has more than the limit of {MAX_POSTS_PER_THREAD:,} posts"
POST_TOO_LARGE = f"a post's text is larger than the limit of {MAX_POST_BYTES // 1_000_000} MB"

# Programs write year 1 or 9999 for "not set", and adding days to those overflows.
_YEARS = range(1970, 9000)
_MAX_BYTES_PER_CHARACTER = 4
_SUSPECT_ESCAPE = re.compile(rb"\\u(?:0000|[dD][89a-fA-F])")
# An escaped backslash and a whole surrogate pair are matched so that they are stepped over.
_ESCAPE = re.compile(rb"(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|(\\ud[89a-f]\w\w)|\\u0000", re.IGNORECASE)


def repaired_json(document: bytes) -> bytes:
    """Databases refuse NUL, which is dropped, and lone surrogates, which become the replacement character."""
    if not _SUSPECT_ESCAPE.search(document):
        return document
    return _ESCAPE.sub(lambda match: rb"\ufffd" if match[2] else match[1] or b"", document)


def repaired(thread: Thread) -> Thread:
    """The thread with safe strings, times in UTC and posts in order. The argument may be changed."""
    try:
        is_clean = rb"\u0000" not in msgspec.json.encode(thread)
    except UnicodeEncodeError:
        is_clean = False
    if not is_clean:
        escaped = json.dumps(msgspec.to_builtins(thread)).encode()
        thread = msgspec.json.decode(repaired_json(escaped), type=Thread)
    return settled(thread)


def settled(thread: Thread) -> Thread:
    """`repaired`, for a thread whose strings are known to be safe. A time with no zone is taken as UTC."""
    for post in thread.posts:
        if post.created_at.tzinfo is not UTC:
            post.created_at = _in_utc(post.created_at)
        if post.edited_at:
            post.edited_at = _if_set(post.edited_at)
    if thread.closed_at:
        thread.closed_at = _if_set(thread.closed_at)
    if thread.deadlines:
        thread.deadlines = tuple(filter(None, map(_if_set, thread.deadlines)))
    if len(thread.posts) > 1:
        thread.posts = in_order(thread.posts)
    return thread


def _if_set(time: datetime) -> datetime | None:
    return _in_utc(time) if time.year in _YEARS else None


def _in_utc(time: datetime) -> datetime:
    try:
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except OverflowError:
        return time.replace(tzinfo=UTC)


def check(thread: Thread, place: str) -> None:
    """Refuse a thread from a file if it is past a limit, or if keeping each id once would lose a post."""
    if len(thread.posts) > MAX_POSTS_PER_THREAD:
        raise HandraiseError(f"{place}: {TOO_MANY_POSTS}")
    by_id: dict[str, Post] = {}
    for post in thread.posts:
        if is_too_large(post.text):
            raise HandraiseError(f"{place}: {POST_TOO_LARGE}")
        if post.created_at.year not in _YEARS:
            raise HandraiseError(f"{place}: a post is dated in the year {post.created_at.year}. Correct its date")
        if post.author and len(post.author) > MAX_ID_LENGTH:
            raise HandraiseError(f"{place}: an author's id is longer than the limit of {MAX_ID_LENGTH} characters")
        first = by_id.setdefault(post.id, post)
        if first is not post and (first.author, first.created_at) != (post.author, post.created_at):
            raise HandraiseError(f"{place}: two different posts have the id {post.id[:MAX_ID_LENGTH]!r}")
    if not thread.id or "" in by_id:
        raise HandraiseError(f"{place}: an id is empty")
    if max(map(len, (thread.id, *by_id))) > MAX_ID_LENGTH:
        raise HandraiseError(f"{place}: an id is longer than the limit of {MAX_ID_LENGTH} characters")


def is_too_large(text: str) -> bool:
    might_be = len(text) > MAX_POST_BYTES // _MAX_BYTES_PER_CHARACTER
    return might_be and len(text.encode(errors="replace")) > MAX_POST_BYTES


def within_limits(thread: Thread) -> Thread:
    """A repaired thread from a live forum, cut to the limits so that the rest of the course carries on.

    An oversized post becomes a placeholder that still waits. An overlong thread keeps its opener and newest posts.
    """
    posts = thread.posts
    if len(posts) > MAX_POSTS_PER_THREAD:
        posts = [posts[0], *posts[1 - MAX_POSTS_PER_THREAD :]]
    dates = [post.created_at for post in posts if post.created_at.year in _YEARS]
    # The thread's latest date keeps a misdated post in the queue, and after any answer that it may follow.
    latest = max(dates, default=datetime(_YEARS.start, 1, 1, tzinfo=UTC))
    shown = [_shown(post, latest) for post in posts]
    return replace(thread, posts=shown if len(dates) == len(posts) else in_order(shown))


def _shown(post: Post, latest: datetime) -> Post:
    if post.created_at.year not in _YEARS:
        post = replace(post, created_at=latest)
    if post.author and len(post.author) > MAX_ID_LENGTH:
        post = replace(post, author=post.author[:MAX_ID_LENGTH])
    if is_too_large(post.text):
        return replace(post, text=TOO_LARGE_TO_SHOW, html=None, unreadable=True)
    return replace(post, html=None) if post.html and is_too_large(post.html) else post
