"""Kinds of relationship found without labels, their words, and analogies between pairs (chapter 5)."""

from collections import Counter
from collections.abc import Iterable, Sequence
from math import log
from typing import Self

import numpy as np

from handraise_models.chains.batch import Indices
from handraise_models.errors import HandraiseError
from handraise_models.progress import Progress, no_progress
from handraise_models.stories.estimator import WEIGHTS
from handraise_models.stories.relationships.hmm import GloballyAwareHMM
from handraise_models.stories.relationships.interactions import Interactions
from handraise_models.stories.vectors import Vectors, bags, embed, unit_rows

WEIGHTS_FILE = "states.model"
DIMENSIONS = 128
FEWEST_STEPS = 5
COURSE_LENGTH = 8
WORDS_KEPT = 12

Steps = Sequence[Sequence[str]]


class RelationshipStates(GloballyAwareHMM):
    """The globally aware model over pairs' words, with the dissertation's penalty. `words_` describes each state."""

    def __init__(
        self,
        n_states: int = 8,
        n_iterations: int = 20,
        variance: float | None = 0.01,
        penalty: float = 0.8,
        random_state: int = 0,
    ) -> None:
        super().__init__(n_states, n_iterations, variance, penalty, random_state)

    @classmethod
    def shipped(cls) -> Self:
        return cls.load(WEIGHTS / WEIGHTS_FILE)

    def fit_words(self, pairs: Iterable[Steps], progress: Progress = no_progress) -> Self:
        usable = [steps for steps in pairs if len(steps) >= FEWEST_STEPS]
        if sum(map(len, usable)) < FEWEST_STEPS * self.n_states:
            raise HandraiseError(
                f"There is too little here to learn {self.n_states} states from. Give more stories or fewer states."
            )
        vectors = step_vectors(usable)
        self.words_ = state_words(self.fit(vectors, progress=progress).predict(vectors), usable, self.n_states)
        return self

    def predict_words(self, pairs: Sequence[Steps]) -> list[Indices]:
        usable = [steps for steps in pairs if steps]
        paths = iter(self.predict(step_vectors(usable)) if usable else [])
        return [next(paths) if steps else np.zeros(0, np.intp) for steps in pairs]


def steps_of(interactions: Interactions) -> Steps:
    """The words of each shared sentence that has any."""
    return [words for words in interactions.words if words]


def step_vectors(pairs: Sequence[Steps]) -> list[Vectors]:
    """The direction of each step's mean word vector."""
    numbers: dict[str, int] = {}
    rows = [[numbers.setdefault(word, len(numbers)) for word in words] for steps in pairs for words in steps]
    vectors = unit_rows(bags(rows, len(numbers)) @ embed(list(numbers), DIMENSIONS))
    return np.split(vectors, np.cumsum([len(steps) for steps in pairs])[:-1])


def state_words(
    paths: Sequence[Indices], pairs: Sequence[Steps], n_states: int, count: int = WORDS_KEPT
) -> list[list[str]]:
    """Each state's words that are both frequent in it and more frequent than elsewhere."""
    in_state: list[Counter[str]] = [Counter() for _ in range(n_states)]
    for path, steps in zip(paths, pairs, strict=True):
        for state, words in zip(path, steps, strict=True):
            in_state[state].update(words)
    overall = sum(in_state, Counter[str]())

    def described(counts: Counter[str]) -> list[str]:
        share = counts.total() / max(1, overall.total())
        return sorted(counts, key=lambda word: -counts[word] * log(counts[word] / (share * overall[word])))[:count]

    return [described(counts) for counts in in_state]


def course_of(path: Indices) -> list[int]:
    """A path at a standard length, so that a novel compares with a summary: the commonest state of each part."""
    if not len(path):
        return []
    parts = np.repeat(path, COURSE_LENGTH).reshape(COURSE_LENGTH, -1)
    return [int(np.bincount(part).argmax()) for part in parts]


def nearest_courses(course: Sequence[int], others: Sequence[Sequence[int]]) -> list[tuple[int, float]]:
    """A pair's analogies: the position and distance of each other course, nearest first."""
    return sorted(enumerate(course_distance(course, other) for other in others), key=lambda found: found[1])


def course_distance(one: Sequence[int], other: Sequence[int]) -> float:
    """Edit distance, from 0 for the same course to 1."""
    costs = list(range(len(other) + 1))
    for row, state in enumerate(one, start=1):
        above, costs = costs, [row]
        for column, other_state in enumerate(other):
            costs.append(min(costs[-1] + 1, above[column + 1] + 1, above[column] + (state != other_state)))
    return costs[-1] / max(len(one), len(other), 1)
