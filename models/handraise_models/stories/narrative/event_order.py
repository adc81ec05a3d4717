"""Says whether one event happened before or after another."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from handraise_models.stories.estimator import StoryEstimator
from handraise_models.stories.narrative.order_features import pair_features
from handraise_models.stories.narrative.words import commonest, known_numbers, numbered
from handraise_models.stories.text.parse import Parse
from handraise_models.stories.vectors import bags

_FEWEST_USES = 3
_MOST_FEATURES = 20_000


class VerbPair(NamedTuple):
    """Two verbs of one sentence or of neighbouring ones, as tokens in the order of the text."""

    parse: Parse
    first: int
    second: int


class EventOrder(StoryEstimator):
    """A logistic regression. Labels are "before" and "after", said of the first verb; others are left out."""

    def __init__(self, inverse_penalty: float = 0.1, random_state: int | None = 0) -> None:
        self.inverse_penalty = inverse_penalty
        self.random_state = random_state

    def fit(self, pairs: Sequence[VerbPair], labels: Sequence[str]) -> Self:
        ordered = [number for number, label in enumerate(labels) if label in ("before", "after")]
        rows = [pair_features(*pairs[number]) for number in ordered]
        self.features_ = commonest(Counter(name for row in rows for name in row), _FEWEST_USES, _MOST_FEATURES)
        learner = LogisticRegression(C=self.inverse_penalty, max_iter=1000, random_state=self.random_state)
        learner.fit(self._matrix(rows), [labels[number] == "before" for number in ordered])
        self.weights_, self.intercept_ = learner.coef_[0].astype(np.float32), float(learner.intercept_[0])
        return self

    def predict_proba(self, pairs: Sequence[VerbPair]) -> NDArray[np.floating]:
        """The chance that each first verb happened before its second."""
        return np.asarray(
            expit(self._matrix([pair_features(*pair) for pair in pairs]) @ self.weights_ + self.intercept_)
        )

    def predict(self, pairs: Sequence[VerbPair]) -> list[str]:
        return ["before" if chance >= 0.5 else "after" for chance in self.predict_proba(pairs)]

    def _matrix(self, rows: Sequence[Sequence[str]]) -> sparse.csr_array:
        numbers = numbered(self.features_)
        return bags([known_numbers(row, numbers) for row in rows], len(numbers)).sign()
