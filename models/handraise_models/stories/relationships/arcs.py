"""How a relationship changes: a second-order segmentation of a pair's sentences (chapter 4 of the dissertation)."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from handraise_models.chains.batch import Batch
from handraise_models.chains.inference import viterbi
from handraise_models.stories.estimator import WEIGHTS, StoryEstimator
from handraise_models.stories.relationships.interactions import COUNTS, PAPER_FEATURES, TONE_GROUPS
from handraise_models.stories.relationships.linear import (
    AveragedSteps,
    class_weights,
    fit_regression,
    fit_scaling,
    scaled,
)
from handraise_models.stories.relationships.pairs import Pair, leaning
from handraise_models.stories.relationships.triads import Floats, Ints

WEIGHTS_FILE = "arcs.model"
MOST_STEPS = 24  # A summary has a step for each shared sentence. A novel's hundreds are pooled into this many.
CLEAR_STEPS = 0.2
_STANCES = [f"{group} stance{sign}" for group in TONE_GROUPS for sign in "+-"]
_MOODS = [f"sentence {channel}{sign}" for channel in ("sentiment", "prior") for sign in "+-"]
_AMOUNTS = list(dict.fromkeys([*PAPER_FEATURES, *COUNTS]))

# A chain state is the previous label and the current one, as two bits with 1 for friendly.
_STATES = np.arange(4)
_CURRENT, _PREVIOUS = _STATES & 1, _STATES >> 1
# The transition features: one for the first label, one for each two in a row, and one for each three.
_FIRST, _TWO, _THREE, _N_TRANSITIONS = 0, 2, 6, 14


class ArcModel(StoryEstimator):
    """Labels each step of a sequence friendly (1) or hostile (-1), with an averaged structured perceptron.

    Training labels may be 0 for unknown. Each round fills those in by constrained Viterbi and then trains on the
    result. The content weights start from a flat logistic regression, which is what `n_rounds=0` gives. `step`
    sizes the perceptron's changes to the transition weights, and `text_step` those to the content weights. By default
    the latter stay put: on labels that cover a whole pair, the perceptron shrinks them until turns fall at random.
    """

    def __init__(
        self,
        order: int = 2,
        n_rounds: int = 4,
        n_epochs: int = 3,
        C: float = 0.01,
        step: float = 0.05,
        text_step: float = 0.0,
        batch_size: int = 16,
        random_state: int = 0,
    ) -> None:
        self.order = order
        self.n_rounds = n_rounds
        self.n_epochs = n_epochs
        self.C = C
        self.step = step
        self.text_step = text_step
        self.batch_size = batch_size
        self.random_state = random_state

    @classmethod
    def shipped(cls) -> Self:
        return cls.load(WEIGHTS / WEIGHTS_FILE)

    def fit(self, sequences: Sequence[Floats], labels: Sequence[Ints]) -> Self:
        if self.order not in (1, 2):
            raise ValueError("order must be 1 or 2")
        batch, features, known = (
            Batch([len(steps) for steps in sequences]),
            np.vstack(sequences),
            np.concatenate(labels),
        )
        self.scaling_ = fit_scaling(features)
        rows, seen = scaled(features, self.scaling_), known != 0
        importance = class_weights(known)[known] / np.sqrt(batch.lengths[batch.chain_of_step])
        flat = fit_regression(rows[seen], known[seen], importance[seen], self.C)
        steps = np.repeat([self.text_step, self.step, self.step * (self.order == 2)], [len(flat), _THREE, 8])
        weights = np.append(flat, np.zeros(_N_TRANSITIONS))
        random = np.random.default_rng(self.random_state)
        groups = np.array_split(random.permutation(len(batch)), -(-len(batch) // self.batch_size))
        parts = [(Batch(batch.lengths[group]), batch.steps_of(group)) for group in groups]
        for _ in range(self.n_rounds):
            truth = _decode(rows, batch, weights, known)
            learner = AveragedSteps(weights, steps)
            for visit in random.permutation(len(parts) * self.n_epochs):
                part, own = parts[visit % len(parts)]
                guess = _decode(rows[own], part, learner.current)
                learner.move(_features(rows[own], part, truth[own]) - _features(rows[own], part, guess))
            weights = learner.average
        self.weights_ = weights
        return self

    def predict(self, sequences: Sequence[Floats], known: Sequence[Ints] | None = None, lean: float = 0) -> list[Ints]:
        """With `known`, the best labels among those that agree with its 1s and -1s. `lean` warms every step."""
        lengths = [len(steps) for steps in sequences]
        if not any(lengths):
            return [np.zeros(0, np.intp) for _ in lengths]
        rows, batch = scaled(np.vstack(sequences), self.scaling_), Batch([length for length in lengths if length])
        weights = self.weights_.copy()
        weights[rows.shape[1] - 1] += lean  # The intercept.
        labels = _decode(rows, batch, weights, None if known is None else np.concatenate(known))
        return np.split(labels, np.cumsum(lengths)[:-1])

    def centred(self, sequence: Floats) -> Floats:
        """The sequence with a typical pair's mean, so that only its own ups and downs are left."""
        return np.asarray(sequence - sequence.mean(axis=0) + self.scaling_[0])

    def warmth(self, sequence: Floats) -> Floats:
        """How much each step's content favours friendly, whatever its neighbours are."""
        return scaled(sequence, self.scaling_) @ self.weights_[:-_N_TRANSITIONS]

    def score_labels(self, sequence: Floats, labels: Ints) -> float:
        """The score that `predict` maximises."""
        return float(self.weights_ @ _features(scaled(sequence, self.scaling_), Batch([len(sequence)]), labels))


