"""Which posts flag their wait. A post is judged once, against the posts before it."""

from bisect import bisect_left, insort
from collections import deque
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from enum import IntEnum
from typing import NamedTuple

DEFAULT_DAILY_NUMBER = 10
WINDOW = timedelta(hours=24)
RECENT_POSTS = 1000
"""The course's lowest tenth is measured among this many of its latest posts."""


class Verdict(IntEnum):
    CLEARS = -1
    KEEPS = 0
    FLAGS = 1


class ScoredPost(NamedTuple):
    thread: int | str
    created_at: datetime
    score: float | None
    """None for a post that could not be scored."""


def decide_flags(posts: Iterable[ScoredPost], daily_number: int) -> Iterator[Verdict]:
    """A verdict for each of a course's student posts, which must come oldest first."""
    day, recent = _LastDay(), _RecentScores()
    for thread, created_at, score in posts:
        if score is None:
            yield Verdict.FLAGS
            continue
        day.forget_before(created_at - WINDOW)
        recent.add(score)
        if recent.in_lowest_tenth(score):
            yield Verdict.CLEARS
        else:
            yield Verdict.FLAGS if day.rivals(thread, score) < daily_number else Verdict.KEEPS
        day.add(thread, created_at, score)


def is_flagged(verdicts: Iterable[int | None]) -> bool:
    """Whether a wait is flagged, given its posts' verdicts in order. None is a post that is not yet judged."""
    decisive = [verdict for verdict in verdicts if verdict]
    return bool(decisive) and decisive[-1] == Verdict.FLAGS


class _RecentScores:
    def __init__(self) -> None:
        self.by_age: deque[float] = deque()
        self.by_size: list[float] = []

    def add(self, score: float) -> None:
        self.by_age.append(score)
        insort(self.by_size, score)
        if len(self.by_age) > RECENT_POSTS:
            del self.by_size[bisect_left(self.by_size, self.by_age.popleft())]

    def in_lowest_tenth(self, score: float) -> bool:
        return score < self.by_size[len(self.by_size) // 10]


class _LastDay:
    """Each thread's best score in the window, kept sorted so that a busy day costs no more per post."""

    def __init__(self) -> None:
        self.posts: deque[tuple[datetime, int | str, float]] = deque()
        # Per thread, the scores that no later post of it beats; the first is its best.
        self.contenders: dict[int | str, deque[float]] = {}
        self.bests: list[float] = []

    def add(self, thread: int | str, created_at: datetime, score: float) -> None:
        self.posts.append((created_at, thread, score))
        contenders = self.contenders.setdefault(thread, deque())
        if contenders and score > contenders[0]:
            del self.bests[bisect_left(self.bests, contenders[0])]
        while contenders and contenders[-1] < score:
            contenders.pop()
        if not contenders:
            insort(self.bests, score)
        contenders.append(score)

    def forget_before(self, start: datetime) -> None:
        while self.posts and self.posts[0][0] < start:
            _, thread, score = self.posts.popleft()
            contenders = self.contenders[thread]
            if contenders[0] != score:
                continue
            del self.bests[bisect_left(self.bests, contenders.popleft())]
            if contenders:
                insort(self.bests, contenders[0])
            else:
                del self.contenders[thread]

    def rivals(self, thread: int | str, score: float) -> int:
        """How many other threads have a post that `score` does not beat."""
        own = self.contenders.get(thread)
        return len(self.bests) - bisect_left(self.bests, score) - bool(own and own[0] >= score)
