"""Are the network's descriptors more coherent than a Gaussian HMM's states, learned from the same spans?"""

from collections.abc import Iterator, Sequence

import numpy as np

from benchmarks.stories.rows import Row, records, stories
from handraise_models.stories.narrative.descriptors import RelationshipDescriptors
from handraise_models.stories.narrative.spans import Relationship, find_relationships
from handraise_models.stories.narrative.words import known_numbers, numbered
from handraise_models.stories.relationships.hmm import GaussianHMM
from handraise_models.stories.relationships.states import state_words
from handraise_models.stories.vectors import bags, unit_rows

WORDS = 10
SEEDS = range(3)
MEASURES = ("NPMI of nearest words", "NPMI of most typical words", "cosine of a span and its rebuilding")


def coherence() -> Iterator[Row]:
    """All learn from three books in four, and are measured in the spans of the others."""
    books = [find_relationships(story) for story in stories(records("books"))]
    training = [pair for number, book in enumerate(books) if number % 4 for pair in book]
    held_out = [pair for book in books[::4] for pair in book]
    runs = np.array([_measures(training, held_out, seed) for seed in SEEDS])
    for measure, means, spreads in zip(MEASURES, runs.mean(axis=0).T, runs.std(axis=0).T, strict=True):
        trained, untrained, hmm = (f"{mean:.3f} ± {spread:.3f}" for mean, spread in zip(means, spreads, strict=True))
        baseline = f"{hmm} Gaussian HMM; {untrained} the untrained start"
        yield Row("Descriptors, books", measure, trained, baseline, target="above HMM" if "NPMI" in measure else "")


def _measures(training: Sequence[Relationship], held_out: Sequence[Relationship], seed: int) -> list[list[float]]:
    """MEASURES of the network, of its k-means start alone, and of the HMM."""
    trained = RelationshipDescriptors(random_state=seed).fit(training)
    untrained = RelationshipDescriptors(n_epochs=0, random_state=seed).fit(training)
    count, known = trained.n_descriptors, set(trained.words_)
    words = [[[word for word in span if word in known] for span in pair.spans] for pair in training]
    unseen_words = sorted({tuple(span) for pair in held_out for span in pair.spans})
    sequences, unseen = (
        np.split(trained.span_vectors(pairs), np.cumsum([len(pair.spans) for pair in pairs])[:-1])
        for pairs in (training, held_out)
    )
    hmm = GaussianHMM(count, variance=None, random_state=seed).fit(sequences)

    def measured(directions: np.ndarray, paths: Sequence[np.ndarray], mixtures: np.ndarray) -> list[float]:
        return [
            npmi(trained.describe(directions, WORDS), unseen_words),
            npmi(state_words(paths, words, count, WORDS), unseen_words),
            (unit_rows(mixtures @ directions) * np.vstack(unseen)).sum(axis=1).mean(),
        ]

    networks = [
        measured(each.dictionary_, each.predict(training), np.vstack(each.transform(held_out)))
        for each in (trained, untrained)
    ]
    return [*networks, measured(hmm.means_, hmm.predict(sequences), np.eye(count)[np.concatenate(hmm.predict(unseen))])]


def npmi(topics: Sequence[Sequence[str]], spans: Sequence[Sequence[str]]) -> float:
    """The mean over each topic's pairs of words. A pair that never meets scores -1."""
    numbers = numbered(sorted({word for topic in topics for word in topic}))
    present = bags([known_numbers(span, numbers) for span in spans], len(numbers)).sign()
    joint = (present.T @ present).toarray().astype(float) / len(spans)
    with np.errstate(divide="ignore", invalid="ignore"):
        scores = np.where(joint > 0, np.log(joint / np.outer(joint.diagonal(), joint.diagonal())) / -np.log(joint), -1)
    members = [known_numbers(topic, numbers) for topic in topics if len(topic) > 1]
    return float(np.mean([scores[np.ix_(each, each)][np.triu_indices(len(each), 1)].mean() for each in members]))
