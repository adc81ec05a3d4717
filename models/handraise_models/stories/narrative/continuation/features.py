"""The reranker's feature groups. Each gives one row for every candidate of every choice."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from math import log, tanh

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.feature_extraction import FeatureHasher
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.preprocessing import normalize

from handraise_models.stories.narrative.continuation.pronouns import person_of
from handraise_models.stories.narrative.continuation.sentences import ABSENT, SUBJECT, Choice, Sentence
from handraise_models.stories.narrative.continuation.translation import translation_gains
from handraise_models.stories.narrative.words import known_numbers, numbered
from handraise_models.stories.vectors import bags, embed, unit_rows

CONTEXT = 4  # Sentences. Earlier ones are not read.
_HASHED_WORDING = 2**16
_HASHED_GRIDS = 2**12
_AGREEMENT_SCALE = 8  # A product of two unit vectors' entries is tiny.

Floats = NDArray[np.floating]


@dataclass(frozen=True)
class WordStatistics:
    """What was counted in the training stories."""

    words: Sequence[str]
    shares: NDArray[np.float64]
    translations: sparse.csr_array

    @cached_property
    def numbers(self) -> dict[str, int]:
        return numbered(self.words)

    def rarity(self, words: Iterable[str]) -> Floats:
        """An inverse document frequency. An unseen word is as rare as the rarest seen."""
        shares = np.append(self.shares, self.shares.min())
        return -np.log(shares[[self.numbers.get(word, -1) for word in words]])


def measures(choices: Sequence[Choice], statistics: WordStatistics) -> Floats:
    """The features that are numbers: overlap, similarity of meaning, word translation, length, mood and denial."""
    pairs = _pairs(choices)
    candidates = [candidate.content for _, candidate in pairs]
    lasts = [context[-1].content for context, _ in pairs]
    wholes = [[word for sentence in context for word in sentence.content] for context, _ in pairs]
    earlier = [context[-2].content if len(context) > 1 else [] for context, _ in pairs]
    columns = _similarities(candidates, [lasts, earlier, wholes], statistics)
    targets = [known_numbers(words, statistics.numbers) for words in candidates]
    for side in (lasts, wholes):
        sources = [known_numbers(words, statistics.numbers) for words in side]
        columns.append(translation_gains(statistics.translations, sources, targets, statistics.shares))
    return np.column_stack([*columns, [_shape(*pair) + _feelings(*pair) + _denials(*pair) for pair in pairs]])


def grids(choices: Sequence[Choice]) -> sparse.csr_matrix:
    """How entities, pronouns and tenses carry over from the story to the candidate."""
    return FeatureHasher(_HASHED_GRIDS).transform(_transitions(*pair) for pair in _pairs(choices))


def wording(choices: Sequence[Choice]) -> sparse.csr_matrix:
    """The candidate alone: its runs of words, of tags and of letters."""
    candidates = [candidate for _, candidate in _pairs(choices)]
    texts = [" ".join(candidate.words) for candidate in candidates]
    runs = HashingVectorizer(analyzer=_runs, n_features=_HASHED_WORDING, binary=True)
    letters = HashingVectorizer(analyzer="char", ngram_range=(3, 4), n_features=_HASHED_WORDING, binary=True)
    return sparse.hstack([runs.transform(candidates), letters.transform(texts)], format="csr")


def meanings(choices: Sequence[Choice]) -> Floats:
    """By dimension of the word vectors: the candidate, its agreement with the story, and its mood after each topic."""
    pairs, repeats = _pairs(choices), [len(choice.candidates) for choice in choices]
    own = _embedded([candidate] for _, candidate in pairs)
    last, whole = (_embedded(choice.context[-n:] for choice in choices).repeat(repeats, axis=0) for n in (1, CONTEXT))
    moods = np.array([candidate.mood for _, candidate in pairs], dtype=np.float32)
    return np.hstack([own, _AGREEMENT_SCALE * own * whole, moods[:, None] * last])


def _embedded(passages: Iterable[Sequence[Sentence]]) -> Floats:
    return embed([" ".join(word for sentence in passage for word in sentence.content) for passage in passages])


def _pairs(choices: Sequence[Choice]) -> list[tuple[Sequence[Sentence], Sentence]]:
    return [(choice.context[-CONTEXT:], candidate) for choice in choices for candidate in choice.candidates]


def _similarities(
    candidates: list[list[str]], sides: list[list[list[str]]], statistics: WordStatistics
) -> list[Floats]:
    """Against each side: the TF-IDF cosine, the cosine of summed vectors, and how near each word's nearest is."""
    numbers = numbered(sorted({"", *(word for texts in (candidates, *sides) for words in texts for word in words)}))
    vectors, rarity = embed(list(numbers)), statistics.rarity(numbers)
    own = [known_numbers(words, numbers) for words in candidates]
    own_bags = normalize(bags(own, len(numbers)) * rarity)
    own_meanings = unit_rows(own_bags @ vectors)
    columns = []
    for side in sides:
        other = [known_numbers(words, numbers) for words in side]
        other_bags = normalize(bags(other, len(numbers)) * rarity)
        nearest = [
            (vectors[mine] @ vectors[theirs].T).max(axis=1) if mine and theirs else np.zeros(1)
            for mine, theirs in zip(own, other, strict=True)
        ]
        columns += [
            (own_bags * other_bags).sum(axis=1),
            (own_meanings * unit_rows(other_bags @ vectors)).sum(axis=1),
            np.array([cosines.mean() for cosines in nearest]),
            np.array([cosines.max() for cosines in nearest]),
        ]
    return columns


