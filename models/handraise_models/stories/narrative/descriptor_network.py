"""The relationship modelling network of Iyyer and others (2016): its forward pass, gradient and optimiser.

    h[t] = relu([span[t]; characters; book] @ hidden)
    d[t] = RENEWAL * softmax(h[t] @ emission + d[t-1] @ transition) + (1 - RENEWAL) * d[t-1]

Each span is rebuilt as d[t] @ dictionary, which should lie closer to the span than to spans drawn at random.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

Floats = NDArray[np.floating]
Indexes = NDArray[np.intp]
Weights = dict[str, Floats]

WEIGHT_NAMES = ("characters", "books", "hidden", "emission", "transition", "dictionary")
RENEWAL = 0.5
_FREE_UNITS = 128  # Hidden units, beside one for each descriptor.
_FIRST_GAIN = 4.5
IDENTITY_SIZE = 32  # Of a character's or a book's embedding.
# A rebuilt span is divided by sqrt(length² + _SLACK). With no slack a nearly even mixture can point anywhere, and no
# descriptor stands out. With no division one descriptor takes each span, and most are never used.
_SLACK = 0.1


@dataclass(frozen=True)
class Batch:
    """Sequences of spans, laid end to end. Row 0 of the embeddings stands for an unseen character or book."""

    spans: Floats
    characters: Indexes  # Two a span.
    books: Indexes
    lengths: Sequence[int]

    def steps(self) -> list[Indexes]:
        """For each time step, the rows of the sequences that last so long."""
        lengths = np.array(self.lengths)
        starts = np.cumsum(lengths) - lengths
        return [starts[lengths > step] + step for step in range(lengths.max())]


@dataclass(frozen=True)
class Activations:
    inputs: Floats
    hidden: Floats
    fresh: Floats  # The softmax, before it is mixed with the previous step.
    mixtures: Floats


def initial_weights(dictionary: Floats, n_characters: int, n_books: int, rng: np.random.Generator) -> Weights:
    """The network starts by favouring the descriptors nearest to a span. From noise, a few would take every span."""
    n_descriptors, dimensions = dictionary.shape
    cosines = np.vstack([dictionary.T, np.zeros((2 * IDENTITY_SIZE, n_descriptors))])
    free = rng.normal(size=(dimensions + 2 * IDENTITY_SIZE, _FREE_UNITS))  # The inputs have about unit length.
    free_emission = rng.normal(size=(_FREE_UNITS, n_descriptors)) / _FREE_UNITS
    weights = {
        "characters": np.zeros((n_characters + 1, IDENTITY_SIZE)),
        "books": np.zeros((n_books + 1, IDENTITY_SIZE)),
        "hidden": np.hstack([_FIRST_GAIN * cosines, free]),
        "emission": np.vstack([_FIRST_GAIN * np.eye(n_descriptors), free_emission]),
        "transition": np.zeros((n_descriptors, n_descriptors)),
        "dictionary": dictionary,
    }
    return {name: values.astype(dictionary.dtype) for name, values in weights.items()}


def forward(weights: Weights, batch: Batch) -> Activations:
    inputs = np.hstack(
        [batch.spans, weights["characters"][batch.characters].sum(axis=1), weights["books"][batch.books]]
    )
    hidden = np.maximum(inputs @ weights["hidden"], 0)
    logits = hidden @ weights["emission"]
    fresh, mixtures = np.empty_like(logits), np.empty_like(logits)
    first, *later = batch.steps()
    mixtures[first] = fresh[first] = softmax(logits[first], axis=1)
    for rows in later:
        previous = mixtures[rows - 1]
        fresh[rows] = softmax(logits[rows] + previous @ weights["transition"], axis=1)
        mixtures[rows] = RENEWAL * fresh[rows] + (1 - RENEWAL) * previous
    return Activations(inputs, hidden, fresh, mixtures)


def loss_and_gradient(
    weights: Weights, batch: Batch, targets: Floats, negatives: Floats, separation: float
) -> tuple[float, Weights]:
    """The mean hinge loss of each target against each negative, plus the penalty on descriptors that overlap."""
    active = forward(weights, batch)
    dictionary, dictionary_lengths = _unit(weights["dictionary"])
    rebuilt, rebuilt_lengths = _unit(active.mixtures @ dictionary, _SLACK)
    margins = 1 - (rebuilt * targets).sum(axis=1, keepdims=True) + rebuilt @ negatives.T
    overlap = dictionary @ dictionary.T - np.eye(len(dictionary), dtype=dictionary.dtype)
    loss = np.maximum(margins, 0).mean() + separation * (overlap**2).sum() / len(dictionary)

    violated = (margins > 0).astype(margins.dtype) / margins.size
    d_rebuilt = violated @ negatives - violated.sum(axis=1, keepdims=True) * targets
    d_rebuilt = _through_unit(d_rebuilt, rebuilt, rebuilt_lengths)
    d_dictionary = active.mixtures.T @ d_rebuilt + 4 * separation / len(dictionary) * overlap @ dictionary
    gradient = _backward(weights, batch, active, d_rebuilt @ dictionary.T)
    gradient["dictionary"] = _through_unit(d_dictionary, dictionary, dictionary_lengths)
    return float(loss), gradient


def _backward(weights: Weights, batch: Batch, active: Activations, d_mixtures: Floats) -> Weights:
    d_logits, d_transition = np.empty_like(d_mixtures), np.zeros_like(weights["transition"])
    first, *later = batch.steps()
    for rows in reversed(later):
        d_logits[rows] = _through_softmax(RENEWAL * d_mixtures[rows], active.fresh[rows])
        d_transition += active.mixtures[rows - 1].T @ d_logits[rows]
        d_mixtures[rows - 1] += (1 - RENEWAL) * d_mixtures[rows] + d_logits[rows] @ weights["transition"].T
    d_logits[first] = _through_softmax(d_mixtures[first], active.fresh[first])

    d_hidden = d_logits @ weights["emission"].T * (active.hidden > 0)
    d_pair, d_book = np.hsplit(d_hidden @ weights["hidden"][-2 * IDENTITY_SIZE :].T, 2)
    d_characters, d_books = np.zeros_like(weights["characters"]), np.zeros_like(weights["books"])
    np.add.at(d_characters, batch.characters, d_pair[:, None])
    np.add.at(d_books, batch.books, d_book)
    return {
        "characters": d_characters,
        "books": d_books,
        "hidden": active.inputs.T @ d_hidden,
        "emission": active.hidden.T @ d_logits,
        "transition": d_transition,
    }


def _unit(rows: Floats, slack: float = 0.0) -> tuple[Floats, Floats]:
    lengths = np.sqrt((rows**2).sum(axis=1, keepdims=True) + slack)
    return rows / lengths, lengths


def _through_unit(gradient: Floats, unit: Floats, lengths: Floats) -> Floats:
    along: Floats = (gradient * unit).sum(axis=1, keepdims=True)
    return (gradient - along * unit) / lengths


def _through_softmax(gradient: Floats, shares: Floats) -> Floats:
    mean: Floats = (gradient * shares).sum(axis=1, keepdims=True)
    return shares * (gradient - mean)


class Adam:
    """Kingma and Ba's optimiser, with their constants. It moves the weights in place."""

    MEAN_DECAY, SQUARE_DECAY, FLOOR = 0.9, 0.999, 1e-8

    def __init__(self, weights: Weights, rate: float) -> None:
        self.weights = weights
        self.rate = rate
        self.means = {name: np.zeros_like(values) for name, values in weights.items()}
        self.squares = {name: np.zeros_like(values) for name, values in weights.items()}
        self.n_steps = 0

    def step(self, gradient: Weights) -> None:
        self.n_steps += 1
        rate = self.rate * (1 - self.SQUARE_DECAY**self.n_steps) ** 0.5 / (1 - self.MEAN_DECAY**self.n_steps)
        for name, slope in gradient.items():
            self.means[name] += (1 - self.MEAN_DECAY) * (slope - self.means[name])
            self.squares[name] += (1 - self.SQUARE_DECAY) * (slope**2 - self.squares[name])
            self.weights[name] -= rate * self.means[name] / (np.sqrt(self.squares[name]) + self.FLOOR)
