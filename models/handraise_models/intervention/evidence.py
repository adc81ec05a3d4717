"""What moved each score, down to the post's own words."""

import re
from collections.abc import Collection, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from handraise_models.chains.batch import Floats, Indices
from handraise_models.intervention.bags import pair_buckets, word_buckets
from handraise_models.intervention.features import QUESTION_MARKS, Features, cues
from handraise_models.intervention.own_words import own_words
from handraise_models.plain import printable
from handraise_models.words import Words, hash_words, spans

MOST_WORDS = 8
SLIGHT = 0.04  # In log-odds. A smaller move is not worth a reader's time.
_SLIGHT_FOR_A_WORD = 0.015
_SLIGHT_FOR_A_COMMON_WORD = 0.3
_SHORTEST_WORD, _LONGEST_PHRASE = 3, 40
_SHORTEST_QUESTION, _LONGEST_QUESTION = 12, 90
_ABBREVIATED = "|".join(rf"(?<=\b{word})\." for word in r"Dr Mr Ms Mrs Prof vs Fig Ch e\.g i\.e".split())
_SENTENCE = re.compile(rf"(?:[^.:!?\n。：！？؟]++|[.:]++(?=[\w/])|{_ABBREVIATED})++[?？؟]?")
_CODE = re.compile(r"[={}]")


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
    spelling = _Spelling(texts, words)
    found: list[list[tuple[str, str]]] = [[] for _ in texts]
    for cut, start, length, group in zip(*(part.tolist() for part in cues().find(words)), strict=True):
        if (name := cues().names[group]) in groups:
            pushes[start : start + length] = 0
            if phrase := spelling.phrase(start, length):
                found[cut].append((phrase, name))

    for cut, (phrases, places) in enumerate(zip(found, _weightiest(pushes, words), strict=True)):
        phrases.sort(key=lambda pair: len(pair[0]))
        moved = {phrase: leaning[cut] * evidence.moves[name][cut] for phrase, name in reversed(phrases)}
        counted = [phrase for phrase in sorted(moved, key=lambda phrase: -moved[phrase]) if moved[phrase] > SLIGHT]
        counted += filter(None, (spelling.word(cut, place, pushes) for place in places))
        yield Wording({name: phrase for phrase, name in phrases}, list(dict.fromkeys(counted))[:MOST_WORDS])


def main_question(text: str) -> str:
    """The post's longest question that fits a row, or else the start of one; empty if it has none in plain words."""
    sentences = (each for each in _SENTENCE.findall(own_words(text)) if each.endswith(QUESTION_MARKS))
    questions = [" ".join(printable(each).split()) for each in sentences if not _CODE.search(each)]
    if fitting := [each for each in questions if _SHORTEST_QUESTION <= len(each) <= _LONGEST_QUESTION]:
        return max(fitting, key=len)
    longest = max(questions, key=len, default="")
    return f"{longest[: _LONGEST_QUESTION - 1].rstrip()}…" if len(longest) > _LONGEST_QUESTION else ""


def _weightiest(pushes: Floats, words: Words) -> Iterator[list[int]]:
    """For each text, the places of the words that push most, with some to spare for those not fit to show."""
    places = np.flatnonzero(pushes > _SLIGHT_FOR_A_WORD)
    ranked = places[np.lexsort((-pushes[places], words.text_of_word[places]))].tolist()
    edges = np.searchsorted(places, words.offsets).tolist()
    return (ranked[start : min(end, start + 3 * MOST_WORDS)] for start, end in pairwise(edges))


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
    """Turns places among the words of some texts back into characters. What is not fit to show comes back empty."""

    def __init__(self, texts: list[str], words: Words) -> None:
        self.text, self.starts, self.ends = spans(texts, signs=True)
        self.offsets: list[int] = words.offsets.tolist()

    def phrase(self, first: int, length: int) -> str:
        phrase = " ".join(self.text[self.starts[first] : self.ends[first + length - 1]].split())
        return phrase if phrase[0].isalpha() and len(phrase) <= _LONGEST_PHRASE else ""

    def word(self, text: int, place: int, pushes: Floats) -> str:
        """Where each character is a word, one alone says little, so it takes its weightier neighbour."""
        word = self.phrase(place, 1)
        if len(word) >= _SHORTEST_WORD:
            return word
        firsts = (first for first in (place - 1, place) if self.offsets[text] <= first < self.offsets[text + 1] - 1)
        pairs = {self.phrase(first, 2): pushes[first : first + 2].sum() for first in firsts}
        unspaced = [pair for pair in pairs if len(pair) == 2 and pair.isalpha()]
        return max(unspaced, key=pairs.__getitem__, default="")