def _shape(context: Sequence[Sentence], candidate: Sentence) -> list[float]:
    length, previous = log(1 + len(candidate.words)), log(1 + len(context[-1].words))
    known = {name for sentence in context for name in sentence.names}
    shared = candidate.names.keys() & context[-1].names.keys()
    return [
        length,
        abs(length - previous),
        len(shared) / max(1, len(candidate.names.keys() | context[-1].names.keys())),
        len(candidate.names.keys() - known) / max(1, len(candidate.names)),
    ]


def _feelings(context: Sequence[Sentence], candidate: Sentence) -> list[float]:
    own, moods = candidate.mood, [sentence.mood for sentence in context]
    latest = next((mood for mood in reversed(moods) if mood), 0.0)
    return [own, abs(own), own * moods[0], own * moods[-1], own * latest, own * tanh(sum(moods))]


def _denials(context: Sequence[Sentence], candidate: Sentence) -> list[float]:
    """A candidate that repeats the story's words in order to deny or dislike them contradicts it."""
    told, denies = {word for sentence in context for word in sentence.content}, float(candidate.denies)
    repeated = len(told.intersection(candidate.content)) / (1 + len(candidate.content))
    return [denies * context[-1].denies, denies * context[-1].mood, denies * repeated, candidate.mood * repeated]


def _transitions(context: Sequence[Sentence], candidate: Sentence) -> dict[str, float]:
    last = context[-1]
    counts = Counter([f"subjects {last.subject} {candidate.subject}", f"tenses {last.tense} {candidate.tense}"])
    counts.update(_entity_grid("name", [sentence.names for sentence in (*context, candidate)]))
    counts.update(_entity_grid("noun", [sentence.nouns for sentence in (*context, candidate)]))
    for person, role in candidate.persons.items():
        gap = _gap(person, [sentence.persons for sentence in context])
        leads = role == SUBJECT and person_of(candidate.subject) == person
        counts.update([f"person {person} {gap} {leads}", f"person {last.persons.get(person, ABSENT)} {role} {leads}"])
    for entity, form in candidate.forms.items():
        # What is new comes with "a" or a full name, and what is known with "the" or a short one.
        counts[f"form {form} {_gap(entity, [sentence.forms for sentence in context])}"] += 1
    return {name: log(1 + count) for name, count in counts.items()}


def _entity_grid(kind: str, rows: Sequence[dict[str, str]]) -> Iterable[str]:
    """Each entity's roles in the last two rows, and how lately it appeared before them."""
    *before, last, own = rows
    for entity in own.keys() | last.keys():
        yield f"{kind} {last.get(entity, ABSENT)} {own.get(entity, ABSENT)}"
        yield f"{kind} {_gap(entity, before)} {entity in last} {entity in own}"


def _gap(entity: str, rows: Sequence[dict[str, str]]) -> str:
    """How many rows have passed since the entity appeared."""
    return next((str(gap) for gap, row in enumerate(reversed(rows)) if entity in row), ABSENT)


def _runs(sentence: Sentence) -> list[str]:
    words, tags = ["^", *sentence.words], ["^", *sentence.tags]
    runs = [*words, *map(" ".join, pairwise(words)), *map(" ".join, pairwise(tags))]
    runs += map(" ".join, zip(tags, tags[1:], tags[2:], strict=False))
    return runs