def _decode(rows: Floats, batch: Batch, weights: Floats, known: Ints | None = None) -> Ints:
    content, first, two, three = np.split(weights, rows.shape[1] + np.array([_FIRST, _TWO, _THREE]))
    signs = 2 * _CURRENT - 1
    emissions = np.outer(rows @ content / 2, signs)
    # A first step has no previous label, so it takes the state that repeats its own.
    emissions[batch.firsts] += np.where(_CURRENT == _PREVIOUS, first[_CURRENT], -np.inf)
    if known is not None:
        emissions[np.outer(known, signs) < 0] = -np.inf
    moves = np.where(_CURRENT[:, None] == _PREVIOUS, two + three[2 * _STATES[:, None] + _CURRENT], -np.inf)
    return np.asarray(signs[viterbi(emissions, moves, batch).states])


def _features(rows: Floats, batch: Batch, labels: Ints) -> Floats:
    bits = (labels > 0).astype(np.intp)
    steps = np.arange(len(bits))
    previous = np.maximum(steps - 1, batch.firsts[batch.chain_of_step])
    two = (2 * bits[previous] + bits)[previous < steps]
    three = 4 * bits[previous[previous]][previous < steps] + two
    counts = np.bincount(np.concatenate([bits[batch.firsts], _TWO + two, _THREE + three]), minlength=_N_TRANSITIONS)
    return np.concatenate([labels @ rows / 2, counts])


def pooling(pair: Pair) -> Ints:
    """Where each step begins among the pair's shared sentences, and where the last one ends."""
    n = len(pair.interactions)
    return np.linspace(0, n, min(n, MOST_STEPS) + 1).astype(np.intp)


def moods(pair: Pair) -> Floats:
    """How pleasant the words of each step are, from -1 to 1. It follows a turn more closely than any other feature."""
    tones = np.add.reduceat(pair.interactions.columns(_MOODS), pooling(pair)[:-1])
    return leaning(tones.reshape(-1, 2, 2).sum(axis=1))


def arc_steps(pair: Pair) -> Floats:
    """Each step's F1 to F33, its further counts and stances, and its mood.

    The features of the pair as a whole are left out: they would explain a steady pair's labels by themselves, and the
    model would learn nothing about what makes one step warmer than the next.
    """
    bounds = pooling(pair)
    amounts, stances = (
        np.add.reduceat(pair.interactions.columns(names), bounds[:-1]) for names in (_AMOUNTS, _STANCES)
    )
    leanings = leaning(stances.reshape(len(stances), len(TONE_GROUPS), 2))
    rates = np.sqrt(np.maximum(amounts, 0) / np.diff(bounds)[:, None])
    return np.column_stack([rates, leanings, moods(pair)])


def extremes(warmth: Floats) -> Ints:
    """Partial labels for a pair that is known to change: its warmest stretch is friendly and its coldest hostile."""
    width = max(1, round(CLEAR_STEPS * len(warmth)))
    stretches = np.convolve(warmth, np.ones(width), mode="valid")
    warmest = int(stretches.argmax())
    # Overlapping the warmest stretch is allowed, but covering it is not.
    stretches[warmest] = np.inf
    labels = np.zeros(len(warmth), np.intp)
    labels[warmest:][:width] = 1
    labels[stretches.argmin() :][:width] = -1
    return labels
