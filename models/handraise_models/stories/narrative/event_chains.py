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
from handraise_models.stories.narrative.protagonists import event_name, verb_of
from handraise_models.stories.narrative.words import commonest, known_numbers, numbered
from handraise_models.stories.vectors import bags, embed, unit_rows

Floats = NDArray[np.floating]

_VOCABULARY = 3000
_FEWEST_USES = 2
_FADING = 0.6  # Two events count as distance ** -_FADING of a meeting.
_UNKNOWN = -1
# The cloze's weights were fitted by maximum likelihood to hidden events of film plots, and rounded.
_ORDERED_WEIGHT, _KIN_WEIGHT = 0.7, 0.9
_REPEAT_SLOPE, _NO_REPEAT_SHARE = 0.41, 0.04
_KIN_SHARPNESS = 8
_KIN_USES, _KIN_SHARE = 300, 0.03  # An event borrows so many uses, or in a small corpus this share of them all.
_SMALLEST_CHAIN, _LARGEST_CHAIN = 3, 8
_RAREST_IN_A_CHAIN = 1 / 4000  # As a share of all uses. A rarer event's company is that of one or two stories.
# The mean PMI between a chain's two branches must exceed this, and this share of the whole chain's.
_WEAKEST_LINK, _LINK_SHARE = 0.1, 0.6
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
        openings, closings = (Counter(chain[end] for chain in chains if chain) for end in (0, -1))
        self.openings_ = np.array([openings[event] for event in self.events_])
        self.closings_ = np.array([closings[event] for event in self.events_])
        numbers, size = numbered(self.events_), len(self.events_)
        events = np.array([numbers.get(event, _UNKNOWN) for chain in chains for event in chain])
        owners = np.arange(len(chains)).repeat([len(chain) for chain in chains])
        counts = sparse.csr_array((size, size), dtype=np.float32)
        for distance in range(1, self.window + 1):
            earlier, later = events[:-distance], events[distance:]
            met = (owners[:-distance] == owners[distance:]) & (earlier != _UNKNOWN) & (later != _UNKNOWN)
            met &= earlier != later
            weights = np.full(met.sum(), distance**-_FADING, dtype=np.float32)
            counts += sparse.csr_array((weights, (earlier[met], later[met])), shape=(size, size))
            progress("Counting pairs of events", distance, self.window)
        self.counts_, self.later_events_, self.row_starts_ = counts.data, counts.indices, counts.indptr
        return self

    def pmi(self) -> Floats:
        """Smoothed pointwise mutual information, for each two of `events_`, in either order."""
        followed = self._followed()
        return _pmi(followed + followed.T, self.smoothing)

    def decision_function(self, clozes: Sequence[Cloze]) -> Floats:
        """For each cloze, a score for each of `events_`: its log frequency, plus its PMI with the events around."""
        numbers, followed = numbered(self.events_), self._followed()
        before = self._nearness([cloze.before[::-1] for cloze in clozes])
        after = self._nearness([cloze.after for cloze in clozes])
        ordered, kin = _pmi(followed, self.smoothing), self._kin()
        np.fill_diagonal(ordered, 0)
        scores = _ORDERED_WEIGHT * (before @ ordered + after @ ordered.T)
        scores += _KIN_WEIGHT * ((before + after) @ _pmi(kin @ (followed + followed.T) @ kin.T, 1))
        scores += np.log(self.uses_) + self._lift(followed.sum(axis=0) + followed.sum(axis=1))
        scores[[not cloze.before for cloze in clozes]] += self._lift(self.openings_)
        scores[[not cloze.after for cloze in clozes]] += self._lift(self.closings_)
        given = bags([known_numbers([*cloze.before, *cloze.after], numbers) for cloze in clozes], len(numbers))
        # Events repeat more often than chance, and rare ones far more.
        repeats = np.maximum(0, _REPEAT_SLOPE * np.log(_NO_REPEAT_SHARE * self.uses_.sum() / self.uses_))
        return np.asarray(scores + given.sign() * repeats.astype(np.float32))

    def predict(self, clozes: Sequence[Cloze], count: int = 10) -> list[list[str]]:
        """The likeliest missing events, best first."""
        return [
            [self.events_[i] for i in np.argsort(-row, kind="stable")[:count]] for row in self.decision_function(clozes)
        ]

    def narrative_chains(self) -> list[NarrativeChain]:
        """Average-link clusters of events by PMI, strongest first, each put in order."""
        size = max(_SMALLEST_CHAIN, np.count_nonzero(self.uses_ >= _RAREST_IN_A_CHAIN * self.uses_.sum()))
        pmi, followed = self.pmi()[:size, :size], self._followed()
        tree = hierarchy.to_tree(hierarchy.average(squareform(pmi.max() - pmi, checks=False)))
        chains = []
        for members, strength in _clusters(tree, pmi):
            order, arrows = _partial_order(followed[np.ix_(members, members)])
            chains.append(NarrativeChain([self.events_[members[i]] for i in order], arrows, strength))
        return sorted(chains, key=lambda chain: -chain.strength)

    def _nearness(self, sides: Sequence[Sequence[str]]) -> sparse.csr_array:
        """A row for each list of events, nearest to the gap first."""
        numbers = numbered(self.events_)
        weights = sparse.dok_array((len(sides), len(numbers)), dtype=np.float32)
        for row, side in enumerate(sides):
            for distance, event in enumerate(side[: self.window], start=1):
                if event in numbers:
                    weights[row, numbers[event]] += distance**-_FADING
        return weights.tocsr()

    def _kin(self) -> Floats:
        """How much each event borrows of the counts of others with its role and a like meaning."""
        vectors = embed([verb_of(event) for event in self.events_])
        vectors = unit_rows(vectors - vectors.mean(axis=0))
        roles = np.array([event == event_name(verb_of(event), is_agent=True) for event in self.events_])
        likeness = np.exp(_KIN_SHARPNESS * vectors @ vectors.T) * (roles[:, None] == roles)
        np.fill_diagonal(likeness, 0)
        borrowed = min(_KIN_USES, _KIN_SHARE * self.uses_.sum())
        return np.asarray(borrowed * likeness / (likeness @ self.uses_ + 1)[:, None], dtype=np.float32)

    def _lift(self, counts: NDArray[np.number]) -> Floats:
        """The log of how far each event's count exceeds what its frequency would give."""
        expected = self.uses_ * counts.sum() / self.uses_.sum()
        return np.asarray(np.log((counts + self.smoothing) / (expected + self.smoothing)))

    def _followed(self) -> Floats:
        """How often each row's event came before each column's. A repeat is not counted."""
        shape = (len(self.events_), len(self.events_))
        return np.asarray(sparse.csr_array((self.counts_, self.later_events_, self.row_starts_), shape).toarray())


