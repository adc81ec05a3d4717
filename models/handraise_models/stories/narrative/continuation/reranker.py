"""The perceptron that says which sentence best continues a story."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.linear_model import SGDClassifier

from handraise_models.errors import HandraiseError
from handraise_models.progress import Progress, no_progress
from handraise_models.stories.estimator import StoryEstimator
from handraise_models.stories.narrative.continuation.features import (
    Floats,
    WordStatistics,
    grids,
    meanings,
    measures,
    wording,
)
from handraise_models.stories.narrative.continuation.sentences import Choice
from handraise_models.stories.narrative.continuation.translation import learn_translations
from handraise_models.stories.narrative.words import commonest, known_numbers, numbered

FEWEST_CHOICES = 20
_VOCABULARY = 10_000
_FOLDS = 4
_CHOICES_AT_ONCE = 2000
# A perceptron moves a weight in proportion to its feature, so these set how fast each group learns.
_MEASURE_SCALE, _GRID_SCALE = 0.15, 0.2
# The learning rate times the number of steps. Against a margin of 1, it bounds how closely the weights can fit.
_TRAVEL = 600.0


class Reranker(StoryEstimator):
    """An averaged perceptron with a margin, trained to score the right candidate above each of the others."""

    def __init__(self, n_epochs: int = 10, random_state: int | None = 0) -> None:
        self.n_epochs = n_epochs
        self.random_state = random_state

    def fit(self, choices: Sequence[Choice], answers: Sequence[int], progress: Progress = no_progress) -> Self:
        """Keep the choices of one story together, so that the folds below part stories."""
        if len(choices) < FEWEST_CHOICES:
            raise HandraiseError(f"The reranker needs at least {FEWEST_CHOICES} examples, and has {len(choices)}.")
        counts = Counter(word for choice in choices for word in choice.context[-1].content)
        counts.update(
            word for choice, answer in zip(choices, answers, strict=True) for word in choice.candidates[answer].content
        )
        self.words_ = commonest(counts, least=1, limit=_VOCABULARY)
        self.shares_ = np.array([counts[word] for word in self.words_]) / counts.total()

        numbers = self._measured_in_folds(choices, answers, progress)
        spreads = numbers.std(axis=0)
        scales = _MEASURE_SCALE / np.where(spreads > 0, spreads, np.inf)
        weights = self._perceptron(_comparisons(choices, answers, numbers * scales))
        weights[: len(scales)] *= scales
        table = self._translations(choices, answers)
        # Narrow types halve the shipped files.
        self.weights_, self.translations_ = weights.astype(np.float16), table.data.astype(np.float16)
        self.translation_targets_, self.translation_rows_ = table.indices.astype(np.uint16), table.indptr
        progress("Training the reranker", _FOLDS + 1, _FOLDS + 1)
        return self

    def decision_function(self, choices: Sequence[Choice]) -> list[NDArray[np.floating]]:
        """For each choice, its candidates' scores."""
        size = len(self.words_)
        stored = (self.translations_.astype(np.float32), self.translation_targets_, self.translation_rows_)
        table = sparse.csr_array(stored, (size, size))
        statistics = WordStatistics(self.words_, self.shares_, table)
        scores = []
        for start in range(0, len(choices), _CHOICES_AT_ONCE):
            batch = choices[start : start + _CHOICES_AT_ONCE]
            totals = _features(batch, measures(batch, statistics)) @ self.weights_.astype(np.float32)
            scores += np.split(totals, _starts(batch)[1:-1])
        return scores

    def predict(self, choices: Sequence[Choice]) -> list[int]:
        return [int(scores.argmax()) for scores in self.decision_function(choices)]

    def _translations(self, choices: Sequence[Choice], answers: Sequence[int]) -> sparse.csr_array:
        numbers = numbered(self.words_)
        sources = [known_numbers(choice.context[-1].content, numbers) for choice in choices]
        right = (choice.candidates[answer] for choice, answer in zip(choices, answers, strict=True))
        return learn_translations(sources, [known_numbers(each.content, numbers) for each in right], self.shares_)

    def _measured_in_folds(self, choices: Sequence[Choice], answers: Sequence[int], progress: Progress) -> Floats:
        """A translation table flatters the pairs that it was learned from, so each fold is measured by the others'."""
        folds = []
        for done, (start, end) in enumerate(pairwise(np.linspace(0, len(choices), _FOLDS + 1, dtype=int))):
            progress("Training the reranker", done, _FOLDS + 1)
            table = self._translations([*choices[:start], *choices[end:]], [*answers[:start], *answers[end:]])
            folds.append(measures(choices[start:end], WordStatistics(self.words_, self.shares_, table)))
        return np.vstack(folds)

    def _perceptron(self, comparisons: sparse.csr_matrix) -> NDArray[np.float32]:
        # The learner wants two classes, and a comparison turned around teaches the same weights.
        signs = np.resize(np.array([1, -1], np.int8), comparisons.shape[0])
        comparisons.data *= signs.repeat(np.diff(comparisons.indptr))
        learner = SGDClassifier(
            loss="hinge",
            penalty=None,
            fit_intercept=False,
            learning_rate="constant",
            eta0=_TRAVEL / (self.n_epochs * len(signs)),
            max_iter=self.n_epochs,
            tol=None,
            average=True,
            random_state=self.random_state,
        )
        return np.asarray(learner.fit(comparisons, signs).coef_[0], dtype=np.float32)


def _comparisons(choices: Sequence[Choice], answers: Sequence[int], numbers: Floats) -> sparse.csr_matrix:
    """For each wrong candidate, the right one's features less its own. Made in batches, to bound the memory."""
    first_rows, parts = _starts(choices), []
    for start in range(0, len(choices), _CHOICES_AT_ONCE):
        end = min(start + _CHOICES_AT_ONCE, len(choices))
        features = _features(choices[start:end], numbers[first_rows[start] : first_rows[end]])
        starts = _starts(choices[start:end])
        right = (starts[:-1] + answers[start:end]).repeat(np.diff(starts))
        wrong = np.flatnonzero(right != np.arange(len(right)))
        parts.append((features[right[wrong]] - features[wrong]).copy())  # The copy frees the room of what cancelled.
    return sparse.vstack(parts, format="csr")


def _features(choices: Sequence[Choice], numbers: Floats) -> sparse.csr_matrix:
    groups = [numbers, _GRID_SCALE * grids(choices), wording(choices), meanings(choices)]
    return sparse.hstack([sparse.csr_matrix(group, dtype=np.float32) for group in groups], format="csr")


def _starts(choices: Sequence[Choice]) -> NDArray[np.int64]:
    """Each choice's first row among all the candidates, and then their number."""
    return np.cumsum([0, *(len(choice.candidates) for choice in choices)])
