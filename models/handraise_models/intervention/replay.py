"""Replays the queue: would its flags, or the morning's top ten, have held what staff went on to answer?"""

from collections.abc import Mapping
from itertools import groupby, islice
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from handraise_models.chains.batch import Floats, Indices
from handraise_models.flags import ScoredPost, decide_flags, is_flagged
from handraise_models.intervention.labels import Decisions, Mask
from handraise_models.intervention.metrics import UNANSWERED_FIRST, unanswered_first
from handraise_models.intervention.windows import DAY, HOUR
from handraise_models.waits import HORIZON, staff_answers

CHANCE = "Chance"
TOP = 10
MORNING = 8 * HOUR
"""In UTC, since a thread file has no time zone."""
_SMALL_TEAMS = (1, 3)


class Days(NamedTuple):
    """How an order serves a team that can read `daily_number` threads a day."""

    order: str
    daily_number: int
    flagged: float
    """The share of waits that were flagged."""
    answered_flagged: float
    """The share of the waits that staff answered that were flagged."""
    answered_read: float | None
    """Of the posts that waited through a morning and were then answered, the share that the team had read by then.

    Each morning it reads the top of the list, and what it has read leaves the list. None if no such post waited.
    """


class Mornings(NamedTuple):
    order: str
    answered_in_top: float | None
    """Of the threads that were waiting on a morning and later answered, the share in that morning's top ten.

    Nothing is ever marked handled. Only mornings with more than ten threads count; None if there were none.
    """


class Replay(NamedTuple):
    days: list[Days]
    mornings: list[Mornings]


def replay(decisions: Decisions, scores: Mapping[str, Floats], daily_number: int) -> Replay:
    """Each of the named `scores`, then chance, newest first and unanswered first.

    A team that can read every post needs no order, so smaller daily numbers are replayed too.
    """
    newness = np.arange(len(decisions)) / len(decisions)
    orders = {
        **scores,
        CHANCE: np.random.default_rng(0).random(len(decisions)),
        "Newest first": newness,
        UNANSWERED_FIRST: unanswered_first(decisions.cuts) + newness,
    }
    history, days = _History(decisions), []
    for number in [*(small for small in _SMALL_TEAMS if small < daily_number), daily_number]:
        for name, each in orders.items():
            flagged = history.flagged_waits(each, number)
            found = float(flagged[history.answered_waits].mean())
            days.append(Days(name, number, float(flagged.mean()), found, history.answered_read(each, number)))
    return Replay(days, [Mornings(name, history.answered_in_top(each)) for name, each in orders.items()])


class _History:
    def __init__(self, decisions: Decisions) -> None:
        self.decisions = decisions
        threads = {cut.thread.id: cut.thread for cut in decisions.cuts}
        answers = {thread_id: staff_answers(thread) for thread_id, thread in threads.items()}
        self.thread: Indices = np.unique([cut.thread.id for cut in decisions.cuts], return_inverse=True)[1]
        # A post stands for its wait until staff answer, its student posts again, or a week passes.
        until = decisions.seconds + HORIZON.total_seconds()
        waits: dict[tuple[str, str, str | None], list[int]] = {}
        for row, cut in enumerate(decisions.cuts):
            answer = answers[cut.thread.id].get(cut.post.id)
            if answer:
                until[row] = min(until[row], answer.created_at.timestamp())
            wait = waits.setdefault((cut.thread.id, cut.post.writer, answer.id if answer else None), [])
            if wait:
                until[wait[-1]] = min(until[wait[-1]], decisions.seconds[row])
            wait.append(row)
        self.waits = list(waits.values())
        self.answered_waits: Mask = decisions.answered[[wait[-1] for wait in self.waits]]
        first, last = (np.ceil((times - MORNING) / DAY).astype(int).tolist() for times in (decisions.seconds, until))
        standing = [(row, day) for row, days in enumerate(map(range, first, last)) for day in days]
        self.standing_post, self.standing_day = np.array(standing, np.intp).reshape(-1, 2).T

    def flagged_waits(self, scores: Floats, daily_number: int) -> Mask:
        cuts = zip(self.decisions.cuts, scores.tolist(), strict=True)
        posts = (ScoredPost(cut.thread.id, cut.post.created_at, score) for cut, score in cuts)
        verdicts = list(decide_flags(posts, daily_number))
        return np.array([is_flagged(verdicts[row] for row in wait) for wait in self.waits])

    def answered_read(self, scores: Floats, daily_number: int) -> float | None:
        order = np.lexsort((-scores[self.standing_post], self.standing_day))
        listed = zip(self.standing_day[order].tolist(), self.standing_post[order].tolist(), strict=True)
        thread_of, read = self.thread.tolist(), set[int]()
        for _, morning in groupby(listed, key=itemgetter(0)):
            unread = [post for _, post in morning if post not in read]
            opened = set(islice(dict.fromkeys(thread_of[post] for post in unread), daily_number))
            read.update(post for post in unread if thread_of[post] in opened)
        wanted = np.unique(self.standing_post[self.decisions.answered[self.standing_post]])
        return float(np.isin(wanted, list(read)).mean()) if len(wanted) else None

    def answered_in_top(self, scores: Floats) -> float | None:
        posts = self.standing_post
        # A row of the queue is one thread on one morning.
        rows, row_of = np.unique([self.standing_day, self.thread[posts]], axis=1, return_inverse=True)
        best = np.full(rows.shape[1], -np.inf)
        np.maximum.at(best, row_of, scores[posts])
        answered = np.bincount(row_of, self.decisions.answered[posts], len(best)) > 0
        order, days = np.lexsort((-best, rows[0])), rows[0]
        starts, ends = (np.searchsorted(days, days, side) for side in ("left", "right"))
        wanted = answered[order] & (ends - starts > TOP)
        return float(np.mean((np.arange(len(days)) - starts < TOP)[wanted])) if wanted.any() else None