def _pmi(seen: Floats, smoothing: float) -> Floats:
    expected = np.outer(seen.sum(axis=1), seen.sum(axis=0)) / max(seen.sum(), 1)
    return np.asarray(np.log((seen + smoothing) / (expected + smoothing)))


def _clusters(tree: hierarchy.ClusterNode, pmi: Floats) -> Iterator[tuple[list[int], float]]:
    """The largest branches that are small enough to read and hold together."""
    pending = [tree]
    while pending:
        node = pending.pop()
        if node.count < _SMALLEST_CHAIN:
            continue
        if node.count <= _LARGEST_CHAIN:
            members = node.pre_order()
            strength = float(np.mean([pmi[pair] for pair in combinations(members, 2)]))
            link = pmi[np.ix_(node.left.pre_order(), node.right.pre_order())].mean()
            if link > max(_WEAKEST_LINK, _LINK_SHARE * strength):
                yield members, strength
                continue
        pending += [node.left, node.right]


def _partial_order(followed: Floats) -> tuple[list[int], list[tuple[int, int]]]:
    """The events from earliest to latest, and the clear precedences among them that no two others imply."""
    clarity = (followed - followed.T) / np.sqrt(followed + followed.T + 1)
    order = np.argsort(-clarity.sum(axis=1), kind="stable")
    # Only arrows that agree with the overall order are kept, so there can be no cycle.
    direct = np.triu(clarity[np.ix_(order, order)] > _CLEAR_ORDER)
    itself = np.eye(len(order), dtype=bool)
    reachable = np.linalg.matrix_power(direct | itself, len(order)) & ~itself
    return order.tolist(), [(int(a), int(b)) for a, b in np.argwhere(direct & ~(direct @ reachable))]
