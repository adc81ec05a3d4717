"""The features of the dissertation's 6.3.1 and 6.3.2, numbered as it numbers them."""

from collections.abc import Sequence
from functools import cache, cached_property

import numpy as np

from handraise_models.chains.batch import Floats, Indices
from handraise_models.intervention.bags import WORD_BUCKETS, bag_tags, bag_words, cosines
from handraise_models.intervention.phrases import Phrases
from handraise_models.intervention.windows import HOUR, LATEST, Windows
from handraise_models.words import hash_words

CHAIN_LENGTH = LATEST
"""The opening post and the latest 19, each of which also reads the post before it."""

_WORD_LISTS = {
    "lecture": "lecture, lectures",
    "assessment": "assignment, assignments, quiz, quizzes, grade, grades, project, projects, exam, exams",
    "reading": "reading, readings",
    "problem": "problem, problems, error, errors",
    "thanks": "thank, thanks",
    "request": "request, submit, suggest",
    "question": "?, who, what, when, where, which, why, how",
    "greeting": "hi, hello, good morning, welcome",
}


@cache
def _phrases() -> Phrases:
    return Phrases(_WORD_LISTS)


class PaperFeatures:
    """`duration` is the course's length in seconds. A post with no deadline counts as that far from one."""

    def __init__(self, windows: Windows, duration: float) -> None:
        self.windows, self.duration = windows, duration
        self._words = hash_words(self.windows.texts(), signs=True)
        self.counts = _phrases().count(self._words)
        self.counts["assessment"] += self.counts["reading"]
        self.landmark_gaps = np.clip(self.windows.deadline_gaps, HOUR, duration)

    @cached_property
    def forums(self) -> Indices:
        """Each cut's forum, hashed."""
        tags = bag_tags(thread.forum or "" for thread in self.windows.threads)
        return tags.indices[self.windows.thread_of[self.windows.last]].astype(np.intp)  # type: ignore[no-any-return]

    def flat(self, known_forums: Indices) -> tuple[Floats, Indices]:
        """The non-structural features, and their numbers. Number 2 lacks `deleted`: such threads are not scored."""
        windows, posts = self.windows, self.windows.posts
        rows, real = windows.recent
        thread, n_posts = windows.thread_of[windows.last], real.sum(axis=0)
        title = _phrases().count(hash_words(windows.titles, signs=True))

        def summed(values: Sequence[float] | Floats) -> Floats:
            return (np.asarray(values, float)[rows] * real).sum(axis=0)  # type: ignore[no-any-return]

        mean_time = summed(windows.seconds) / n_posts
        numbered = [
            (1, windows.anonymous[windows.opening]),
            (2, summed([post.accepted or post.endorsed for post in posts]) > 0),
            (2, np.array([not each.resolved for each in windows.threads])[thread]),
            *((3, self.forums == forum) for forum in known_forums),
            (4, windows.seconds[windows.opening]),
            (5, windows.seconds[windows.last]),
            (6, n_posts),
            (7, title["lecture"][thread] > 0),
            (8, title["assessment"][thread] > 0),
            (9, summed([post.votes for post in posts])),
            (10, mean_time),
            (10, ((windows.seconds[rows] - mean_time) ** 2 * real).sum(axis=0) / n_posts),
            (11, summed(self.landmark_gaps) / n_posts),
            (12, summed(self.counts["assessment"])),
            (13, summed(self.counts["problem"])),
            (14, summed(self.counts["thanks"])),
            (15, summed(self.counts["request"])),
        ]
        return np.array([column for _, column in numbered], float).T, np.array([number for number, _ in numbered])

    def structure(self) -> tuple[Floats, Floats, Floats]:
        """The seven emission features and transition features 1 to 3 of each post, and 4 to 6 of each cut."""
        windows, counts, previous = self.windows, self.counts, self.windows.previous_of
        nearness, asks = np.log(self.duration / self.landmark_gaps), counts["question"] > 0
        lexical = [counts[name] for name in ("question", "thanks", "greeting", "assessment", "request")]
        emission = np.column_stack([*lexical, nearness, (windows.seconds - windows.seconds[previous]) / self.duration])
        ones, similarity = np.ones(len(asks)), cosines(bag_words(self._words)[:, :WORD_BUCKETS], previous)
        transition = np.column_stack([ones, similarity, np.diff(self._words.offsets) * asks[previous]])
        return emission, transition, np.column_stack([ones, asks, nearness])[windows.last]
