"""Turns stories and files of endings into choices for the reranker."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice
from typing import Annotated

import msgspec
import numpy as np

from handraise_models.progress import Progress, no_progress
from handraise_models.stories.narrative.continuation.features import CONTEXT
from handraise_models.stories.narrative.continuation.sentences import Choice, Sentence, read_sentence
from handraise_models.stories.text.cache import parse_texts
from handraise_models.stories.text.parse import Parse

DISTANT = CONTEXT + 1  # Sentences. Anything nearer could be part of the context.
MOST_EXAMPLES = 60_000
MOST_ENDINGS = 100
LONGEST_SENTENCE = 2000  # Characters.

_Text = Annotated[str, msgspec.Meta(min_length=1, max_length=LONGEST_SENTENCE)]


class Puzzle(msgspec.Struct):
    """A story's sentences and its possible endings: one line of the file that `story choose` reads."""

    id: str | int
    sentences: Annotated[list[_Text], msgspec.Meta(min_length=1)]
    endings: Annotated[list[_Text], msgspec.Meta(min_length=1, max_length=MOST_ENDINGS)]


def puzzle_choices(puzzles: Sequence[Puzzle], progress: Progress = no_progress) -> list[Choice]:
    """Each sentence is parsed alone, so the order of the endings cannot matter."""
    parts = [part for puzzle in puzzles for part in (puzzle.sentences[-CONTEXT:], puzzle.endings)]
    parses = parse_texts([text for part in parts for text in part], progress, keep=False)
    read = [[read_sentence(parse, range(len(parse))) for parse in islice(parses, len(part))] for part in parts]
    return list(map(Choice, read[::2], read[1::2]))


def next_sentence_examples(parses: Sequence[Parse], random_state: int | None = 0) -> tuple[list[Choice], list[int]]:
    """Each sentence against a distant one of the same story, in random order, and which of the two came next."""
    rng = np.random.default_rng(random_state)
    share = MOST_EXAMPLES / max(1, sum(len(parse.sentences) for parse in parses))
    examples = [example for parse in parses for example in _examples(parse, share, rng)]
    return [choice for choice, _ in examples], [answer for _, answer in examples]


def _examples(parse: Parse, share: float, rng: np.random.Generator) -> Iterator[tuple[Choice, int]]:
    @cache
    def read(number: int) -> Sentence:
        return read_sentence(parse, parse.sentences[number])

    size = len(parse.sentences)
    for position in range(1, size):
        n_earlier, n_later = max(0, position - DISTANT + 1), max(0, size - position - DISTANT)
        if n_earlier + n_later and rng.random() < share:
            drawn = int(rng.integers(n_earlier + n_later))
            distant = drawn if drawn < n_earlier else size - n_later + drawn - n_earlier
            context = [read(number) for number in range(max(0, position - CONTEXT), position)]
            pair, answer = [read(position), read(distant)], int(rng.integers(2))
            yield Choice(context, pair[::-1] if answer else pair), answer
