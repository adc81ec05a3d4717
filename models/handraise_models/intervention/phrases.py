"""Finds lists of phrases in many texts at once, by their hashes."""

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from handraise_models.chains.batch import Floats, Indices
from handraise_models.words import Characters, Hashes, Words, hash_words, join_hashes

_FILTER_MASK = (1 << 16) - 1
_PAUSES = ".,;:!\r\n。、"
_CODE_BEFORE, _CODE_AFTER = "_/\\=$`", "_/\\=(`"  # A word that touches one of these is part of a name or a path.


class Matches(NamedTuple):
    """In the order of the words."""

    text: Indices
    start: Indices
    """Where each phrase begins among all the words."""
    length: Indices
    group: Indices


class Phrases:
    """Named groups of phrases, each written as one text with commas or line breaks between its phrases.

    A phrase that is listed with a full stop counts only before a pause: "i see." is not found in "I see an error".
    `denials` maps a group to the one that it denies: "not solved" also rules out "solved the problem".
    """

    def __init__(self, groups: Mapping[str, str], denials: Mapping[str, str] | None = None) -> None:
        self.names = list(groups)
        self._denials = [(self.names.index(one), self.names.index(other)) for one, other in (denials or {}).items()]
        listed = [
            (phrase.strip(), group)
            for group, phrases in enumerate(groups.values())
            for phrase in phrases.replace("\n", ",").split(",")
            if phrase.strip()
        ]
        self._groups = np.array([group for _, group in listed])
        self._needs_pause = np.array([phrase.endswith(".") for phrase, _ in listed])
        self._could_be_code = np.array([phrase.isascii() and phrase.rstrip(".").isalpha() for phrase, _ in listed])
        words = hash_words([phrase for phrase, _ in listed], signs=True)
        starts, lengths = words.offsets[:-1], np.diff(words.offsets)
        # For each length: a quick test for the beginnings of longer phrases, and the whole phrases in sorted order.
        self._levels = []
        hashes = words.hashes[starts]
        for length in range(1, lengths.max() + 1):
            begins = np.zeros(_FILTER_MASK + 1, bool)
            begins[hashes[lengths >= length] & _FILTER_MASK] = True
            known, first = np.unique(hashes[lengths == length], return_index=True)
            self._levels.append((begins, known, np.flatnonzero(lengths == length)[first]))
            hashes = _extend(hashes, words, starts + length)

    def find(self, words: Words) -> Matches:
        """A phrase is not found across a pause, in code, or within a longer phrase."""
        found = []
        starts = np.flatnonzero(self._levels[0][0].take(words.hashes & _FILTER_MASK))
        hashes, ends = words.hashes[starts], words.offsets[np.searchsorted(words.offsets, starts, side="right")]
        for length, (begins, known, phrases) in enumerate(self._levels, 1):
            alive = begins.take(hashes & _FILTER_MASK) & (starts + length <= ends)
            starts, hashes, ends = starts[alive], hashes[alive], ends[alive]
            after, beyond = words.after[starts + length - 1], words.beyond[starts + length - 1]
            pauses = _among(np.where(after == ord(" "), beyond, after), _PAUSES)
            if len(known):
                place = np.minimum(np.searchsorted(known, hashes), len(known) - 1)
                hit = (known[place] == hashes) & (pauses | ~self._needs_pause[phrases[place]])
                found.append((starts[hit], np.full(hit.sum(), length), phrases[place[hit]]))
            hashes, ends = _extend(hashes, words, starts + length), np.where(pauses, 0, ends)
        start, size, phrase = map(np.concatenate, zip(*found, strict=True))
        order = np.lexsort((-size, start))
        start, size, phrase = start[order], size[order], phrase[order]
        end, group = start + size, self._groups[phrase]
        clear = end > _furthest_so_far(end)
        for denying, denied in self._denials:
            clear &= (group != denied) | (start >= _furthest_so_far(end * (group == denying)))
        touches_code = _among(words.before[start], _CODE_BEFORE) | _among(words.after[end - 1], _CODE_AFTER)
        clear &= ~(touches_code & self._could_be_code[phrase])
        text = np.searchsorted(words.offsets, start[clear], side="right") - 1
        return Matches(text, start[clear], size[clear], group[clear])

    def count(self, words: Words) -> dict[str, Floats]:
        """For each group, how many of its phrases each text holds."""
        return self.tally(self.find(words), len(words.offsets) - 1)

    def tally(self, matches: Matches, n_texts: int) -> dict[str, Floats]:
        counts = np.bincount(matches.group * n_texts + matches.text, minlength=len(self.names) * n_texts)
        return dict(zip(self.names, counts.reshape(len(self.names), n_texts).astype(float), strict=True))

    def together(self, matches: Matches, n_texts: int, pair: tuple[str, str], within: int) -> NDArray[np.bool_]:
        """Whether each text has a phrase of each of two groups `within` so many words of each other."""
        first, second = map(self.names.index, pair)
        chosen = (matches.group == first) | (matches.group == second)
        text, start, _, group = (part[chosen] for part in matches)
        near = (np.diff(text) == 0) & (np.diff(group) != 0) & (np.diff(start) <= within)
        return np.bincount(text[1:][near], minlength=n_texts) > 0


def _furthest_so_far(ends: Indices) -> Indices:
    return np.maximum.accumulate(np.append(0, ends))[:-1]


def _among(characters: Characters, some: str) -> NDArray[np.bool_]:
    return _table(some).take(characters, mode="clip")


@cache
def _table(some: str) -> NDArray[np.bool_]:
    """By code point. Its last entry stands for all higher ones."""
    return np.append(np.bincount([*map(ord, some)]) > 0, False)


def _extend(hashes: Hashes, words: Words, following: Indices) -> Hashes:
    return join_hashes(hashes, words.hashes.take(following, mode="clip"))
