"""Finds incidents: several students who report the same problem within a short time, far more than is usual."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import pdtrc

from handraise_models.intervention.features import cues
from handraise_models.intervention.phrases import Phrases
from handraise_models.similarity import Question, cosines, differ_in_number, question_bags
from handraise_models.threads import Post
from handraise_models.words import Indices, hash_words

MIN_STUDENTS = 4
WINDOW = timedelta(hours=1)
NEWS_FOR = timedelta(hours=6)
"""A post that reaches us later than this, as after a long outage, starts no alert."""
OVER_AFTER = timedelta(hours=24)
"""An incident that has had no report for this long is over, and the same problem can raise another."""
HISTORY = 3000
"""How many of a course's latest student posts say what is usual."""
TEXT_LENGTH = 500

_SAME_PROBLEM = 0.15
_MAX_CHANCE = 1e-4
_YOUNG_COURSE = timedelta(days=7)
_MORE_CUES = {
    "outage": """
        is down, are down, went down, blank, timeout, times out, timed out, timing out, spinning, spins, hangs, stuck,
        locked, denied, forbidden, rejected, rejects, refuses, unavailable, not found, disappeared, is gone, dead link,
        never loads, nothing happens, no sound, no audio, 403, 404, 500, 502, 503, 504, 挂了, 崩了, 空白, 超时, caído
    """,
    "echo": "same, either, neither, for me too, here too, as well, 我也, también, tampoco, aussi, auch",
}

Flags = NDArray[np.bool_]


class Report(NamedTuple):
    """A student's post."""

    id: int
    thread_id: int
    student: str
    created_at: datetime
    title: str
    text: str
    opens_thread: bool
    is_news: bool = True
    """An incident needs at least one such post."""
    incident: int | None = None
    """The incident that it is already part of."""


@dataclass(frozen=True)
class Burst:
    reports: list[Report]
    """The most typical first."""
    incident: int | None
    """The known incident that these reports add to, or None for a new one."""


def student_of(post: Post, thread_id: int) -> str:
    """Tells students apart across threads, as far as anonymity allows."""
    return post.writer if post.author is not None else f"{thread_id} {post.writer}"


def find_bursts(posts: Sequence[Report]) -> list[Burst]:
    """Given a course's latest `HISTORY` posts, oldest first: the new incidents, and the additions to known ones."""
    return _Search(posts).run() if posts and _is_worth_a_search(posts) else []


def _is_worth_a_search(posts: Sequence[Report]) -> bool:
    """Most polls end here, before the course's history is turned into words."""

    def since(time: datetime) -> Sequence[Report]:
        return posts[bisect_left(posts, time, key=lambda post: post.created_at) :]

    latest = since(posts[-1].created_at - NEWS_FOR - WINDOW)
    first_news = next((post.created_at for post in latest if post.is_news and post.incident is None), None)
    if first_news is None:
        return False
    if any(post.incident is not None for post in since(first_news - OVER_AFTER)):
        return True
    recent = since(first_news - WINDOW)
    if not _has_a_crowd(recent, [True] * len(recent)):
        return False
    rows, troubled, _ = _read_cues(recent)
    return _has_a_crowd([recent[row] for row in rows], troubled[rows].tolist())


def _has_a_crowd(posts: Sequence[Report], troubled: Sequence[bool]) -> bool:
    """Whether any one window holds enough students, and enough trouble, for an incident."""
    times = [post.created_at for post in posts]
    windows = (slice(first, bisect_right(times, time + WINDOW)) for first, time in enumerate(times))
    return any(
        2 * sum(troubled[window]) >= MIN_STUDENTS and len({post.student for post in posts[window]}) >= MIN_STUDENTS
        for window in windows
    )


