"""The reranker on film plots and Story Cloze, and the story filter."""

import csv
from collections.abc import Iterator

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score
from sklearn.model_selection import KFold
from sklearn.pipeline import make_union

from benchmarks.measure import SHARED
from benchmarks.stories.rows import DATA, Row, records
from handraise_models.stories.narrative.continuation.examples import next_sentence_examples
from handraise_models.stories.narrative.continuation.reranker import Reranker
from handraise_models.stories.narrative.continuation.story_filter import StoryFilter
from handraise_models.stories.rebuild.narrative import SHORTEST_POST, solved_puzzles, stories_and_others
from handraise_models.stories.text.cache import parse_texts

POSTS = 500


def next_sentence() -> Iterator[Row]:
    """Tests on the last 400 plots."""
    plots = list(parse_texts([row["text"] for row in records("film-plots")]))
    model = Reranker().fit(*next_sentence_examples(plots[:-400]))
    choices, answers = next_sentence_examples(plots[-400:])
    tfidf = TfidfVectorizer().fit(parse.quote(tokens) for parse in plots[:-400] for tokens in parse.sentences)
    lasts = tfidf.transform(choice.context[-1].text for choice in choices)
    first, second = (
        lasts.multiply(tfidf.transform(c.candidates[i].text for c in choices)).sum(axis=1).A1 for i in (0, 1)
    )
    baseline = f"{accuracy_score(answers, second > first):.1%} TF-IDF cosine"
    yield Row(
        "Next sentence, film plots",
        "accuracy",
        f"{accuracy_score(answers, model.predict(choices)):.1%}",
        baseline,
        "",
        "68%",
    )


def endings() -> Iterator[Row]:
    """Five-fold cross-validation."""
    choices, listed = solved_puzzles(DATA)
    answers, texts = np.array(listed), np.array([[each.text for each in choice.candidates] for choice in choices])
    ours, alone = np.empty_like(answers), np.empty_like(answers)
    for training, held_out in KFold(5, shuffle=True, random_state=0).split(answers):
        model = Reranker().fit([choices[number] for number in training], answers[training].tolist())
        ours[held_out] = model.predict([choices[number] for number in held_out])
        runs = make_union(TfidfVectorizer(ngram_range=(1, 2)), TfidfVectorizer(analyzer="char", ngram_range=(2, 5)))
        runs.fit(texts[training].ravel())
        differences = runs.transform(texts[:, 1]) - runs.transform(texts[:, 0])
        alone[held_out] = (
            LogisticRegression().fit(differences[training], answers[training]).predict(differences[held_out])
        )
    baseline = f"{accuracy_score(answers, alone):.1%} endings alone"
    yield Row("Story Cloze", "accuracy", f"{accuracy_score(answers, ours):.1%}", baseline, "72.4% to 76.5%", "74%")


def story_filter() -> Iterator[Row]:
    """Tests on whole sets that training never sees."""
    model = StoryFilter().fit(*stories_and_others(DATA))
    with (SHARED / "data" / "forums" / "penn-urgency.csv").open(encoding="utf-8", newline="") as file:
        posts = [row["text"] for row in csv.DictReader(file) if len(row["text"]) >= SHORTEST_POST]
    tales = [row["text"] for name in ("aesop", "lamb-tales") for row in records(name)]
    kept, let_in = (
        np.mean(model.predict(list(parse_texts(texts)))) for texts in (tales, posts[:: len(posts) // POSTS])
    )
    result = f"{(kept + 1 - let_in) / 2:.1%} (keeps {kept:.0%} of tales, {let_in:.0%} of posts)"
    yield Row("Story filter, Aesop and Lamb against course posts", "balanced accuracy", result, "50% keep everything")
