"""Says whether one event happened before or after another."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from handraise_models.errors import HandraiseError
from handraise_models.stories.estimator import StoryEstimator
from handraise_models.stories.narrative.order_features import pair_features, read_verb
from handraise_models.stories.narrative.verbs import nearby
from handraise_models.stories.narrative.words import commonest, known_numbers, numbered
from handraise_models.stories.text.parse import Parse
from handraise_models.stories.vectors import Vectors, bags, embed

_FEWEST_USES = 3
_MOST_FEATURES = 50_000
_MEANING_SCALE = 3.5


class VerbPair(NamedTuple):
    """Two verbs of one sentence or of neighbouring ones, as tokens in the order of the text."""

    parse: Parse
    first: int
    second: int


class _Described(NamedTuple):
    joint: list[list[str]]
    firsts: list[list[str]]
    seconds: list[list[str]]
    meanings: Vectors


class EventOrder(StoryEstimator):
    """A logistic regression. Labels are "before" and "after", said of the first verb; others are left out."""

    def __init__(self, inverse_penalty: float = 0.02, random_state: int | None = 0) -> None:
        self.inverse_penalty = inverse_penalty
        self.random_state = random_state

    def fit(self, pairs: Sequence[VerbPair], labels: Sequence[str]) -> Self:
        if not {"before", "after"} <= set(labels):
            raise HandraiseError('Learning the order of events needs pairs of both kinds, "before" and "after".')
        ordered = [number for number, label in enumerate(labels) if label in ("before", "after")]
        described = _described([pairs[number] for number in ordered])
        uses = Counter(
            name for rows in (described.joint, described.firsts, described.seconds) for row in rows for name in row
        )
        self.columns_ = numbered(commonest(uses, _FEWEST_USES, _MOST_FEATURES))
        learner = LogisticRegression(C=self.inverse_penalty, max_iter=1000, random_state=self.random_state)
        learner.fit(self._matrix(described), [labels[number] == "before" for number in ordered])
        self.weights_, self.intercept_ = learner.coef_[0].astype(np.float32), float(learner.intercept_[0])
        return self

    def predict_proba(self, pairs: Sequence[VerbPair]) -> NDArray[np.floating]:
        """The chance that each first verb happened before its second."""
        return np.asarray(expit(self._matrix(_described(pairs)) @ self.weights_ + self.intercept_))

    def predict(self, pairs: Sequence[VerbPair]) -> list[str]:
        return ["before" if chance >= 0.5 else "after" for chance in self.predict_proba(pairs)]

    def _matrix(self, described: _Described) -> sparse.csr_array:
        """What each verb shows alone counts for the first and against the second, so both teach one weight."""
        joint, firsts, seconds = (
            bags([known_numbers(row, self.columns_) for row in rows], len(self.columns_))
            for rows in (described.joint, described.firsts, described.seconds)
        )
        return sparse.hstack([joint + firsts - seconds, described.meanings], format="csr")


def _described(pairs: Sequence[VerbPair]) -> _Described:
    read = cache(read_verb)  # Most verbs are in several pairs.
    firsts, seconds = [(parse, verb) for parse, verb, _ in pairs], [(parse, verb) for parse, _, verb in pairs]
    return _Described(
        joint=[pair_features(parse, read(parse, first), read(parse, second)) for parse, first, second in pairs],
        firsts=[read(*verb).features for verb in firsts],
        seconds=[read(*verb).features for verb in seconds],
        meanings=_MEANING_SCALE * (_meanings(firsts) - _meanings(seconds)),
    )


def _meanings(verbs: Sequence[tuple[Parse, int]]) -> Vectors:
    """The vectors of each verb's lemma, of its form and of its sentence."""
    wordings = (
        [parse.lemmas[verb] for parse, verb in verbs],
        [parse.lowered[verb] for parse, verb in verbs],
        [parse.quote(nearby(parse, verb)) for parse, verb in verbs],
    )
    return np.hstack([embed(texts) for texts in wordings])
