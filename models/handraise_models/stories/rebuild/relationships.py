"""Trains the sign and arc models from labels that cover a whole pair."""

from collections.abc import Iterable

import numpy as np

from handraise_models.stories.rebuild.works import Label, Work
from handraise_models.stories.relationships.arcs import ArcModel, arc_steps, extremes, moods
from handraise_models.stories.relationships.changes import ChangeModel, can_change, change_features
from handraise_models.stories.relationships.pairs import DIRECTIONS, Pair
from handraise_models.stories.relationships.signs import SignedNetworkModel, network_of
from handraise_models.stories.relationships.triads import Ints

FEWEST_SENTENCES = 5  # The dissertation's threshold for a sequence.


def fit_signs(model: SignedNetworkModel, works: Iterable[Work]) -> SignedNetworkModel:
    networks, signs = [], []
    for work in works:
        signed = [(label.sign, pair) for label, pair in zip(work.labels, work.pairs, strict=True) if label.sign]
        network, edge_of = network_of([pair for _, pair in signed])
        # A fable labels each direction, and a pair is hostile if either is.
        known = np.ones(len(network) + 1, np.intp)
        known[edge_of[[sign < 0 for sign, _ in signed]]] = -1
        if len(network):
            networks.append(network)
            signs.append(known[:-1])
    return model.fit(networks, signs, DIRECTIONS)


def fit_arcs(model: ArcModel, works: Iterable[Work]) -> ArcModel:
    usable = [
        (label, pair)
        for work in works
        for label, pair in zip(work.labels, work.pairs, strict=True)
        if len(pair.interactions) >= FEWEST_SENTENCES and (label.changes or (label.changes is False and label.sign))
    ]
    return model.fit([arc_steps(pair) for _, pair in usable], [_step_labels(label, pair) for label, pair in usable])


def _step_labels(label: Label, pair: Pair) -> Ints:
    """No public set labels sentences. A steady pair has its sign throughout.

    For one that changes, only the warmest and the coldest stretch are labelled, and constrained Viterbi fills the rest.
    """
    mood = moods(pair)
    return extremes(mood) if label.changes else np.full(len(mood), label.sign, np.intp)


def fit_changes(model: ChangeModel, arcs: ArcModel, works: Iterable[Work]) -> ChangeModel:
    usable = [
        (change_features(pair, arcs), label.changes)
        for work in works
        for label, pair in zip(work.labels, work.pairs, strict=True)
        if label.changes is not None and can_change(pair)
    ]
    features, changes = zip(*usable, strict=True)
    return model.fit(np.array(features), np.array(changes))
