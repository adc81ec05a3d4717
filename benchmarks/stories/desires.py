"""Desire fulfilment on DesireDB, with the wishes of one story never on both sides."""

from collections.abc import Iterator

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from benchmarks.stories.rows import DATA, Row, folds, macro_f, pick, with_interval
from handraise_models.stories.desires.features import describe_wishes
from handraise_models.stories.desires.model import DesireModel
from handraise_models.stories.desires.wishes import Passage
from handraise_models.stories.rebuild.shipped import read_wishes


def fulfilment() -> Iterator[Row]:
    judged, wishes = read_wishes(DATA)
    truth, stories = np.array([row.fulfilled for row in judged]), [row.story for row in judged]

    def guesses(model: DesireModel, inputs: list) -> np.ndarray:
        found = np.zeros_like(truth)
        for training, held_out in folds(stories):
            found[held_out] = model.fit(pick(inputs, training), truth[training]).predict(pick(inputs, held_out))
        return found

    words = make_pipeline(TfidfVectorizer(ngram_range=(1, 2), min_df=2), LogisticRegression(class_weight="balanced"))
    wording = macro_f(truth, guesses(words, [row.desire for row in judged]))
    unmarked = describe_wishes([Passage(Passage(row.desire).statement, row.after, row.before) for row in judged])
    score = with_interval(truth, guesses(DesireModel(), unmarked), stories)
    yield Row("Desires, without the brackets that mark the wishing verb", "macro-F", score, "", "", "0.72")
    for features, is_paper, published, target in (
        ("all features", False, "0.70 (DesireDB's makers)", "0.72"),
        ("the 17 features", True, "0.68, flat 0.65 (children's stories)", ""),
    ):
        chain, flat = (guesses(DesireModel(n_states, is_paper), wishes) for n_states in (2, 1))
        baseline = f"{macro_f(truth, flat):.3f} flat, same features; {wording:.3f} TF-IDF of the wish alone"
        score = with_interval(truth, chain, stories)
        yield Row(f"Desires, {features}, {len(truth):,} wishes", "macro-F", score, baseline, published, target)
