"""Learns which events share a protagonist, and gathers them into ordered chains, after Chambers and Jurafsky (2008)."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from handraise_models.errors import HandraiseError
from handraise_models.progress import Progress, no_progress
from handraise_models.stories.estimator import StoryEstimator
from handraise_models.stories.narrative.words import commonest, numbered

Floats = NDArray[np.floating]

_VOCABULARY = 3000
_FEWEST_USES = 2
_FADING = 0.6  # Two events count as distance ** -_FADING of a meeting.
_UNKNOWN = -1
_SMALLEST_CHAIN, _LARGEST_CHAIN = 3, 8
_WEAKEST_CHAIN = 0.1  # Its events' mean PMI.
_CLEAR_ORDER = 1.0  # Standard deviations by which one order of two events must outnumber the other.


@dataclass(frozen=True)
class Cloze:
    """A chain with one event missing."""

    before: Sequence[str]
    after: Sequence[str]


@dataclass(frozen=True)
class NarrativeChain:
    """Events that go together, earliest first. An arrow joins the positions of an earlier and a later one."""

    events: list[str]
    arrows: list[tuple[int, int]]
    strength: float  # The mean PMI of its pairs.


class EventChains(StoryEstimator):
    """Counts events within `window` steps of each other in a chain.

    `smoothing` is added to both the seen and the expected count of a pair, which draws a rare pair's PMI toward 0.
    """

    def __init__(self, window: int = 20, smoothing: float = 5.0) -> None:
        self.window = window
        self.smoothing = smoothing

    def fit(self, chains: Sequence[Sequence[str]], progress: Progress = no_progress) -> Self:
        uses = Counter(event for chain in chains for event in chain)
        self.events_ = commonest(uses, _FEWEST_USES, _VOCABULARY)
        if len(self.events_) < _SMALLEST_CHAIN:
            raise HandraiseError(f"Too little text for event chains: {len(self.events_)} events recur. Add stories.")
        self.uses_ = np.array([uses[event] for event in self.events_])
        numbers, size = numbered(self.events_), len(self.events_)
        events = np.array([numbers.get(event, _UNKNOWN) for chain in chains for event in chain])
        owners = np.arange(len(chains)).repeat([len(chain) for chain in chains])
        counts = sparse.csr_array((size, size), dtype=np.float32)
        for distance in range(1, self.window + 1):
            earlier, later = events[:-distance], events[distance:]
            met = (owners[:-distance] == owners[distance:]) & (earlier != _UNKNOWN) & (later != _UNKNOWN)
            weights = np.full(met.sum(), distance**-_FADING, dtype=np.float32)
            counts += sparse.csr_array((weights, (earlier[met], later[met])), shape=(size, size))
            progress("Counting pairs of events", distance, self.window)
        self.counts_, self.later_events_, self.row_starts_ = counts.data, counts.indices, counts.indptr
        return self

    def pmi(self) -> Floats:
        """Smoothed pointwise mutual information, for each two of `events_`."""
        followed = self._followed()
        seen = followed + followed.T
        totals = seen.sum(axis=1)
        expected = np.outer(totals, totals) / max(totals.sum(), 1)
        prior = np.ones_like(seen)
        # Events repeat far more often than chance, so an event's pairing with itself is drawn toward that rate.
        np.fill_diagonal(prior, (seen.diagonal() + 1).sum() / (expected.diagonal() + 1).sum())
        return np.asarray(np.log((seen + self.smoothing * prior) / (expected + self.smoothing)))

    def decision_function(self, clozes: Sequence[Cloze]) -> Floats:
        """For each cloze, a score for each of `events_`: its log frequency, plus its PMI with the events around."""
        numbers = numbered(self.events_)
        around = sparse.dok_array((len(clozes), len(numbers)), dtype=np.float32)
        for row, cloze in enumerate(clozes):
            for side in (cloze.before[::-1], cloze.after):
                for distance, event in enumerate(side[: self.window], start=1):
                    if event in numbers:
                        around[row, numbers[event]] += distance**-_FADING
        return np.asarray(around.tocsr() @ self.pmi() + np.log(self.uses_, dtype=np.float32))

    def predict(self, clozes: Sequence[Cloze], count: int = 10) -> list[list[str]]:
        """The likeliest missing events, best first."""
        return [
            [self.events_[i] for i in np.argsort(-row, kind="stable")[:count]] for row in self.decision_function(clozes)
        ]

    def narrative_chains(self) -> list[NarrativeChain]:
        """Average-link clusters of events by PMI, strongest first, each put in order."""
        pmi, followed = self.pmi(), self._followed()
        tree = hierarchy.to_tree(hierarchy.average(squareform(pmi.max() - pmi, checks=False)))
        chains = []
        for members, strength in _clusters(tree, pmi):
            order, arrows = _partial_order(followed[np.ix_(members, members)])
            chains.append(NarrativeChain([self.events_[members[i]] for i in order], arrows, strength))
        return sorted(chains, key=lambda chain: -chain.strength)

    def _followed(self) -> Floats:
        """How often each row's event came before each column's."""
        shape = (len(self.events_), len(self.events_))
        return np.asarray(sparse.csr_array((self.counts_, self.later_events_, self.row_starts_), shape).toarray())


def _clusters(tree: hierarchy.ClusterNode, pmi: Floats) -> Iterator[tuple[list[int], float]]:
    """The largest branches that are small enough to read and hold together."""
    pending = [tree]
    while pending:
        node = pending.pop()
        if node.count < _SMALLEST_CHAIN:
            continue
        if (
            node.count <= _LARGEST_CHAIN
            and pmi[np.ix_(node.left.pre_order(), node.right.pre_order())].mean() > _WEAKEST_CHAIN
        ):
            members = node.pre_order()
            yield members, float(np.mean([pmi[pair] for pair in combinations(members, 2)]))
        else:
            pending += [node.left, node.right]


def _partial_order(followed: Floats) -> tuple[list[int], list[tuple[int, int]]]:
    """The events from earliest to latest, and the clear precedences among them that no two others imply."""
    clarity = (followed - followed.T) / np.sqrt(followed + followed.T + 1)
    order = np.argsort(-clarity.sum(axis=1), kind="stable")
    # Only arrows that agree with the overall order are kept, so there can be no cycle.
    direct = np.triu(clarity[np.ix_(order, order)] > _CLEAR_ORDER)
    reachable = np.linalg.matrix_power(direct | np.eye(len(order), dtype=bool), len(order)) & ~np.eye(
        len(order), dtype=bool
    )
    return order.tolist(), [(int(a), int(b)) for a, b in np.argwhere(direct & ~(direct @ reachable))]
