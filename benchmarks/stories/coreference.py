"""Coreference on LitBank's marked mentions of people, with each excerpt held out in turn."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from benchmarks.stories.rows import DATA, Row, folds, pick
from handraise_models.stories.rebuild.coreference import Annotated, fit_antecedents, read_litbank
from handraise_models.stories.text.story import Kind


def litbank() -> Iterator[Row]:
    excerpts = read_litbank(DATA)
    ours, theirs = [], []
    for training, held_out in folds(range(len(excerpts))):
        weights = fit_antecedents(pick(excerpts, training))
        for excerpt in pick(excerpts, held_out):
            ours += _overlaps(excerpt.entities, excerpt.coreference.resolve(weights).characters)
            theirs += _overlaps(excerpt.entities, _by_equal_text(excerpt))
    yield Row("Coreference, LitBank", "B-cubed F1", _b_cubed(ours), f"{_b_cubed(theirs)} equal text", "", "0.75")


def _by_equal_text(excerpt: Annotated) -> list[Hashable]:
    """A pronoun's forms count as one."""
    words = excerpt.coreference.parse.lowered
    return [
        (r.form, r.gender) if r.form.kind == Kind.PRONOUN else tuple(words[r.start : r.end])
        for r in excerpt.coreference.references
    ]


def _overlaps(truth: Sequence[Hashable], guesses: Sequence[Hashable]) -> list[tuple[float, float]]:
    """Each mention's precision and recall."""
    pairs = list(zip(truth, guesses, strict=True))
    both, right, guessed = Counter(pairs), Counter(truth), Counter(guesses)
    return [(both[pair] / guessed[pair[1]], both[pair] / right[pair[0]]) for pair in pairs]


def _b_cubed(overlaps: Sequence[tuple[float, float]]) -> str:
    precision, recall = np.mean(overlaps, axis=0)
    return f"{2 * precision * recall / (precision + recall):.3f}"
