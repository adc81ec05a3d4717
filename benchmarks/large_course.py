"""An invented course of any size, as a thread file. Its words follow Zipf's law and mean nothing.

Run: python -m benchmarks.large_course course.jsonl --threads 100000
"""

import argparse
import math
import random
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import accumulate, count, product
from pathlib import Path

from handraise_models.thread_file import thread_line
from handraise_models.threads import Post, Thread

POSTS_PER_THREAD = 10
TERM = timedelta(weeks=16)
FORUMS = ["Assignments", "Lectures", "Quizzes", "Logistics", "Projects", "Exams", "Software", "Introductions"]
COHORTS = [f"Section {letter}" for letter in "ABCDEFGHIJKL"]
COMMON_WORDS = (
    "the i to is a and in it for my of not this you on that have but be with can we are please if as how so do when "
    "what will there am get any question thanks error answer why work help same still problem wrong deadline score"
)

_STAFF = 25
_STUDENTS_PER_THREAD = 0.3
_SUBJECTS = 2_000
_WORDS_PER_SUBJECT = 8
_ANSWERED_SHARE = 0.7
_STAFF_HAVE_LAST_WORD = 0.65
_MEDIAN_WORDS = 35
_MEDIAN_PAUSE = timedelta(minutes=40)
_STREAM_WORDS = 500_000


def vocabulary() -> list[str]:
    """Some 65,000 words, the most frequent first."""
    syllables = [first + vowel for first, vowel in product("bdklmnrt", "aeiou")]
    invented = ["".join(parts) for length in (2, 3) for parts in product(syllables, repeat=length)]
    random.Random(0).shuffle(invented)
    return [*COMMON_WORDS.split(), *invented]


def _zipf(size: int) -> list[float]:
    return list(accumulate(1 / rank for rank in range(1, size + 1)))


class _Inventor:
    def __init__(self, threads: int, now: datetime, seed: int) -> None:
        self.random, self.now, self.post_ids = random.Random(seed), now, count(1)
        self.students = math.ceil(threads * _STUDENTS_PER_THREAD)
        words = vocabulary()
        # A post is a slice of one long stream, which is far quicker than drawing each word.
        self.stream = self.random.choices(words, cum_weights=_zipf(len(words)), k=_STREAM_WORDS)
        self.subjects = [self.random.sample(words[100:10_000], _WORDS_PER_SUBJECT) for _ in range(_SUBJECTS)]
        self.subject_weights, self.forum_weights = _zipf(_SUBJECTS), _zipf(len(FORUMS))

    def thread(self, id: int, opened: datetime, length: int) -> Thread:
        draw = self.random
        (subject,) = draw.choices(self.subjects, cum_weights=self.subject_weights)
        opener, posts = self._student(), []
        for by_staff, time in zip(self._staff_turns(length), self._times(opened, length), strict=True):
            student = self._student() if posts and draw.random() < 0.6 else opener
            posts.append(
                Post(
                    id=str(next(self.post_ids)),
                    author=f"ta{draw.randrange(_STAFF)}" if by_staff else student,
                    role="staff" if by_staff else "student",
                    created_at=time,
                    text=self._text(subject) + ("?" if not by_staff and draw.random() < 0.5 else "."),
                )
            )
        return Thread(
            id=str(id),
            title=" ".join(draw.sample(subject, 3) + self._words(3)).capitalize(),
            forum=draw.choices(FORUMS, cum_weights=self.forum_weights)[0],
            cohort=draw.choice(COHORTS) if draw.random() < 0.8 else None,
            url=f"https://forum.example.edu/t/{id}",
            posts=posts,
        )

    def _student(self) -> str:
        # Squaring makes a few students write much of the forum.
        return f"student{int(self.students * self.random.random() ** 2)}"

    def _staff_turns(self, length: int) -> list[bool]:
        if length == 1 or self.random.random() > _ANSWERED_SHARE:
            return [False] * length
        between = [self.random.random() < 0.25 for _ in range(length - 2)]
        return [False, *between, self.random.random() < _STAFF_HAVE_LAST_WORD]

    def _times(self, opened: datetime, length: int) -> list[datetime]:
        pauses = (_MEDIAN_PAUSE * self.random.lognormvariate(0, 1.7) for _ in range(length - 1))
        offsets = list(accumulate(pauses, initial=timedelta()))
        squeeze = min(1, (self.now - opened) / offsets[-1]) if offsets[-1] else 1
        return [opened + offset * squeeze for offset in offsets]

    def _text(self, subject: list[str]) -> str:
        words = self._words(math.ceil(_MEDIAN_WORDS * self.random.lognormvariate(0, 0.7)))
        return " ".join(words + self.random.sample(subject, 3)).capitalize()

    def _words(self, how_many: int) -> list[str]:
        start = self.random.randrange(_STREAM_WORDS - how_many)
        return self.stream[start : start + how_many]


def invented_threads(threads: int, now: datetime, seed: int = 0) -> Iterator[Thread]:
    """Oldest first, over a term that ends now, with exactly `POSTS_PER_THREAD` posts on average."""
    inventor = _Inventor(threads, now, seed)
    draw = inventor.random
    lengths = [1] * threads
    liveliness = [draw.lognormvariate(0, 1) for _ in range(threads)]
    for index in draw.choices(range(threads), liveliness, k=threads * (POSTS_PER_THREAD - 1)):
        lengths[index] += 1
    openings = sorted(now - TERM * draw.random() for _ in range(threads))
    for id, (opened, length) in enumerate(zip(openings, lengths, strict=True), start=1):
        yield inventor.thread(id, opened, length)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path)
    parser.add_argument("--threads", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with options.path.open("wb") as file:
        file.writelines(map(thread_line, invented_threads(options.threads, datetime.now(UTC), options.seed)))


if __name__ == "__main__":
    main()
