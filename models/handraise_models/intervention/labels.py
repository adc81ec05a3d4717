"""The decisions that a history holds: for each student post, whether staff ended its wait within 7 days."""

import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from handraise_models.chains.batch import Floats, Indices
from handraise_models.intervention.cuts import Cut, PostKey, student_cuts
from handraise_models.threads import Thread
from handraise_models.waits import HORIZON, staff_answers

Mask = NDArray[np.bool_]
Feedback = Mapping[PostKey, bool]
"""Staff's own word on whether a post needed them."""


@dataclass(frozen=True)
class Decisions:
    """Oldest first."""

    cuts: list[Cut]
    answered: Mask
    seconds: Floats
    """When each post was written."""

    def __len__(self) -> int:
        return len(self.cuts)

    def take(self, chosen: Indices | Mask | slice) -> "Decisions":
        rows = np.arange(len(self))[chosen]
        return Decisions([self.cuts[row] for row in rows], self.answered[rows], self.seconds[rows])

    @cached_property
    def fingerprints(self) -> NDArray[np.uint64]:
        """A number for each decision that tells it from all others, with its label as the lowest bit."""
        posts = [f"{thread.id} {thread.posts[index].id}".encode(errors="replace") for thread, index in self.cuts]
        names = np.array([zlib.crc32(post) for post in posts], np.uint64)
        return (self.seconds.astype(np.int64).view(np.uint64) << 33 | names << 1 | self.answered).astype(np.uint64)

    def split(self, among: Mask, later_share: float) -> tuple[Mask, Mask]:
        """The earlier and the later of some decisions."""
        later = among & (np.cumsum(among) > (1 - later_share) * among.sum())
        return among & self.before(later), later

    def before(self, later: Mask) -> Mask:
        """The decisions that precede `later` and could not share a staff answer with any of them."""
        if not later.any():
            return np.ones(len(self), bool)
        first = int(later.argmax())
        earlier = np.arange(len(self)) < first
        threads = {id(self.cuts[row].thread) for row in np.flatnonzero(later)}
        for row in range(np.searchsorted(self.seconds, self.seconds[first] - HORIZON.total_seconds()), first):
            earlier[row] = id(self.cuts[row].thread) not in threads
        # In a forum of a few long threads, that rule would leave nothing to learn from.
        return earlier if earlier.sum() >= first / 2 else np.arange(len(self)) < first

    @property
    def rarer_class(self) -> int:
        """How many were answered or how many were not, whichever is fewer."""
        return int(min(self.answered.sum(), (~self.answered).sum()))


def newest_post_time(threads: Iterable[Thread]) -> datetime | None:
    return max((post.created_at for thread in threads for post in thread.posts), default=None)


def label_posts(threads: Iterable[Thread], now: datetime, feedback: Feedback | None = None) -> Decisions:
    """A post has a label once it is 7 days older than `now`, or once staff have given their word on it."""
    labelled, ripe = [], now - HORIZON
    for thread in threads:
        answers = staff_answers(thread)
        for cut in student_cuts(thread):
            post = thread.posts[cut.index]
            verdict = feedback.get(cut.key) if feedback else None
            if verdict is None and post.created_at <= ripe:
                verdict = post.id in answers and answers[post.id].created_at - post.created_at <= HORIZON
            if verdict is not None and not post.unreadable:
                labelled.append((cut, verdict))
    return in_time_order(labelled)


def in_time_order(labelled: Sequence[tuple[Cut, bool]]) -> Decisions:
    seconds = np.array([thread.posts[index].created_at.timestamp() for (thread, index), _ in labelled])
    # Ties go by id, so that the order of the threads in a file changes nothing.
    order = np.lexsort((np.array([cut.thread.id for cut, _ in labelled], str), seconds))
    decisions = Decisions([cut for cut, _ in labelled], np.array([verdict for _, verdict in labelled], bool), seconds)
    return decisions.take(order)


def label_history(threads: Sequence[Thread]) -> Decisions:
    """The decisions of a file, which ends at its newest post."""
    now = newest_post_time(threads)
    return label_posts(threads, now) if now else in_time_order([])
