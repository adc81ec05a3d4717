"""States learned from film plots without labels, against people's categories and signs for the pairs of the books."""

from collections.abc import Iterator

import numpy as np
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression

from benchmarks.stories.relationships import works
from benchmarks.stories.rows import DATA, Row, folds, macro_f
from handraise_models.stories.rebuild.shipped import read_film_steps
from handraise_models.stories.relationships.hmm import GaussianHMM
from handraise_models.stories.relationships.states import FEWEST_STEPS, RelationshipStates, step_vectors, steps_of

SEEDS = 3


def categories() -> Iterator[Row]:
    """A regression reads a label from the share of a pair's steps in each state, with each book held out in turn."""
    training = step_vectors([steps for steps in read_film_steps(DATA) if len(steps) >= FEWEST_STEPS])
    ids, labels, steps = zip(
        *(
            (work.id, label, steps)
            for work in works()
            if work.by_people and work.collection != "aesop"
            for label, pair in zip(work.labels, work.pairs, strict=True)
            if len(steps := steps_of(pair.interactions)) >= FEWEST_STEPS
        ),
        strict=True,
    )
    runs = [_shares(training, step_vectors(steps), seed) for seed in range(SEEDS)]
    for field, published in (("category", ""), ("sign", "only plotted")):
        known = [n for n, label in enumerate(labels) if getattr(label, field)]
        truth, books = np.array([getattr(labels[n], field) for n in known]), [ids[n] for n in known]
        scores = {name: np.mean([_read_off(run[name][known], truth, books) for run in runs]) for name in runs[0]}
        ours = f"{scores.pop('globally aware'):.3f} globally aware"
        chance = macro_f(np.tile(truth, 100), np.random.default_rng(0).choice(truth, 100 * len(truth)))
        baseline = "; ".join(f"{score:.3f} {name}" for name, score in (scores | {"chance": chance}).items())
        yield Row(f"States against {field}, {len(known)} pairs", "macro-F", ours, baseline, published)


def _shares(training: list[np.ndarray], pairs: list[np.ndarray], seed: int) -> dict[str, np.ndarray]:
    aware = RelationshipStates(random_state=seed)
    models = {
        "globally aware": aware,
        "penalised": GaussianHMM(**aware.get_params()),
        "plain": GaussianHMM(**aware.get_params() | {"penalty": 1.0}),
    }
    paths = {name: model.fit(training).predict(pairs) for name, model in models.items()}
    clusters = KMeans(aware.n_states, random_state=seed).fit(np.vstack(training))
    paths["k-means"] = [clusters.predict(steps) for steps in pairs]
    return {
        name: np.array([np.bincount(path, minlength=aware.n_states) / len(path) for path in found])
        for name, found in paths.items()
    }


def _read_off(shares: np.ndarray, truth: np.ndarray, books: list[str]) -> float:
    guesses = truth.copy()
    for training, held_out in folds(books):
        regression = LogisticRegression(C=10, class_weight="balanced").fit(shares[training], truth[training])
        guesses[held_out] = regression.predict(shares[held_out])
    return macro_f(truth, guesses)
