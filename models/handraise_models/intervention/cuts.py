"""A cut is a thread as it stood at one post. Every score and every label belongs to one."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from handraise_models.threads import Post, Thread

PostKey = tuple[str, str]
"""A thread's id and a post's."""


class Cut(NamedTuple):
    """The thread up to and including `posts[index]`. Cuts of one thread share the Thread object."""

    thread: Thread
    index: int  # type: ignore[assignment]  # Hides tuple.index, which nothing needs.

    @property
    def post(self) -> Post:
        return self.thread.posts[self.index]

    @property
    def key(self) -> PostKey:
        return self.thread.id, self.post.id


def student_cuts(thread: Thread) -> list[Cut]:
    return [Cut(thread, index) for index, post in enumerate(thread.posts) if post.by_student]


def last_cut(thread: Thread) -> Cut:
    return Cut(thread, len(thread.posts) - 1)


def lone_post(text: str) -> Cut:
    """A student's text with no title, date or replies."""
    post = Post(id="", author="", role="student", created_at=datetime.fromtimestamp(0, UTC), text=text)
    return Cut(Thread(id="", title="", posts=[post]), 0)


def in_blocks(cuts: Sequence[Cut], size: int = 2000) -> Iterator[Sequence[Cut]]:
    """Keeps memory flat, however many cuts are scored."""
    return (cuts[start : start + size] for start in range(0, len(cuts), size))
