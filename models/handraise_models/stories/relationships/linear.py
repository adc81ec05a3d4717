"""The flat regression that every structured model here starts from and is compared with."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

FURTHEST = 2.5  # Standard deviations. Counts have long tails, and one outlier should not decide a pair.


def fit_scaling(rows: Floats) -> Floats:
    """Each column's mean and spread."""
    spread = rows.std(axis=0)
    return np.stack([rows.mean(axis=0), np.where(spread > 0, spread, 1)])


def scaled(rows: Floats, scaling: Floats) -> Floats:
    """Standard scores, then a column of ones."""
    return np.column_stack([np.clip((rows - scaling[0]) / scaling[1], -FURTHEST, FURTHEST), np.ones(len(rows))])


def class_weights(signs: NDArray[np.integer], balance: float = 1.0) -> Floats:
    """Indexed by sign, so that `weights[signs]` makes hostile pairs count as much in all as friendly ones."""
    friendly, hostile = np.count_nonzero(signs > 0), np.count_nonzero(signs < 0)
    if not (friendly and hostile):
        raise ValueError("fitting needs both friendly (1) and hostile (-1) labels")
    return np.array([0, *(((friendly + hostile) / (2 * count)) ** balance for count in (friendly, hostile))])


def fit_regression(rows: Floats, signs: NDArray[np.integer], weights: Floats, strength: float) -> Floats:
    """Logistic regression on `scaled` rows. The intercept comes last."""
    from sklearn.linear_model import LogisticRegression

    fitted = LogisticRegression(C=strength, max_iter=1000).fit(rows, signs, sample_weight=weights)
    coefficients: Floats = fitted.coef_[0]
    coefficients[-1] += fitted.intercept_[0]
    return coefficients


class AveragedSteps:
    """A perceptron's weights. Steps shrink weight by weight (AdaGrad), and the result is their average over time."""

    def __init__(self, start: Floats, step: float | Floats) -> None:
        self.current, self._step = start.copy(), step
        self._squares, self._sum, self._count = np.full_like(start, 1e-12), np.zeros_like(start), 0

    def move(self, correction: Floats) -> None:
        self._squares += correction**2
        self.current += self._step * correction / np.sqrt(self._squares)
        self._sum += self.current
        self._count += 1

    @property
    def average(self) -> Floats:
        return self._sum / self._count if self._count else self.current
