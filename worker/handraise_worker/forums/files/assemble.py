"""Puts one thread's pieces together."""

import hashlib
import re
from collections import Counter

from msgspec.structs import replace

from handraise_models.errors import HandraiseError
from handraise_models.threads import Post, Thread
from handraise_worker.forums.files.pieces import Piece
from handraise_worker.forums.translate import set_branches

_RE = re.compile(r"\A(?:re: *)+", re.IGNORECASE)


def assemble(pieces: list[Piece]) -> Thread:
    _check_is_one_thread(pieces)
    # Rows with equal times keep the file's order, unless the file lists the newest first.
    newest_first = pieces[0].post.created_at > pieces[-1].post.created_at
    pieces = sorted(reversed(pieces) if newest_first else pieces, key=lambda piece: piece.post.created_at)
    posts = [piece.post for piece in pieces]
    _make_up_ids([post for post in posts if not post.id], pieces[0].thread)
    # Of two copies of a post, the one that comes last is kept.
    posts.sort(key=lambda post: post.edited_at or post.created_at)

    opener = next((piece for piece in pieces if piece.opens), None)
    headings = [piece.heading for piece in [opener or pieces[0], *pieces] if piece.heading]
    heading = headings[0] if headings else Thread(id=pieces[0].thread, title="", posts=[])
    records_replies = link_replies(posts, (opener or pieces[0]).post.id)
    if opener and opener.endorsing_accepts:
        for post in posts:
            post.accepted = post.endorsed and post.reply_to is None
    return replace(
        heading,
        title=next((other.title for other in headings if other.title), ""),
        forum=next((other.forum for other in headings if other.forum), None),
        posts=posts,
        resolved=any(post.accepted for post in posts),
        records_replies=records_replies or heading.records_replies,
    )


def link_replies(posts: list[Post], opener: str) -> bool:
    """Turn each post's parent into whom it addresses, and say whether any post had one."""
    known = {post.id for post in posts}
    has_parents = any(post.reply_to in known for post in posts)
    for post in posts:
        # Every top-level reply has the opener as its parent, so that says nothing of whom it is for.
        if post.reply_to not in known or post.reply_to == post.id or (post.reply_to == opener and not post.private):
            post.reply_to = None
    set_branches(posts, opener)
    return has_parents


def without_re(title: str) -> str:
    return _RE.sub("", title)


def _check_is_one_thread(pieces: list[Piece]) -> None:
    """Each sheet or forum may number its threads from 1. A renamed or a moved thread differs in only one way."""
    titled = [(piece, without_re(piece.heading.title)) for piece in pieces if piece.heading and piece.heading.title]
    filed = [(piece, title, forum) for piece, title in titled if piece.heading and (forum := piece.heading.forum)]
    for piece, title, forum in filed[1:]:
        first, first_title, first_forum = filed[0]
        # Where the title is the id, a thread that was moved looks like two of one name.
        if forum != first_forum and (title != first_title or title == piece.thread):
            raise _two_threads(first, piece, "forum" if title == first_title else "title and forum", "forum")
    # Of the same thread, another sheet repeats a title or, if it was renamed since, a post.
    marks: dict[str, set[object]] = {}
    for piece, title in titled:
        marks.setdefault(piece.sheet, set()).update([title, (piece.post.author, piece.post.created_at)])
    for sheet in list(marks)[1:]:
        if marks[sheet].isdisjoint(marks[titled[0][0].sheet]):
            raise _two_threads(titled[0][0], next(one for one, _ in titled if one.sheet == sheet), "title", "title")


def _two_threads(first: Piece, second: Piece, difference: str, field: str) -> HandraiseError:
    return HandraiseError(
        f"{second.place}: the thread {second.thread[:40]!r} has another {difference} than at {first.place}. "
        f"Give each thread its own id, or if it is one thread, leave the column out with --column {field}="
    )


def _make_up_ids(posts: list[Post], thread: str) -> None:
    """Ids that a newer export will give again, even after an edit, and that sort as their rows do."""
    ids: dict[tuple[str, str | None, str], str] = {}
    at_the_time: Counter[str] = Counter()
    for post in posts:
        time = f"{post.created_at:%Y%m%d%H%M%S}"
        row = (time, post.author, post.text)
        if row not in ids:
            at_the_time[time] += 1
            who = hashlib.blake2b(repr((thread, post.author)).encode(), digest_size=6).hexdigest()
            ids[row] = f"{time}-{at_the_time[time]}-{who}"
        post.id = ids[row]
