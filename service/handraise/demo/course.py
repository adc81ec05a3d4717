"""An invented course in its eighth week, and what its students and staff post next."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import chain, cycle
from random import Random
from typing import NamedTuple

from msgspec.structs import replace

from handraise.demo.conversations import Conversations
from handraise.demo.script import Chatter, Topic, load_script
from handraise_models.threads import Post, Thread
from handraise_worker.forums.connector import Deadline

WEEKS = 8
_WEEK = timedelta(weeks=1)
_STAFF_BEHIND_BY = timedelta(hours=40)
"""The last days' questions are still open, so that there is a queue to work through."""
_NEW_THREAD_SHARE = 0.4


class Reply(NamedTuple):
    thread_id: str
    post: Post


class InventedCourse:
    """`threads` is the forum as it stands at `now`. `next_post` carries on from there, without end."""

    def __init__(self, now: datetime, seed: int = 0) -> None:
        script = load_script()
        self._random = Random(seed)
        self._write = Conversations(script, self._random)
        self._now, self._start = now, now - WEEKS * _WEEK
        self._to_come: list[Reply] = []

        self.title = script.title
        self.staff = script.staff
        self.deadlines = [Deadline(f"Assignment {week}", self._midnight_after(week)) for week in range(1, WEEKS)]
        self.deadlines.append(Deadline("Final project", self._midnight_after(WEEKS) + timedelta(days=1)))

        sources: list[Topic | Chatter] = [*script.topics, *script.chatter]
        asks = [(source, ask) for source in sources for ask in source.asks]
        past = [(source, ask) for source, ask in asks if _first_week(source) <= WEEKS]
        fresh = [(source, ask) for source, ask in asks if _first_week(source) > WEEKS]
        threads = [self._past_thread(source, ask) for source, ask in past]
        for week, line in enumerate(script.announcements):
            threads.append(self._write.announcement(line, self._start + week * _WEEK))
        threads.append(self._write.megathread(now - 1.5 * _WEEK))
        self.threads = [self._so_far(thread, now) for thread in sorted(threads, key=lambda t: t.posts[0].created_at)]

        # Once the fresh ones run out, old matters come up again: those of the first weeks have left the queue.
        old = [(source, ask) for source, ask in past if 1 < _first_week(source) < WEEKS - 1]
        self._asks: Iterator[tuple[Topic | Chatter, str]] = chain(self._shuffled(fresh), cycle(self._shuffled(old)))

    def next_post(self, now: datetime) -> Thread | Reply:
        """A new thread, or a reply in an earlier one, written at `now`."""
        if self._to_come and self._random.random() > _NEW_THREAD_SHARE:
            soonest = min(self._to_come, key=lambda reply: reply.post.created_at)
            self._to_come.remove(soonest)
            return Reply(soonest.thread_id, replace(soonest.post, created_at=now))
        source, ask = next(self._asks)
        if isinstance(source, Topic):
            return self._so_far(self._write.question(source, ask, now), now)
        return self._so_far(self._write.chat(source, ask, now), now)

    def incident(self, now: datetime) -> list[Thread]:
        """Several students' reports of one fault."""
        return self._write.incident(now)

    def _past_thread(self, source: Topic | Chatter, ask: str) -> Thread:
        if isinstance(source, Chatter):
            return self._write.chat(source, ask, self._within(*source.weeks))
        is_repeat = ask != source.asks[0]
        if source.week == WEEKS and not (is_repeat and self._random.random() < 0.5):
            at = self._now - _STAFF_BEHIND_BY * self._random.uniform(0.01, 1) ** 1.3
        else:
            # A fault is soon mended, but a question comes back with those who are running late.
            weeks_late = 2 if is_repeat and source.kind == "question" else 0
            at = self._within(source.week, min(source.week + weeks_late, WEEKS))
        return self._write.question(source, ask, at, self._now if at > self._now - _STAFF_BEHIND_BY else None)

    def _so_far(self, thread: Thread, now: datetime) -> Thread:
        self._to_come += [Reply(thread.id, post) for post in thread.posts if post.created_at > now]
        return replace(thread, posts=[post for post in thread.posts if post.created_at <= now])

    def _within(self, first_week: int, last_week: int) -> datetime:
        return self._start + _WEEK * self._random.uniform(first_week - 1, last_week)

    def _midnight_after(self, week: int) -> datetime:
        return (self._start + week * _WEEK).replace(hour=23, minute=59, second=0, microsecond=0)

    def _shuffled(self, asks: list[tuple[Topic | Chatter, str]]) -> list[tuple[Topic | Chatter, str]]:
        return self._random.sample(asks, len(asks))


def _first_week(source: Topic | Chatter) -> int:
    return source.week if isinstance(source, Topic) else source.weeks[0]
