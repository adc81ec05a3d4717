"""Counts lists of phrases in many texts at once, by their hashes."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from handraise_models.chains.batch import Floats, Indices
from handraise_models.words import Hashes, Words, hash_words, join_hashes

_FILTER_MASK = (1 << 16) - 1


class Matches(NamedTuple):
    start: Indices
    """Where each phrase begins among the words."""
    length: Indices
    group: Indices


class Phrases:
    """Named groups of phrases, each written as one text with commas or line breaks between its phrases."""

    def __init__(self, groups: Mapping[str, str]) -> None:
        self.names = list(groups)
        listed = [
            (phrase, group)
            for group, phrases in enumerate(groups.values())
            for phrase in phrases.replace("\n", ",").split(",")
            if phrase.strip()
        ]
        words = hash_words([phrase for phrase, _ in listed], signs=True)
        starts, lengths = words.offsets[:-1], np.diff(words.offsets)
        group_of = np.array([group for _, group in listed])
        # For each length: a quick test for the beginnings of longer phrases, and the whole phrases in sorted order.
        self._levels = []
        hashes = words.hashes[starts]
        for length in range(1, lengths.max() + 1):
            begins = np.zeros(_FILTER_MASK + 1, bool)
            begins[hashes[lengths >= length] & _FILTER_MASK] = True
            known, first = np.unique(hashes[lengths == length], return_index=True)
            self._levels.append((begins, known, group_of[lengths == length][first]))
            hashes = _extend(hashes, words, starts + length)

    def find(self, words: Words) -> Matches:
        """A phrase that lies within a longer one is not found."""
        found = []
        starts = np.flatnonzero(self._levels[0][0].take(words.hashes & _FILTER_MASK))
        hashes, ends = words.hashes[starts], words.offsets[np.searchsorted(words.offsets, starts, side="right")]
        for length, (begins, known, groups) in enumerate(self._levels, 1):
            alive = begins.take(hashes & _FILTER_MASK) & (starts + length <= ends)
            starts, hashes, ends = starts[alive], hashes[alive], ends[alive]
            if len(known):
                place = np.minimum(np.searchsorted(known, hashes), len(known) - 1)
                hit = known[place] == hashes
                found.append((starts[hit], np.full(hit.sum(), length), groups[place[hit]]))
            hashes = _extend(hashes, words, starts + length)
        start, size, group = map(np.concatenate, zip(*found, strict=True))
        order = np.lexsort((-size, start))
        start, size, group = start[order], size[order], group[order]
        clear = start + size > np.maximum.accumulate(np.append(0, start + size))[:-1]
        return Matches(start[clear], size[clear], group[clear])

    def count(self, words: Words) -> dict[str, Floats]:
        """For each group, how many of its phrases each text holds."""
        matches, n_texts = self.find(words), len(words.offsets) - 1
        text = np.searchsorted(words.offsets, matches.start, side="right") - 1
        counts = np.bincount(matches.group * n_texts + text, minlength=len(self.names) * n_texts)
        return dict(zip(self.names, counts.reshape(len(self.names), n_texts).astype(float), strict=True))


def _extend(hashes: Hashes, words: Words, following: Indices) -> Hashes:
    return join_hashes(hashes, words.hashes.take(following, mode="clip"))
