"""Boosted oblivious trees: every node on a level asks the same question, so a tree is a few comparisons and a table.

They are written here because they must carry on from another model's trees, be stored as plain arrays, and say
which feature moved a score. scikit-learn's fast booster offers none of these in public.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from handraise_models.chains.batch import Floats, Indices

DEPTH = 4
_LEAVES = 1 << DEPTH
_BINS = 16
_LEARNING_RATE = 0.06
_LEAF_PENALTY = 15.0
_FEATURES_PER_TREE = 24
_ROWS_PER_TREE = 8000


class Trees(NamedTuple):
    features: Indices
    """`[tree, level]`"""
    thresholds: Floats
    """`[tree, level]`"""
    values: Floats
    """`[tree, node]`, where node 1 is the root and `n` has the children `2n` and `2n + 1`. Inner nodes hold means."""

    @classmethod
    def none(cls) -> Self:
        return cls(np.zeros((0, DEPTH), np.intp), np.zeros((0, DEPTH)), np.zeros((0, 2 * _LEAVES)))

    def margins(self, inputs: Floats) -> Floats:
        return self._values_at(self._leaves(inputs)).sum(axis=0)  # type: ignore[no-any-return]

    def contributions(self, inputs: Floats) -> Floats:
        """`[row, feature]`: how far the questions about each feature moved the margin from its mean."""
        leaves, moved = self._leaves(inputs), np.zeros(inputs.shape)
        for level in range(DEPTH):
            nodes = leaves >> (DEPTH - 1 - level)
            steps = self._values_at(nodes) - self._values_at(nodes >> 1)
            moved += steps.T @ np.eye(inputs.shape[1])[self.features[:, level]]
        return moved

    def _leaves(self, inputs: Floats) -> NDArray[np.uint8]:
        columns, nodes = np.ascontiguousarray(inputs.T), np.ones((len(self.features), len(inputs)), np.uint8)
        for level in range(DEPTH):
            nodes = 2 * nodes + (columns[self.features[:, level]] > self.thresholds[:, level, None])
        return nodes

    def _values_at(self, nodes: NDArray[np.integer]) -> Floats:
        return self.values.ravel().take(nodes + 2 * _LEAVES * np.arange(len(nodes))[:, None])


def probability(log_odds: Floats) -> Floats:
    return np.exp(-np.logaddexp(0, -log_odds))


def boost(trees: Trees, inputs: Floats, targets: Floats, weights: Floats, *, n_more: int, seed: int) -> Trees:
    """Add trees that lower the log loss of `trees`. The first has no questions, and sets the base rate."""
    random = np.random.default_rng(seed)
    edges = _bin_edges(inputs[:: len(inputs) // _ROWS_PER_TREE + 1])
    bins = np.array([np.searchsorted(*pair) for pair in zip(edges, inputs.T, strict=True)], np.uint8)
    margins = np.concatenate([trees.margins(part) for part in np.array_split(inputs, len(inputs) // 5000 + 1)])
    shift = _base_rate_shift(margins, targets, weights)
    margins += shift
    grown = [(np.zeros(DEPTH, np.intp), np.full(DEPTH, np.inf), np.full(2 * _LEAVES, shift))]
    for _ in range(n_more):
        predicted = 1 / (1 + np.exp(-margins))
        slopes, curves = weights * (targets - predicted), weights * predicted * (1 - predicted)
        rows = np.flatnonzero(random.random(len(inputs)) < min(0.7, _ROWS_PER_TREE / len(inputs)))
        offered = random.permutation(len(bins))[:_FEATURES_PER_TREE]
        chosen, cuts = _best_questions(bins[offered].take(rows, axis=1), slopes[rows], curves[rows])
        features = offered[chosen]
        leaves = np.zeros(len(inputs), np.uint8)
        for feature, cut in zip(features, cuts.tolist(), strict=True):
            leaves = 2 * leaves + (bins[feature] > cut)
        curvature = np.bincount(leaves, curves, _LEAVES)
        values = _LEARNING_RATE * np.bincount(leaves, slopes, _LEAVES) / (curvature + _LEAF_PENALTY)
        margins += values.take(leaves)
        sizes = np.bincount(leaves, weights, _LEAVES).astype(float)
        grown.append((features, edges[features, cuts], _with_means(values, sizes)))
    return Trees._make(map(np.concatenate, zip(trees, zip(*grown, strict=True), strict=True)))


def _bin_edges(inputs: Floats) -> Floats:
    """`[feature, edge]`. Edges lie a little above the quantiles, so that rounding never moves a value across one."""
    quantiles = np.quantile(inputs, np.arange(_BINS - 1) / (_BINS - 1), axis=0, method="lower").T
    return quantiles + 1e-6


def _base_rate_shift(margins: Floats, targets: Floats, weights: Floats) -> float:
    shift = 0.0
    for _ in range(10):
        predicted = probability(margins + shift)
        step = weights @ (targets - predicted) / (weights @ (predicted * (1 - predicted)) + 1)
        shift += float(np.clip(step, -1, 1))
    return shift


def _best_questions(bins: NDArray[np.uint8], slopes: Floats, curves: Floats) -> tuple[Indices, Indices]:
    """For each level, the feature and the bin whose split gains most over all of that level's nodes together."""
    n_features = len(bins)
    cells = bins + np.arange(n_features)[:, None] * _BINS
    tiled = np.tile(slopes, n_features), np.tile(curves, n_features)
    questions = []
    for level in range(DEPTH):
        shape = (1 << level, n_features, _BINS)
        slope, curve = (
            np.bincount(cells.ravel(), each, np.prod(shape)).reshape(shape).cumsum(axis=2) for each in tiled
        )
        rest_slope, rest_curve = slope[..., -1:] - slope, curve[..., -1:] - curve
        gains = slope**2 / (curve + _LEAF_PENALTY) + rest_slope**2 / (rest_curve + _LEAF_PENALTY)
        feature, cut = divmod(int(gains[..., :-1].sum(axis=0).argmax()), _BINS - 1)
        questions.append((feature, cut))
        cells += (bins[feature] > cut) * np.prod(shape)
    features, cuts = np.array(questions).T
    return features, cuts


def _with_means(leaf_values: Floats, sizes: Floats) -> Floats:
    sizes = sizes + 1e-9
    levels = [
        (leaf_values * sizes).reshape(1 << level, -1).sum(axis=1) / sizes.reshape(1 << level, -1).sum(axis=1)
        for level in range(DEPTH)
    ]
    return np.concatenate([[0.0], *levels, leaf_values])
