"""The flat regression that every structured model here starts from and is compared with."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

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


def fit_regression(
    rows: Floats, signs: NDArray[np.integer], weights: Floats, strength: float, directions: ArrayLike = 0
) -> Floats:
    """Logistic regression on `scaled` rows. The intercept comes last, and is not shrunk.

    A feature whose direction is 1 can only count toward the positive sign, and one whose direction is -1 only against.
    """
    from scipy.optimize import Bounds, minimize
    from scipy.special import expit

    n_features = rows.shape[1] - 1
    shrinkage = np.append(np.full(n_features, 1 / strength), 0)
    allowed = np.append(np.broadcast_to(directions, n_features), 0)

    def loss(coefficients: Floats) -> tuple[float, Floats]:
        margins = signs * (rows @ coefficients)
        value = weights @ np.logaddexp(0, -margins) + shrinkage @ coefficients**2 / 2
        return value, shrinkage * coefficients - (weights * signs * expit(-margins)) @ rows

    bounds = Bounds(np.where(allowed > 0, 0, -np.inf), np.where(allowed < 0, 0, np.inf))
    return np.asarray(minimize(loss, np.zeros(n_features + 1), jac=True, method="L-BFGS-B", bounds=bounds).x)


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
