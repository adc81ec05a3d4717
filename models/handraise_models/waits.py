"""Who is waiting in a thread. The queue, the labels and the reports all ask this module."""

from collections import defaultdict
from collections.abc import Collection, Container, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

from handraise_models.threads import Post, Thread

HORIZON = timedelta(days=7)
"""How long a post has to get its answer before it is labelled, and how long a silent student keeps a row current."""

SMALL_CROWD = 5
"""A staff post to nobody in particular answers everyone only when at most this many are waiting."""


@dataclass(slots=True)
class Wait:
    """One student's posts in one thread that have not been dealt with, oldest first."""

    posts: list[Post]

    @property
    def since(self) -> datetime:
        return self.posts[0].created_at

    @property
    def latest(self) -> Post:
        return self.posts[-1]


def open_waits(thread: Thread, handled: Container[str] = ()) -> list[Wait]:
    """The waits that nothing has ended, longest first. `handled` holds the ids of posts that staff marked handled."""
    if thread.closed and thread.closed_at is None:
        return []
    room = _Room(thread)
    closed_at = thread.closed_at if thread.closed else None
    for post in thread.posts:
        if closed_at and post.created_at > closed_at:
            room.empty()
            closed_at = None
        room.hear(post)
        if post.accepted and post.counts:
            room.empty()
    if closed_at:
        return []
    # Marks apply last, so that handling one student never changes whom a staff post answered.
    undealt = ([post for post in posts if post.id not in handled] for posts in room.waiting.values())
    return sorted((Wait(posts) for posts in undealt if posts), key=lambda wait: wait.since)


def staff_answers(thread: Thread) -> dict[str, Post]:
    """For each student post whose wait staff ended, the staff post that did. Only staff posts count here."""
    room = _Room(thread)
    return {answered.id: post for post in thread.posts for answered in room.hear(post)}


class _Room:
    """Replays a thread post by post, keeping each waiting student's posts."""

    def __init__(self, thread: Thread) -> None:
        posts = thread.posts
        self.by_id = {post.id: post for post in posts}
        self.opening = posts[0] if posts else None
        self.opener = posts[0].writer if posts and posts[0].role == "student" else None
        self.records_replies = thread.records_replies or any(post.is_addressed for post in posts)
        self.waiting: dict[str, list[Post]] = {}
        self.waiting_in_branch: defaultdict[str, set[str]] = defaultdict(set)

    def empty(self) -> None:
        self.waiting.clear()
        self.waiting_in_branch.clear()

    def hear(self, post: Post) -> list[Post]:
        """Take in the next post, and return the student posts that it answers."""
        if not post.counts:
            return []
        if post.role == "student":
            self.waiting.setdefault(post.writer, []).append(post)
            self.waiting_in_branch[post.branch or post.id].add(post.writer)
            return []
        if not self.records_replies:
            answered = [waiting for posts in self.waiting.values() for waiting in posts]
            self.empty()
            return answered
        named_posts = {post.reply_to, *post.quotes}
        return [
            answered
            for writer in self._addressees(post)
            for answered in self._end(writer, by=post, named_posts=named_posts)
        ]

    def _addressees(self, post: Post) -> list[str]:
        if post.private:
            return [writer for writer in self._writers_of([post.reply_to]) if writer in self.waiting]
        named = self._writers_of([post.reply_to, *post.quotes]) | {f"author:{author}" for author in post.mentions}
        named.discard(post.writer)
        crowd: Collection[str]
        if post.branch:
            # A branch is a small thread of its own, opened by its top post.
            crowd, openers = self.waiting_in_branch[post.branch], self._writers_of([post.branch])
        else:
            crowd, openers = self.waiting, {self.opener} if self.opener else set()
        if not named or named & openers:
            named.update(crowd if len(crowd) <= SMALL_CROWD else openers)
        return sorted(writer for writer in named if writer in self.waiting)

    def _writers_of(self, post_ids: Iterable[str | None]) -> set[str]:
        return {self.by_id[post_id].writer for post_id in post_ids if post_id in self.by_id}

    def _end(self, writer: str, by: Post, named_posts: set[str | None]) -> list[Post]:
        answered: list[Post] = []
        left: list[Post] = []
        for post in self.waiting.pop(writer):
            (answered if self._reaches(by, post, named_posts) else left).append(post)
        if left:
            self.waiting[writer] = left
        for top in {post.branch or post.id for post in answered} - {post.branch or post.id for post in left}:
            self.waiting_in_branch[top].remove(writer)
        return answered

    def _reaches(self, reply: Post, post: Post, named_posts: set[str | None]) -> bool:
        top = post.branch or post.id
        if reply.branch:
            # Askers often add to their question in a branch of their own, and get the answer there.
            own_question = post is self.opening and self._writers_of([reply.branch]) == {post.writer}
            return top == reply.branch or own_question
        needs_own_reply = post.unresolved or (top in self.by_id and self.by_id[top].unresolved)
        return not needs_own_reply or post.id in named_posts
