"""Puts one thread's pieces together."""

import hashlib
from collections import Counter

from msgspec.structs import replace

from handraise_models.errors import HandraiseError
from handraise_models.threads import Post, Thread
from handraise_worker.forums.files.pieces import Piece
from handraise_worker.forums.translate import set_branches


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


def _check_is_one_thread(pieces: list[Piece]) -> None:
    """Each sheet or forum may number its threads from 1. A renamed or a moved thread differs in only one way."""
    headed = [
        (piece.place, heading) for piece in pieces if (heading := piece.heading) and heading.title and heading.forum
    ]
    for place, heading in headed[1:]:
        first_place, first = headed[0]
        if heading.forum != first.forum and heading.title.removeprefix("Re: ") != first.title.removeprefix("Re: "):
            raise HandraiseError(
                f"{place}: the thread {heading.id[:40]!r} has another title and forum than at {first_place}. "
                "Give each thread its own id, or if it is one thread, leave the column out with --column forum="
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
