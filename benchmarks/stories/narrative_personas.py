"""Do personas match people's character types, and are they free of their authors?"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import adjusted_mutual_info_score
from sklearn.metrics.cluster import contingency_matrix
from sklearn.pipeline import make_pipeline

from benchmarks.stories.rows import Row, records, stories
from handraise_models.stories.narrative.personas import Personas
from handraise_models.stories.narrative.portraits import Portrait, find_portraits
from handraise_models.stories.text.story import Story

N_PERSONAS = 50  # As many as the baseline's clusters: purity rises with their number.
SEEDS = range(5)
SHUFFLES = 50


def tropes() -> Iterator[Row]:
    """No label is ever learned from. The second row reads the scored characters' words, as the command would."""
    labelled = records("film-tropes")
    portraits: list[Portrait] = []
    places, labels = [], []
    for story in stories(records("film-plots")):
        found, first = find_portraits(story), len(portraits)
        portraits += found.values()
        for row in (row for row in labelled if row["film"] == story.id):
            portrait = _portrait_of(row["names"], story, found)
            if portrait not in portraits[first:]:
                portraits.append(portrait)
            places.append(portraits.index(portrait, first))
            labels.append(row["trope"])

    def purities(runs: Sequence[np.ndarray]) -> str:
        """Beside each clustering's own shuffle, since purity also rises with how evenly it spreads the characters."""
        rng = np.random.default_rng(0)
        found = [purity(labels, clusters) for clusters in runs]
        chance = np.mean([purity(labels, rng.permutation(clusters)) for clusters in runs for _ in range(SHUFFLES)])
        return f"{np.mean(found):.3f} ± {np.std(found):.3f} ({chance:.3f} shuffled)"

    films = {row["film"] for row in labelled}
    others = [portrait for portrait in portraits if portrait.story not in films]
    scored = [portraits[place] for place in places]
    for name, training, baseline_training in (("the other films", others, others), ("all films", portraits, scored)):
        personas = [Personas(N_PERSONAS, random_state=seed).fit(training).predict(portraits)[places] for seed in SEEDS]
        baseline = purities([_tfidf_clusters(baseline_training, scored, seed) for seed in SEEDS])
        task = f"Personas, film tropes, learned from {name}"
        yield Row(task, "purity", purities(personas), f"{baseline} TF-IDF clusters", target="0.36")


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


def _tfidf_clusters(training: Sequence[Portrait], scored: Sequence[Portrait], seed: int) -> np.ndarray:
    tfidf = TfidfVectorizer(analyzer=lambda portrait: [word for _, word in portrait.words], min_df=2, sublinear_tf=True)
    return make_pipeline(tfidf, KMeans(N_PERSONAS, random_state=seed)).fit(training).predict(scored)


def _portrait_of(names: Sequence[str], story: Story, portraits: dict[int, Portrait]) -> Portrait:
    """The character who goes by the most of these names. One who was not found still counts, with no words."""

    def shared(character: int) -> int:
        return len(set(names).intersection(re.findall(r"\w+", " ".join(story.characters[character].aliases))))

    best = max(filter(shared, portraits), key=shared, default=None)
    return Portrait(story.id, story.author, " ".join(names), []) if best is None else portraits[best]
