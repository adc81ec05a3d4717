"""What moved each score, down to the post's own words."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from handraise_models.chains.batch import Floats, Indices
from handraise_models.intervention.bags import pair_buckets, word_buckets
from handraise_models.intervention.features import Features, cues
from handraise_models.words import Words, hash_words, spans

MOST_WORDS = 8
SLIGHT = 0.04  # In log-odds. A smaller move is not worth a reader's time.
_SLIGHT_FOR_A_WORD = 0.015
_SLIGHT_FOR_A_COMMON_WORD = 0.3
_SHORTEST_WORD, _LONGEST_PHRASE = 3, 40


class Evidence(NamedTuple):
    features: Features
    moves: dict[str, Floats]
    """For each feature or block of features, how far it moved each cut's log-odds from a typical post's."""
    word_weights: list[tuple[float, Floats]]
    """Weights by bucket, each with a factor, whose sum applies to the words of every post."""
    opening_word_weights: list[tuple[float, Floats]]
    """Those that apply as well to an opening post."""
    common_words: Indices


class Wording(NamedTuple):
    quotes: dict[str, str]
    """For each group of cues in a post, its longest phrase."""
    counted: list[str]
    """The cues and then the other words that pushed the score the way it leans."""


def wordings(evidence: Evidence, leaning: NDArray[np.int_], groups: Collection[str]) -> Iterator[Wording]:
    """One for each cut. `leaning` is 1 or -1, and `groups` names the cues that mean something to a reader."""
    windows = evidence.features.windows
    every_text = windows.texts()
    texts = [every_text[row] for row in windows.last]
    words = hash_words(texts, signs=True)
    pushes = _pushes(evidence, words) * leaning[words.text_of_word]
    found: list[list[tuple[int, int, str]]] = [[] for _ in texts]
    for start, length, group in zip(*(part.tolist() for part in cues().find(words)), strict=True):
        if (name := cues().names[group]) in groups:
            cut = int(np.searchsorted(words.offsets, start, side="right")) - 1
            found[cut].append((start - int(words.offsets[cut]), length, name))
            pushes[start : start + length] = 0

    for cut, text in enumerate(texts):
        spelling, own = _Spelling(text), pushes[words.offsets[cut] : words.offsets[cut + 1]]
        phrases = [(phrase, name) for start, length, name in found[cut] if (phrase := spelling.phrase(start, length))]
        phrases.sort(key=lambda pair: len(pair[0]))
        moved = {phrase: leaning[cut] * evidence.moves[name][cut] for phrase, name in reversed(phrases)}
        counted = [phrase for phrase in sorted(moved, key=lambda phrase: -moved[phrase]) if moved[phrase] > SLIGHT]
        ranked = np.argsort(-own, kind="stable")[: np.count_nonzero(own > _SLIGHT_FOR_A_WORD)].tolist()
        counted += filter(None, (spelling.word(place, own) for place in ranked[: 3 * MOST_WORDS]))
        yield Wording({name: phrase for phrase, name in phrases}, list(dict.fromkeys(counted))[:MOST_WORDS])


def _pushes(evidence: Evidence, words: Words) -> Floats:
    """Each word's share of the log-odds, with half of that of the pairs that it stands in."""
    features, cut = evidence.features, words.text_of_word
    opens, bags = features.columns["opens"][cut], features.texts.bags
    every_weight = evidence.word_weights, evidence.opening_word_weights

    def weigh(buckets: NDArray[np.uint32]) -> Floats:
        always, if_opening = (sum(factor * weights[buckets] for factor, weights in terms) for terms in every_weight)
        return always + if_opening * opens[: len(buckets)]

    pushes = weigh(word_buckets(words.hashes))
    half_pairs = weigh(pair_buckets(words.hashes)) * (cut[1:] == cut[:-1]) / 2
    pushes[1:] += half_pairs
    pushes[:-1] += half_pairs
    pushes *= bags.data[bags.indptr[features.windows.last[cut]]]
    pushes[np.isin(word_buckets(words.hashes), evidence.common_words) & (abs(pushes) < _SLIGHT_FOR_A_COMMON_WORD)] = 0
    return pushes


class _Spelling:
    """Turns places among a text's words back into its characters. What is not fit to show comes back empty."""

    def __init__(self, text: str) -> None:
        self.text, self.starts, self.ends = spans(text, signs=True)

    def phrase(self, first: int, length: int) -> str:
        phrase = " ".join(self.text[self.starts[first] : self.ends[first + length - 1]].split())
        return phrase if phrase[0].isalpha() and len(phrase) <= _LONGEST_PHRASE else ""

    def word(self, place: int, pushes: Floats) -> str:
        """Where each character is a word, one alone says little, so it takes its weightier neighbour."""
        word = self.phrase(place, 1)
        if len(word) >= _SHORTEST_WORD:
            return word
        firsts = (first for first in (place - 1, place) if 0 <= first < len(pushes) - 1)
        pairs = {self.phrase(first, 2): pushes[first : first + 2].sum() for first in firsts}
        unspaced = [pair for pair in pairs if len(pair) == 2 and pair.isalpha()]
        return max(unspaced, key=pairs.__getitem__, default="")
