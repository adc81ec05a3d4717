"""How positive or negative any stretch of a story is."""

from bisect import bisect_left

import numpy as np
from numpy.typing import ArrayLike, NDArray

from handraise_models.stories.text.lexicon import lexicon, sense_key
from handraise_models.stories.text.story import Kind, Story

CHANNELS = ("connotation", "sentiment", "prior", "stance")
SIGNED_CHANNELS = tuple(f"{channel}{sign}" for channel in CHANNELS for sign in "+-")
STANCE = slice(-2, None)  # Goodwill and ill will, among the signed channels.
CONTENT_WORDS = frozenset(["NOUN", "VERB", "ADJ", "ADV"])
NEGATION_REACH = 3  # Tokens after "not".
NEGATED = -0.5  # "Did not hate" is less than love.
_NEGATORS = frozenset("not never no nor neither without hardly scarcely".split())


class Tone:
    def __init__(self, story: Story) -> None:
        parse, known = story.parse, lexicon()
        numbers: dict[tuple[str, str], int] = {}
        words = np.array(
            [numbers.setdefault(w, len(numbers)) for w in zip(parse.lemmas, parse.pos, strict=True)], np.intp
        )
        table = np.zeros((len(numbers), len(CHANNELS)))
        for (lemma, pos), number in numbers.items():
            if pos in CONTENT_WORDS:
                table[number] = *known.polarity.get(lemma, (0, 0, 0)), known.stance.get(lemma, 0)
        scores = table[words]
        scores[[mention.head for mention in story.mentions if mention.kind == Kind.NAME]] = 0

        negators = np.flatnonzero(np.array([lemma in _NEGATORS for lemma, _ in numbers], bool)[words])
        reached = (negators[:, None] + np.arange(1, NEGATION_REACH + 1)).ravel()
        negated = {*reached[reached < len(parse)].tolist(), *(event.verb for event in story.events if event.negated)}
        scores[list(negated)] *= NEGATED

        self._running = np.zeros((len(parse) + 1, len(SIGNED_CHANNELS)))
        self._running[1:, 0::2], self._running[1:, 1::2] = np.maximum(scores, 0), np.maximum(-scores, 0)
        np.cumsum(self._running, axis=0, out=self._running)
        evokes = np.array([sense_key(*word) in known.frames for word in numbers], bool)
        self._evoking: list[int] = np.flatnonzero(evokes[words]).tolist()

    def between(self, starts: ArrayLike, ends: ArrayLike) -> NDArray[np.float64]:
        """`[span, SIGNED_CHANNELS]`: the summed strength of the positive words and of the negative ones."""
        starts, ends = np.asarray(starts, np.intp), np.asarray(ends, np.intp)
        return np.asarray(self._running[ends] - self._running[starts])

    def frames_in(self, tokens: range) -> list[int]:
        """The tokens that evoke a listed frame."""
        return self._evoking[bisect_left(self._evoking, tokens.start) : bisect_left(self._evoking, tokens.stop)]
