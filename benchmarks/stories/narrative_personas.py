"""Do personas match people's character types, and are they free of their authors?"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import adjusted_mutual_info_score
from sklearn.metrics.cluster import contingency_matrix

from benchmarks.stories.rows import Row, records, stories
from handraise_models.stories.narrative.personas import Personas
from handraise_models.stories.narrative.portraits import Portrait, find_portraits
from handraise_models.stories.text.story import Story

N_PERSONAS = 50  # As many as the baseline's clusters: purity rises with their number.
SEEDS = range(5)
SHUFFLES = 50


def tropes() -> Iterator[Row]:
    """Learns from the films that have no labelled character."""
    labelled = records("film-tropes")
    films = {row["film"] for row in labelled}
    training: list[Portrait] = []
    held_out: list[Portrait] = []
    places, labels = [], []
    for story in stories(records("film-plots")):
        portraits = find_portraits(story)
        if story.id not in films:
            training += portraits.values()
            continue
        held_out += portraits.values()
        for row in (row for row in labelled if row["film"] == story.id):
            portrait = _portrait_of(row["names"], story, portraits)
            if portrait not in held_out:
                held_out.append(portrait)
            places.append(held_out.index(portrait))
            labels.append(row["trope"])

    tfidf = TfidfVectorizer(analyzer=lambda portrait: [word for _, word in portrait.words], min_df=2, sublinear_tf=True)
    known, unknown = tfidf.fit_transform(training), tfidf.transform(held_out)[places]
    clustered = np.mean(
        [purity(labels, KMeans(N_PERSONAS, random_state=seed).fit(known).predict(unknown)) for seed in SEEDS]
    )
    rng = np.random.default_rng(0)
    runs = [Personas(N_PERSONAS, random_state=seed).fit(training).predict(held_out)[places] for seed in SEEDS]
    found = [purity(labels, personas) for personas in runs]
    chance = np.mean([purity(labels, rng.permutation(personas)) for personas in runs for _ in range(SHUFFLES)])
    result, baseline = (
        f"{np.mean(found):.3f} ± {np.std(found):.3f}",
        f"{chance:.3f} shuffled; {clustered:.3f} TF-IDF clusters",
    )
    yield Row("Personas, film tropes", "purity", result, baseline, target="0.36")


def authors() -> Iterator[Row]:
    """Holds out every second book of each author."""
    seen: Counter[str] = Counter()
    training: list[Portrait] = []
    held_out: list[Portrait] = []
    for story in stories(records("books")):
        (held_out if seen[story.author] % 2 else training).extend(find_portraits(story).values())
        seen[story.author] += 1
    written_by = [portrait.author for portrait in held_out]
    with_effect, without = (
        adjusted_mutual_info_score(written_by, Personas(author_effects=effect).fit(training).predict(held_out))
        for effect in (True, False)
    )
    measure = "adjusted mutual information with the author"
    yield Row("Personas, books", measure, f"{with_effect:.3f}", f"{without:.3f} with no author effect", target="lower")


def purity(labels: Sequence[str], clusters: Sequence[int]) -> float:
    return float(contingency_matrix(labels, clusters).max(axis=0).sum() / len(labels))


def _portrait_of(names: Sequence[str], story: Story, portraits: dict[int, Portrait]) -> Portrait:
    """The character who goes by the most of these names. One who was not found still counts, with no words."""

    def shared(character: int) -> int:
        return len(set(names).intersection(re.findall(r"\w+", " ".join(story.characters[character].aliases))))

    best = max(filter(shared, portraits), key=shared, default=None)
    return Portrait(story.id, story.author, " ".join(names), []) if best is None else portraits[best]
