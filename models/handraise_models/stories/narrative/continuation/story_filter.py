"""Tells stories from other writing, such as news and discussion, by its grammar more than by its subject."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from handraise_models.stories.estimator import StoryEstimator
from handraise_models.stories.narrative.words import commonest, known_numbers, numbered
from handraise_models.stories.text.parse import Parse
from handraise_models.stories.vectors import bags

_SAMPLE = 1000  # Tokens, from the middle, which is clear of a book's preface and licence.
_LEAST_CHANCE = 0.3  # Losing one of a writer's stories is worse than keeping a text that is none.
_FEWEST_TEXTS = 5
_MOST_FEATURES = 5000
_BY_TAG_ALONE = frozenset({"NOUN", "PROPN", "ADJ", "NUM", "X", "SYM"})


class StoryFilter(StoryEstimator):
    """A logistic regression on function words, verbs, pairs of tags, and the subjects that verbs take."""

    def __init__(self, inverse_penalty: float = 10.0, random_state: int | None = 0) -> None:
        self.inverse_penalty = inverse_penalty
        self.random_state = random_state

    def fit(self, parses: Sequence[Parse], are_stories: Sequence[bool]) -> Self:
        rows = [_features(parse) for parse in parses]
        self.features_ = commonest(Counter(name for row in rows for name in set(row)), _FEWEST_TEXTS, _MOST_FEATURES)
        learner = LogisticRegression(C=self.inverse_penalty, max_iter=1000, random_state=self.random_state)
        learner.fit(self._matrix(rows), are_stories)
        self.weights_, self.intercept_ = learner.coef_[0].astype(np.float32), float(learner.intercept_[0])
        return self

    def predict_proba(self, parses: Sequence[Parse]) -> NDArray[np.floating]:
        """The chance that each text is a story."""
        return np.asarray(expit(self._matrix([_features(parse) for parse in parses]) @ self.weights_ + self.intercept_))

    def predict(self, parses: Sequence[Parse]) -> list[bool]:
        return [bool(chance >= _LEAST_CHANCE) for chance in self.predict_proba(parses)]

    def _matrix(self, rows: Sequence[Sequence[str]]) -> sparse.csr_array:
        numbers = numbered(self.features_)
        return normalize(bags([known_numbers(row, numbers) for row in rows], len(numbers)).sqrt())


def _features(parse: Parse) -> list[str]:
    start = max(0, (len(parse) - _SAMPLE) // 2)
    tokens = range(start, min(len(parse), start + _SAMPLE))
    words = {token: parse.tags[token] if parse.pos[token] in _BY_TAG_ALONE else parse.lemmas[token] for token in tokens}
    subjects = [
        f"{words[token]} > {parse.tags[parse.heads[token]]}" for token in tokens if parse.deps[token] == "nsubj"
    ]
    return [*words.values(), *subjects, *map(" ".join, pairwise(parse.tags[tokens.start : tokens.stop]))]