class _Search:
    def __init__(self, posts: Sequence[Report]) -> None:
        rows, troubled, about_title = _read_cues(posts)
        bags = question_bags(
            [
                Question(post.title if titled else "", post.text[:TEXT_LENGTH])
                for post, titled in zip(posts, about_title, strict=True)
            ]
        )
        self.alike = cosines(bags, rows)
        self.alike.data[self.alike.data < _SAME_PROBLEM] = 0
        self.alike.eliminate_zeros()
        self.alike.sort_indices()
        self.reports, self.troubled = [posts[row] for row in rows], troubled[rows]
        # A short history is all that there is, and the days before it were silent.
        self.known_from = posts[0].created_at - (timedelta() if len(posts) > 0.9 * HISTORY else _YOUNG_COURSE)
        self.incident_of = {row: one.incident for row, one in enumerate(self.reports) if one.incident is not None}
        self.found: dict[int, list[int]] = {}
        """Rows by incident. New incidents are numbered from -1 downward."""

    def run(self) -> list[Burst]:
        news = [row for row, report in enumerate(self.reports) if report.is_news]
        self._join_incidents(news)
        # The post that is most like the others speaks for them, so it gets the first chance to.
        for row in sorted(news, key=(-self.alike.sum(axis=1)).__getitem__):
            if row not in self.incident_of and (group := self._burst_around(row)):
                incident = -1 - len(self.found)
                for member in group:
                    self._assign(member, incident)
                self._join_incidents(news)
        return [
            Burst([self.reports[row] for row in rows], incident if incident >= 0 else None)
            for incident, rows in self.found.items()
        ]

    def _assign(self, row: int, incident: int) -> None:
        self.incident_of[row] = incident
        self.found.setdefault(incident, []).append(row)

    def _neighbours(self, row: int) -> list[int]:
        """Oldest first, with the row itself."""
        rows: list[int] = self.alike.indices[self.alike.indptr[row] : self.alike.indptr[row + 1]].tolist()
        return rows

    def _agree(self, row: int, other: int) -> bool:
        return not differ_in_number(self.reports[row].title, self.reports[other].title)

    def _join_incidents(self, news: list[int]) -> None:
        for row in news:
            if row in self.incident_of:
                continue
            start = self.reports[row].created_at - OVER_AFTER
            known = [one for one in self._neighbours(row) if one in self.incident_of]
            known = [one for one in known if self.reports[one].created_at >= start and self._agree(row, one)]
            if known:
                self._assign(row, self.incident_of[known[-1]])

    def _burst_around(self, seed: int) -> list[int]:
        alike = [row for row in self._neighbours(seed) if row not in self.incident_of]
        time = self.reports[seed].created_at
        near = [row for row in alike if abs(self.reports[row].created_at - time) <= WINDOW and self._agree(seed, row)]
        for first in near[: len(near) - MIN_STUDENTS + 1]:
            start = self.reports[first].created_at
            if start > time:
                break
            group = [row for row in near if start <= self.reports[row].created_at <= start + WINDOW]
            earlier = sum(self.reports[row].created_at < start for row in alike)
            if self._is_incident(group, earlier, start):
                return sorted(group, key=lambda row: (not self.reports[row].opens_thread, row != seed))
        return []

    def _is_incident(self, group: list[int], earlier: int, start: datetime) -> bool:
        students = len({self.reports[row].student for row in group})
        in_trouble = len({self.reports[row].student for row in group if self.troubled[row]})
        windows_known = (start - self.known_from) / WINDOW
        if students < MIN_STUDENTS or 2 * in_trouble < students or windows_known < 1:
            return False
        # The Poisson chance of this many in one window, at the rate at which such posts came before.
        return bool(pdtrc(students - 1, earlier / windows_known) < _MAX_CHANCE)


class _Cues(NamedTuple):
    candidates: Indices
    """The posts that can be part of an incident: those that open a thread, and replies that report trouble."""
    troubled: Flags
    about_title: Flags


def _read_cues(posts: Sequence[Report]) -> _Cues:
    text, title = _cues_in([post.text[:TEXT_LENGTH] for post in posts]), _cues_in([post.title for post in posts])
    opens = np.array([post.opens_thread for post in posts])
    echoes = text["same"] | text["echo"] | [post.text.lstrip().startswith("+1") for post in posts]
    suffers = text["trouble"] | text["same"] | (echoes & title["trouble"])
    # Classmates who help use the same words as those who suffer.
    troubled = np.where(opens, text["trouble"] | title["trouble"], suffers & ~text["solved"] & ~text["advice"])
    return _Cues(np.flatnonzero(opens | troubled), troubled, opens | echoes | title["trouble"])


def _cues_in(texts: Sequence[str]) -> dict[str, Flags]:
    words = hash_words(texts, signs=True)
    has = {name: count > 0 for name, count in (cues().count(words) | _more_cues().count(words)).items()}
    return has | {"trouble": has["broken"] | has["unease"] | has["still"] | has["outage"]}


@cache
def _more_cues() -> Phrases:
    return Phrases(_MORE_CUES)
