"""Who is friend or foe: every pair of a story decided together (chapter 3 of the dissertation)."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from handraise_models.stories.estimator import WEIGHTS, StoryEstimator
from handraise_models.stories.relationships.linear import (
    AveragedSteps,
    class_weights,
    fit_regression,
    fit_scaling,
    scaled,
)
from handraise_models.stories.relationships.pairs import FEATURES, Pair
from handraise_models.stories.relationships.triads import TRIADS, Floats, Ints, Network

WEIGHTS_FILE = "signs.model"
FRIENDLY, HOSTILE = 1, -1
# Margins at which a sign is little better than a guess. Most pairs are friends, so enmity takes more showing.
UNCLEAR = (-1.0, 0.5)


class SignedNetworkModel(StoryEstimator):
    """A structured perceptron over each edge's features and the four triad counts.

    It starts from the flat logistic regression of strength `C`, which is what `n_epochs=0` gives. `step` sizes the
    perceptron's changes to the triad weights, and `text_step` those to the rest. `balance` runs from 0, where every
    edge counts the same, to 1, where each sign does.
    """

    def __init__(
        self,
        n_epochs: int = 4,
        C: float = 0.1,
        step: float = 0.015,
        text_step: float = 0.002,
        balance: float = 1.0,
        random_state: int = 0,
    ) -> None:
        self.n_epochs = n_epochs
        self.C = C
        self.step = step
        self.text_step = text_step
        self.balance = balance
        self.random_state = random_state

    @classmethod
    def shipped(cls) -> Self:
        return cls.load(WEIGHTS / WEIGHTS_FILE)

    def fit(self, networks: Sequence[Network], signs: Sequence[Ints], directions: ArrayLike = 0) -> Self:
        """`directions` holds 1 for a feature known to speak for friendship, -1 for enmity, and 0 for the rest."""
        features, every_sign = np.vstack([network.features for network in networks]), np.concatenate(signs)
        importance = class_weights(every_sign, self.balance)
        self.scaling_ = fit_scaling(features)
        flat = fit_regression(scaled(features, self.scaling_), every_sign, importance[every_sign], self.C, directions)
        steps = np.repeat([self.text_step, self.step], [len(flat) - 1, 1 + len(TRIADS)])
        weights = AveragedSteps(np.append(flat, np.zeros(len(TRIADS))), steps)
        rows = [scaled(network.features, self.scaling_) for network in networks]
        random = np.random.default_rng(self.random_state)
        for _ in range(self.n_epochs):
            for n in random.permutation(len(networks)):
                weights.move(_correction(networks[n], rows[n], np.asarray(signs[n]), importance, weights.current))
        self.weights_, self.triad_weights_ = np.split(weights.average, [len(flat)])
        self.density_ = float(np.average([n.density for n in networks], weights=list(map(len, networks))))
        return self

    def predict(self, networks: Sequence[Network]) -> list[Ints]:
        return [network.best_signs(self._margins(network), self._triad_weights(network)) for network in networks]

    def margins_given(self, network: Network, signs: Ints) -> Floats:
        """How much better each edge scores friendly than hostile when all the others have these signs."""
        return self._margins(network) + network.contrasts(signs) @ self._triad_weights(network)

    def _triad_weights(self, network: Network) -> Floats:
        """Triangles repeat each other, so in a denser network than it learned from they would outvote any text."""
        return np.asarray(self.triad_weights_ * min(1, self.density_ / (network.density or 1)))

    def _margins(self, network: Network) -> Floats:
        return scaled(network.features, self.scaling_) @ self.weights_


def _correction(network: Network, rows: Floats, truth: Ints, importance: Floats, weights: Floats) -> Floats:
    """The truth's features less those of labellings that come within a margin of outscoring it.

    A small component offers its best labelling. A large one offers every single change that is a violation, which is
    all that the perceptron needs in order to converge.
    """
    text_weights, triad_weights = np.split(weights, [rows.shape[1]])
    margins, contrasts = rows @ text_weights - truth, network.contrasts(truth)
    pull = truth * importance[truth] * (truth * (margins + contrasts @ triad_weights) <= 0)
    triads = np.zeros(len(TRIADS))
    for component in network.components:
        if component.is_small:
            edges, right = component.edges, truth[component.edges]
            guess = component.best_signs(margins[edges], triad_weights)
            weight = importance[right[guess != right]].mean() if (guess != right).any() else 0
            pull[edges], contrasts[edges] = weight * (right - guess) / 2, 0
            triads += weight * (component.counts(right) - component.counts(guess))
    return np.concatenate([pull @ rows, triads + pull @ contrasts])


def network_of(pairs: Sequence[Pair]) -> tuple[Network, Ints]:
    """One edge for each distinct pair that the text has, and each pair's edge, or -1."""
    nodes: dict[frozenset[int], int] = {}
    edges: dict[tuple[int, ...], int] = {}
    features, edge_of = [], []
    for pair in pairs:
        ends = tuple(sorted(nodes.setdefault(party.characters, len(nodes)) for party in (pair.a, pair.b)))
        if pair.is_in_text and ends not in edges:
            edges[ends] = len(edges)
            features.append(pair.features)
        edge_of.append(edges.get(ends, -1))
    network = Network(np.array(list(edges), np.intp).reshape(-1, 2), np.reshape(features, (-1, len(FEATURES))))
    return network, np.array(edge_of, np.intp)


def margins_of(pairs: Sequence[Pair], model: SignedNetworkModel | None = None) -> list[float]:
    """How far each pair is on the friendly side, in the best labelling. It is 0 for one that the text does not have."""
    model = model or SignedNetworkModel.shipped()
    network, edge_of = network_of(pairs)
    (signs,) = model.predict([network])
    return [float(margin) for margin in np.append(model.margins_given(network, signs), 0)[edge_of]]


def sign_of(margin: float) -> int:
    """With nothing to go on, a pair is called friendly, as two in three are."""
    return FRIENDLY if margin >= 0 else HOSTILE


def is_clear(margin: float) -> bool:
    return not UNCLEAR[0] < margin < UNCLEAR[1]
