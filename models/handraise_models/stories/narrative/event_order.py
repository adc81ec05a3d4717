"""Says whether one event happened before or after another."""

from collections import Counter
from collections.abc import Sequence
from itertools import starmap
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from handraise_models.errors import HandraiseError
from handraise_models.stories.estimator import StoryEstimator
from handraise_models.stories.narrative.order_features import pair_features, verb_features
from handraise_models.stories.narrative.words import commonest, known_numbers, numbered
from handraise_models.stories.text.parse import Parse
from handraise_models.stories.vectors import Vectors, bags, embed

_FEWEST_USES = 3
_MOST_FEATURES = 30_000
_MEANING_SCALE = 4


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

    def __init__(self, inverse_penalty: float = 0.03, random_state: int | None = 0) -> None:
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
    firsts, seconds = [(parse, verb) for parse, verb, _ in pairs], [(parse, verb) for parse, _, verb in pairs]
    first, second = (embed([parse.lemmas[verb] for parse, verb in verbs]) for verbs in (firsts, seconds))
    return _Described(
        joint=list(starmap(pair_features, pairs)),
        firsts=list(starmap(verb_features, firsts)),
        seconds=list(starmap(verb_features, seconds)),
        meanings=_MEANING_SCALE * (first - second),
    )
