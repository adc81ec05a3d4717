"""What a feature may read of a cut: the opening post and the latest 20, as columns over many cuts at once."""

from collections.abc import Sequence
from datetime import datetime
from functools import cached_property
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from handraise_models.chains.batch import Batch, Floats, Indices
from handraise_models.intervention.cuts import Cut, lone_post
from handraise_models.intervention.own_words import own_words
from handraise_models.threads import Post, Thread

LATEST = 20
HOUR, DAY = 3600.0, 86400.0
_LONGEST_TITLE = 500
_BLANK = lone_post("").thread.posts[0]


class Windows:
    """`posts` holds each post that some cut can read, once. The other arrays index it, by post or by cut."""

    def __init__(self, cuts: Sequence[Cut]) -> None:
        by_thread: dict[int, list[int]] = {}
        for number, cut in enumerate(cuts):
            by_thread.setdefault(id(cut.thread), []).append(number)
        self.posts: list[Post] = []
        self.threads: list[Thread] = []
        openings, lasts = [], [0] * len(cuts)
        for numbers in by_thread.values():
            thread = cuts[numbers[0]].thread
            first = next((index for index, post in enumerate(thread.posts) if post.counts), len(thread.posts))
            reached = None
            for index, number in sorted((cuts[number].index, number) for number in numbers):
                if reached is None:
                    openings.append(len(self.posts))
                    self.threads.append(thread)
                    # A cut with nothing to read, such as one at a deleted opening post, reads a blank.
                    self.posts.append(thread.posts[first] if index >= first else _BLANK)
                if index >= first:
                    self.posts += _latest(thread.posts, after=first if reached is None else reached, until=index)
                    reached = index
                lasts[number] = len(self.posts) - 1

        sizes = np.diff([*openings, len(self.posts)]).astype(np.intp)
        self.thread_of: Indices = np.repeat(np.arange(len(sizes)), sizes)
        self.opening_of: Indices = np.repeat(np.array(openings, np.intp), sizes)
        self.previous_of: Indices = np.maximum(np.arange(len(self.posts)) - 1, self.opening_of)
        self.last: Indices = np.array(lasts, np.intp)
        self.opening: Indices = self.opening_of[self.last]

        self.seconds: Floats = np.array([post.created_at.timestamp() for post in self.posts])
        self.staff: NDArray[np.bool_] = np.array([post.role == "staff" for post in self.posts], bool)
        self.anonymous: NDArray[np.bool_] = np.array([post.author is None for post in self.posts], bool)
        numbering: dict[str, int] = {}
        writers = [numbering.setdefault(post.writer, row) for row, post in enumerate(self.posts)]
        self.writer: Indices = np.array(writers, np.intp)

    def __len__(self) -> int:
        return len(self.last)

    @property
    def ends_with_staff(self) -> NDArray[np.bool_]:
        return self.staff[self.last]

    @cached_property
    def recent(self) -> tuple[Indices, NDArray[np.bool_]]:
        """`[age, cut]` rows, newest first and ending on the opening post, and which of them are real."""
        rows = self.last - np.arange(LATEST + 1)[:, None]
        real = rows >= self.opening
        rows[-1] = self.opening
        return np.maximum(rows, self.opening), real

    def chains(self, length: int) -> tuple[Batch, Indices]:
        """Each cut's opening post and latest posts, `length` in all at most, and the row at each step."""
        batch = Batch(np.minimum(self.last - self.opening + 1, length))
        rows = (self.last - batch.lasts)[batch.chain_of_step] + np.arange(batch.n_steps)
        rows[batch.firsts] = self.opening
        return batch, rows

    @cached_property
    def last_staff(self) -> Indices:
        """Each cut's latest staff post, or its opening post where there is none."""
        rows, real = self.recent
        return np.where(self.staff[rows] & real, rows, self.opening).max(axis=0)  # type: ignore[no-any-return]

    @property
    def staff_delay(self) -> Floats:
        """Seconds from the post before each cut's `last_staff`, or from the opening post if it is out of reach."""
        before = np.where(self.last_staff > self.last - LATEST + 1, self.previous_of[self.last_staff], self.opening)
        return self.seconds[self.last_staff] - self.seconds[before]

    @cached_property
    def titles(self) -> list[str]:
        return [thread.title[:_LONGEST_TITLE] for thread in self.threads]

    def texts(self, wanted: NDArray[np.bool_] | None = None) -> list[str]:
        """What is read of each post; nothing of those that are not wanted. The title belongs to the opening post."""
        texts = [post.text for post in self.posts]
        for title, row in zip(self.titles, np.unique(self.opening_of).tolist(), strict=True):
            texts[row] = f"{title}\n{texts[row]}"
        for row in [] if wanted is None else np.flatnonzero(~wanted).tolist():
            texts[row] = ""
        return [text and own_words(text) for text in texts]

    @cached_property
    def deadline_gaps(self) -> Floats:
        """Seconds between each post and the nearest deadline, before or after; infinite where there is none."""
        gaps = np.full(len(self.posts), np.inf)
        courses: dict[tuple[datetime, ...], list[int]] = {}
        for number, thread in enumerate(self.threads):
            if thread.deadlines:
                courses.setdefault(thread.deadlines, []).append(number)
        for deadlines, numbers in courses.items():
            rows = np.flatnonzero(np.isin(self.thread_of, numbers))
            marks = np.array([-np.inf, *sorted(deadline.timestamp() for deadline in deadlines), np.inf])
            following = np.searchsorted(marks, self.seconds[rows])
            gaps[rows] = np.minimum(marks[following] - self.seconds[rows], self.seconds[rows] - marks[following - 1])
        return gaps


def _latest(posts: list[Post], after: int, until: int) -> list[Post]:
    counted = (posts[index] for index in range(until, after, -1) if posts[index].counts)
    return list(islice(counted, LATEST))[::-1]
