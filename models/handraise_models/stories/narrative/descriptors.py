"""Learns a dictionary of relationship descriptors, and each pair's course through them, without labels."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Self

import numpy as np
from scipy import sparse

from handraise_models.errors import HandraiseError
from handraise_models.progress import Progress, no_progress
from handraise_models.stories.estimator import StoryEstimator
from handraise_models.stories.narrative import descriptor_network as network
from handraise_models.stories.narrative.descriptor_network import Batch, Floats, Indexes
from handraise_models.stories.narrative.spans import Relationship
from handraise_models.stories.narrative.words import cluster, commonest, known_numbers, numbered
from handraise_models.stories.vectors import Vectors, bags, embed, nearest_words, unit_rows

_VOCABULARY = 10_000
_COMMON_WORDS = 3000
_STEM = 4  # Letters.
_FEWEST_USES = 3
_FEWEST_BOOKS = 0.1  # As a share, up to _ENOUGH_BOOKS. A word of one book would make a descriptor of that book.
_ENOUGH_BOOKS = 10
_HALF_WEIGHT = 3e-4  # A word with this share of the text counts half as much as a rare one.
_NEGATIVES = 50
_RUN = 16  # Spans. Training cuts a relationship into runs, as the past halves in weight at each step.
_BATCH_SPANS = 256
_LEARNING_RATE = 0.003


class RelationshipDescriptors(StoryEstimator):
    """The relationship modelling network. `separation` weighs the penalty that keeps descriptors apart."""

    def __init__(
        self,
        n_descriptors: int = 20,
        n_epochs: int = 8,
        word_dropout: float = 0.5,
        separation: float = 0.1,
        random_state: int | None = 0,
    ) -> None:
        self.n_descriptors = n_descriptors
        self.n_epochs = n_epochs
        self.word_dropout = word_dropout
        self.separation = separation
        self.random_state = random_state

    def fit(self, relationships: Sequence[Relationship], progress: Progress = no_progress) -> Self:
        rng = np.random.default_rng(self.random_state)
        self._learn_vocabulary(relationships)
        self.books_ = sorted({relationship.book for relationship in relationships})
        self.characters_ = sorted({key for relationship in relationships for key in _character_keys(relationship)})
        counts, vectors = self._counts(relationships), self.word_vectors()
        spans = unit_rows(counts @ vectors)
        characters, books = self._identities(relationships)
        weights = network.initial_weights(self._first_dictionary(rng), len(self.characters_), len(self.books_), rng)
        optimiser = network.Adam(weights, _LEARNING_RATE)
        self.history_ = []
        for epoch in range(self.n_epochs):
            losses = []
            for runs in _batches(relationships, rng):
                rows = np.concatenate(runs)
                thinned = counts[rows]
                thinned.data *= rng.random(thinned.nnz) >= self.word_dropout
                batch = Batch(unit_rows(thinned @ vectors), characters[rows], books[rows], list(map(len, runs)))
                negatives = spans[rng.integers(len(spans), size=_NEGATIVES)]
                loss, gradient = network.loss_and_gradient(weights, batch, spans[rows], negatives, self.separation)
                optimiser.step(gradient)
                losses.append(loss)
            self.history_.append(float(np.mean(losses)))
            progress("Learning descriptors", epoch + 1, self.n_epochs)
        for name, values in weights.items():
            setattr(self, f"{name}_weights_", values)
        self.dictionary_ = unit_rows(weights["dictionary"])
        return self

    def transform(self, relationships: Sequence[Relationship]) -> list[Floats]:
        """Each relationship's trajectory: a row for each span, with the share of each descriptor."""
        if not relationships:
            return []
        weights = {name: getattr(self, f"{name}_weights_") for name in network.WEIGHT_NAMES}
        lengths = [len(relationship.spans) for relationship in relationships]
        batch = Batch(self.span_vectors(relationships), *self._identities(relationships), lengths)
        return np.split(network.forward(weights, batch).mixtures, np.cumsum(lengths)[:-1])

    def predict(self, relationships: Sequence[Relationship]) -> list[Indexes]:
        """The strongest descriptor of each span."""
        return [trajectory.argmax(axis=1) for trajectory in self.transform(relationships)]

    def descriptor_words(self, count: int = 10) -> list[list[str]]:
        return self.describe(self.dictionary_, count)

    def describe(self, directions: Floats, count: int) -> list[list[str]]:
        """The nearest common words to each direction in the space of `span_vectors`, one of each family."""
        # A rare word's vector is pieced together from its spelling, which puts "stirrup" beside "cook".
        words, vectors = self.words_[:_COMMON_WORDS], self.word_vectors()[:_COMMON_WORDS]
        return [_one_of_each_family(near, count) for near in nearest_words(directions, words, vectors, 10 * count)]

    def word_vectors(self) -> Vectors:
        """Less their mean, which every span shares."""
        vectors = embed(self.words_)
        return unit_rows(vectors - np.average(vectors, axis=0, weights=self.shares_ * self._word_weights()))

    def span_vectors(self, relationships: Sequence[Relationship]) -> Vectors:
        return unit_rows(self._counts(relationships) @ self.word_vectors())

    def _learn_vocabulary(self, relationships: Sequence[Relationship]) -> None:
        by_book: dict[str, Counter[str]] = {}
        for relationship in relationships:
            by_book.setdefault(relationship.book, Counter()).update(
                word for span in relationship.spans for word in span
            )
        spread = Counter(word for counts in by_book.values() for word in counts)
        fewest_books = min(_FEWEST_BOOKS * len(by_book), _ENOUGH_BOOKS)
        uses: Counter[str] = Counter()
        for counts in by_book.values():
            uses.update({word: count for word, count in counts.items() if spread[word] >= fewest_books})
        self.words_ = commonest(uses, _FEWEST_USES, _VOCABULARY)
        n_spans = sum(len(relationship.spans) for relationship in relationships)
        if min(n_spans, len(self.words_)) < self.n_descriptors:
            raise HandraiseError(
                f"Too little text for {self.n_descriptors} descriptors: {n_spans} passages name two characters, and "
                f"{len(self.words_)} words recur in them. Add stories, or ask for fewer descriptors."
            )
        self.shares_ = np.array([uses[word] for word in self.words_], dtype=np.float32) / uses.total()

    def _word_weights(self) -> Floats:
        return _HALF_WEIGHT / (_HALF_WEIGHT + self.shares_)

    def _first_dictionary(self, rng: np.random.Generator) -> Vectors:
        vectors, weights = self.word_vectors(), self.shares_ * self._word_weights()
        clusters = cluster(vectors, weights, self.n_descriptors, rng)
        return unit_rows(
            np.array([weights[clusters == each] @ vectors[clusters == each] for each in range(self.n_descriptors)])
        )

    def _counts(self, relationships: Sequence[Relationship]) -> sparse.csr_array:
        numbers = numbered(self.words_)
        spans = [known_numbers(span, numbers) for relationship in relationships for span in relationship.spans]
        return sparse.csr_array(bags(spans, len(numbers)).sign() * self._word_weights())

    def _identities(self, relationships: Sequence[Relationship]) -> tuple[Indexes, Indexes]:
        """Each span's two characters and its book, as rows of the embeddings."""
        characters, books = numbered(self.characters_, start=1), numbered(self.books_, start=1)
        rows = [
            [*(characters.get(key, 0) for key in _character_keys(relationship)), books.get(relationship.book, 0)]
            for relationship in relationships
        ]
        by_span = np.repeat(rows, [len(relationship.spans) for relationship in relationships], axis=0)
        return by_span[:, :2], by_span[:, 2]


def _one_of_each_family(words: Sequence[str], count: int) -> list[str]:
    """Keeps "joy" and drops "joyful" and "joyously"."""
    kept: list[str] = []
    for word in words:
        if not any(word.startswith(other[:_STEM]) or other.startswith(word[:_STEM]) for other in kept):
            kept.append(word)
    return kept[:count]


def _character_keys(relationship: Relationship) -> list[str]:
    return [f"{relationship.book}\n{name}" for name in (relationship.a, relationship.b)]


def _batches(relationships: Sequence[Relationship], rng: np.random.Generator) -> Iterator[list[Indexes]]:
    """One epoch's runs of span numbers, shuffled and gathered into batches."""
    bounds = np.cumsum([0, *(len(relationship.spans) for relationship in relationships)])
    runs = [
        np.arange(first, min(first + _RUN, end)) for start, end in pairwise(bounds) for first in range(start, end, _RUN)
    ]
    n_batches = min(len(runs), -(-bounds[-1] // _BATCH_SPANS))
    for numbers in np.array_split(rng.permutation(len(runs)), n_batches):
        yield [runs[number] for number in numbers]
