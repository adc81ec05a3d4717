"""IBM Model 1, which treats each sentence as a translation of the one before it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

ROUNDS = 4
BACKGROUND_SHARE = 0.5  # Of a sentence's words, which come from no word of the sentence before.
DISCOUNT = 0.7  # Taken from each expected count, so that a pair of words seen once says nothing.

Words = Sequence[int]


def learn_translations(
    sources: Sequence[Words], targets: Sequence[Words], shares: NDArray[np.float64]
) -> sparse.csr_array:
    """P(target word | source word), with a row for each source word. `shares` are the words' overall frequencies.

    A row sums to less than 1, and what it lacks falls back on `shares`.
    """
    size = len(shares)
    source_words, target_words, slots, _ = _alignments(sources, targets)
    pairs, pair_of = np.unique(source_words * size + target_words, return_inverse=True)
    rows, columns = np.divmod(pairs, size)
    prior = (1 - BACKGROUND_SHARE) / np.bincount(slots)[slots]
    chances = shares[columns]
    for _ in range(ROUNDS):
        weights = prior * chances[pair_of]
        totals = np.bincount(slots, weights)[slots] + BACKGROUND_SHARE * shares[target_words]
        counts = np.bincount(pair_of, weights / totals)
        row_totals = np.bincount(rows, counts)[rows]
        chances = counts / row_totals
    kept = counts > DISCOUNT
    discounted = ((counts - DISCOUNT) / row_totals)[kept].astype(np.float32)
    return sparse.csr_array((discounted, (rows[kept], columns[kept])), shape=(size, size))


def translation_gains(
    table: sparse.csr_array, sources: Sequence[Words], targets: Sequence[Words], shares: NDArray[np.float64]
) -> NDArray[np.float64]:
    """For each pair, the log of how much likelier the source makes the target's words than their frequency does."""
    source_words, target_words, slots, pair_of_slot = _alignments(sources, targets)
    if not len(slots):
        return np.zeros(len(targets))
    lifts = table[source_words, target_words] / shares[target_words] + (1 - table.sum(axis=1))[source_words]
    gains = np.log(BACKGROUND_SHARE + (1 - BACKGROUND_SHARE) * np.bincount(slots, lifts) / np.bincount(slots))
    return np.bincount(pair_of_slot, gains, minlength=len(targets)).astype(np.float64)


def _alignments(sources: Sequence[Words], targets: Sequence[Words]) -> tuple[NDArray[np.int64], ...]:
    """Every way that a target word could come from a source word: the two words, and which of all the target words
    ("slots") it is. Last, the pair of sentences that each slot belongs to."""
    slots = [(pair, word) for pair, target in enumerate(targets) if sources[pair] for word in target]
    pair_of_slot, slot_words = np.array(slots, dtype=np.int64).reshape(-1, 2).T
    widths = np.array([len(source) for source in sources], dtype=np.int64)[pair_of_slot]
    source_words = np.fromiter((word for pair, _ in slots for word in sources[pair]), dtype=np.int64)
    return source_words, slot_words.repeat(widths), np.arange(len(slots)).repeat(widths), pair_of_slot
