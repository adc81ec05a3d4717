"""Working out the scores of a thread's student posts, but only those that a change can have touched."""

import logging
import math
import zlib
from collections import deque
from collections.abc import Callable, Iterator, Sequence

import msgspec

from handraise_models.intervention.cuts import Cut
from handraise_models.intervention.ranker import Ranker
from handraise_models.intervention.windows import LATEST
from handraise_models.threads import Thread
from handraise_models.waits import open_waits
from handraise_models.words import tokens
from handraise_store.courses import Course
from handraise_store.scores import NewScore, PostScore
from handraise_store.threads import Loaded

_COULD_NOT_SCORE = "Could not be scored, so someone should look"

_encode = msgspec.json.Encoder().encode

log = logging.getLogger(__name__)


class StudentPost(msgspec.Struct, gc=False):
    post_id: int
    thread_id: int
    thread: Thread
    index: int
    waits: bool
    speaks: bool
    """It is the latest post of a wait, so it needs reasons."""
    basis: int

    @property
    def cut(self) -> Cut:
        return Cut(self.thread, self.index)


def student_posts(course: Course, model_id: int | None, one: Loaded, handled: set[str]) -> Iterator[StudentPost]:
    thread = one.thread
    if thread.forum in course.ignored_forums:
        return
    # Both with marks and without, so that undoing a mark finds its reasons ready.
    waits = open_waits(thread) + (open_waits(thread, handled) if handled else [])
    in_waits, speaking = {post.id for wait in waits for post in wait.posts}, {wait.latest.id for wait in waits}
    opening = next((post for post in thread.posts if post.counts), None)
    shared = _checksum((model_id, course.watch_words, msgspec.structs.replace(thread, posts=[]), opening))
    latest: deque[int] = deque(maxlen=LATEST)
    for index, post in enumerate(thread.posts):
        if post.counts:
            latest.append(_checksum(post))
        if post.by_student:
            waiting, speaks = post.id in in_waits, post.id in speaking
            # Unlike a string's, the hash of integers is the same in every process.
            basis = hash((shared, index == 0, waiting, speaks, *latest))
            yield StudentPost(one.post_ids[post.id], one.id, thread, index, waiting, speaks, basis)


def score_posts(ranker: Ranker, course: Course, posts: Sequence[StudentPost]) -> list[NewScore]:
    results, watch = _scored(ranker, posts), _watch_for(course.watch_words)
    for post, result in zip(posts, results, strict=True):
        result.watch_word = watch(post.cut) if post.waits else None
    return [
        NewScore(post.post_id, post.thread_id, post.cut.post.created_at, post.basis, result)
        for post, result in zip(posts, results, strict=True)
    ]


def _checksum(value: object) -> int:
    return zlib.crc32(_encode(value))


def _scored(ranker: Ranker, posts: Sequence[StudentPost]) -> list[PostScore]:
    """A post that breaks the model is left unscored, and so flagged, without holding up the others."""
    if not posts:
        return []
    cuts = [post.cut for post in posts]
    try:
        results = [PostScore(score) for score in ranker.score(cuts).tolist()]
        wanted = [index for index, post in enumerate(posts) if post.speaks]
        for index, why in zip(wanted, ranker.explain([cuts[index] for index in wanted]) if wanted else [], strict=True):
            results[index].reasons, results[index].words = why.reasons, why.words
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        if len(posts) > 1:
            half = len(posts) // 2
            return _scored(ranker, posts[:half]) + _scored(ranker, posts[half:])
        # Only the type, since the message may quote the post.
        log.error("a post could not be scored", extra={"exception": type(error).__name__, "post": cuts[0].key})
        results = [PostScore(None)]
    return [
        PostScore(None, reasons=[_COULD_NOT_SCORE])
        if cut.post.unreadable or result.score is None or math.isnan(result.score)
        else result
        for cut, result in zip(cuts, results, strict=True)
    ]


def _watch_for(phrases: Sequence[str]) -> Callable[[Cut], str | None]:
    """Finds the first watched phrase in a post, or in the title that an opening post carries."""

    def spaced(text: str) -> str:
        return f" {' '.join(tokens(text))} "

    patterns = {spaced(phrase): phrase for phrase in phrases if tokens(phrase)}

    def watch(cut: Cut) -> str | None:
        if not patterns:
            return None
        words = spaced(cut.post.text) + (spaced(cut.thread.title) if cut.index == 0 else "")
        return next((phrase for pattern, phrase in patterns.items() if pattern in words), None)

    return watch
