"""Are the network's descriptors more coherent than a Gaussian HMM's states, learned from the same spans?"""

from collections.abc import Iterator, Sequence

import numpy as np

from benchmarks.stories.rows import Row, records, stories
from handraise_models.stories.narrative.descriptors import RelationshipDescriptors
from handraise_models.stories.narrative.spans import find_relationships
from handraise_models.stories.narrative.words import known_numbers, numbered
from handraise_models.stories.relationships.hmm import GaussianHMM
from handraise_models.stories.relationships.states import state_words
from handraise_models.stories.vectors import bags

WORDS = 10


def coherence() -> Iterator[Row]:
    """Both learn from three books in four, and their words' NPMI is counted in the spans of the others."""
    books = [find_relationships(story) for story in stories(records("books"))]
    training = [pair for number, book in enumerate(books) if number % 4 for pair in book]
    held_out = sorted({tuple(span) for book in books[::4] for pair in book for span in pair.spans})
    network = RelationshipDescriptors().fit(training)
    count = network.n_descriptors
    sequences = np.split(network.span_vectors(training), np.cumsum([len(pair.spans) for pair in training])[:-1])
    hmm = GaussianHMM(count, variance=None).fit(sequences)

    known = set(network.words_)
    spans = [[[word for word in span if word in known] for span in pair.spans] for pair in training]
    namings = {
        "nearest words": (network.descriptor_words(WORDS), network.describe(hmm.means_, WORDS)),
        "most typical words": tuple(
            state_words(paths, spans, count, WORDS) for paths in (network.predict(training), hmm.predict(sequences))
        ),
    }
    for naming, (ours, theirs) in namings.items():
        baseline = f"{npmi(theirs, held_out):.3f} Gaussian HMM"
        yield Row(
            "Descriptors, books", f"NPMI of {naming}", f"{npmi(ours, held_out):.3f}", baseline, target="above HMM"
        )


def npmi(topics: Sequence[Sequence[str]], spans: Sequence[Sequence[str]]) -> float:
    """The mean over each topic's pairs of words. A pair that never meets scores -1."""
    numbers = numbered(sorted({word for topic in topics for word in topic}))
    present = bags([known_numbers(span, numbers) for span in spans], len(numbers)).sign()
    joint = (present.T @ present).toarray().astype(float) / len(spans)
    with np.errstate(divide="ignore", invalid="ignore"):
        scores = np.where(joint > 0, np.log(joint / np.outer(joint.diagonal(), joint.diagonal())) / -np.log(joint), -1)
    members = [known_numbers(topic, numbers) for topic in topics if len(topic) > 1]
    return float(np.mean([scores[np.ix_(each, each)][np.triu_indices(len(each), 1)].mean() for each in members]))
