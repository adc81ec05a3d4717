"""The three Gaussian hidden Markov models of the dissertation's section 5.4, trained by EM."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from handraise_models.chains.batch import Batch, Floats, Indices
from handraise_models.chains.inference import Marginals, forward_backward, viterbi
from handraise_models.progress import Progress, no_progress
from handraise_models.stories.estimator import StoryEstimator

Sequences = Sequence[NDArray[np.floating]]

LEAST_PROBABILITY = 1e-80  # Keeps forward-backward on its fast path.
LEAST_VARIANCE = 1e-6
SEEDING_SAMPLE = 2000
GLOBAL_STEPS = 5


class GaussianHMM(StoryEstimator):
    """Each state emits from a Gaussian whose diagonal covariance is learned, or fixed at `variance`.

    A change of state is weighed by `penalty`. At 1 this is the plain model, and below it the penalised one.
    After `fit`, `history_` holds the log-likelihood before each update.
    """

    def __init__(
        self,
        n_states: int = 5,
        n_iterations: int = 20,
        variance: float | None = None,
        penalty: float = 1.0,
        random_state: int = 0,
    ) -> None:
        self.n_states = n_states
        self.n_iterations = n_iterations
        self.variance = variance
        self.penalty = penalty
        self.random_state = random_state

    def fit(self, sequences: Sequences, means: Floats | None = None, progress: Progress = no_progress) -> Self:
        """`means` are where the states start, by default at spread-out steps."""
        batch, steps, powers = _stacked(sequences)
        if len(steps) < self.n_states:
            raise ValueError(f"{self.n_states} states need at least as many steps")
        self._begin(steps, powers, means)
        self.history_: list[float] = []
        for iteration in range(self.n_iterations):
            marginals = forward_backward(*self._lattice(batch, steps, powers), batch)
            self.history_.append(float(marginals.log_totals.sum()))
            self._update_moves(batch, steps, marginals)
            self.means_, self.variances_ = self._gaussians(marginals.states.T @ powers)
            progress("Learning states", iteration + 1, self.n_iterations)
        return self

    def predict(self, sequences: Sequences) -> list[Indices]:
        batch, steps, powers = _stacked(sequences)
        return np.split(viterbi(*self._lattice(batch, steps, powers), batch).states, batch.firsts[1:])

    def score(self, sequences: Sequences) -> float:
        """The log-likelihood, which counts the penalties."""
        batch, steps, powers = _stacked(sequences)
        return float(forward_backward(*self._lattice(batch, steps, powers), batch).log_totals.sum())

    def _begin(self, steps: Floats, powers: Floats, means: Floats | None) -> None:
        self.means_ = self._seeds(steps) if means is None else np.array(means, np.float64)
        _, self.variances_ = self._gaussians(np.tile(powers.sum(axis=0), (self.n_states, 1)))
        self.starts_ = np.full(self.n_states, 1 / self.n_states)
        self.transitions_ = np.tile(self.starts_, (self.n_states, 1))

    def _seeds(self, steps: Floats) -> Floats:
        from sklearn.cluster import KMeans

        sample = steps[np.random.default_rng(self.random_state).permutation(len(steps))[:SEEDING_SAMPLE]]
        return np.asarray(KMeans(self.n_states, n_init=3, random_state=self.random_state).fit(sample).cluster_centers_)

    def _lattice(self, batch: Batch, steps: Floats, powers: Floats) -> tuple[Floats, Floats]:
        precisions = 1 / self.variances_
        constants = (np.log(2 * np.pi * self.variances_) + self.means_**2 * precisions).sum(axis=1)
        emissions = powers @ np.column_stack([self.means_ * precisions, -precisions / 2, -constants / 2]).T
        starts, moves = self._moves(batch, steps)
        emissions[batch.firsts] += np.log(np.maximum(starts, LEAST_PROBABILITY))
        return emissions, np.log(np.maximum(moves, LEAST_PROBABILITY))

    def _moves(self, batch: Batch, steps: Floats) -> tuple[Floats, Floats]:
        return self.starts_, self.transitions_ * np.where(np.eye(self.n_states), 1, self.penalty)

    def _update_moves(self, batch: Batch, steps: Floats, marginals: Marginals) -> None:
        self.starts_ = _shares(marginals.states[batch.firsts].sum(axis=0))
        self.transitions_ = _shares(marginals.transitions)

    def _gaussians(self, sums: Floats) -> tuple[Floats, Floats]:
        """Each state's means and variances, from the summed powers of its steps."""
        means, squares = np.hsplit(sums[:, :-1] / (sums[:, -1:] + LEAST_PROBABILITY), 2)
        if self.variance is None:
            return means, np.maximum(squares - means**2, LEAST_VARIANCE)
        return means, np.full_like(means, self.variance)


class GloballyAwareHMM(GaussianHMM):
    """Each state comes from the one before with probability `local_`, and otherwise from the sequence as a whole.

    The whole is a logistic regression on the mean of the sequence's steps.
    """

    def _begin(self, steps: Floats, powers: Floats, means: Floats | None) -> None:
        super()._begin(steps, powers, means)
        self.local_ = 0.5
        self.global_weights_: Floats = np.zeros((steps.shape[1] + 1, self.n_states))

    def _moves(self, batch: Batch, steps: Floats) -> tuple[Floats, Floats]:
        starts, moves = super()._moves(batch, steps)
        overall = (1 - self.local_) * softmax(_summaries(batch, steps) @ self.global_weights_, axis=1)
        return self.local_ * starts + overall, self.local_ * moves + overall[batch.chain_of_step, None]

    def _update_moves(self, batch: Batch, steps: Floats, marginals: Marginals) -> None:
        (local_starts, local_moves), (starts, moves) = super()._moves(batch, steps), self._moves(batch, steps)
        # Each expected start and move is credited to the two components in proportion to what they gave it.
        started = marginals.states[batch.firsts] * self.local_ * local_starts / np.maximum(starts, LEAST_PROBABILITY)
        moved = marginals.transitions * (self.local_ * local_moves) / np.maximum(moves, LEAST_PROBABILITY)
        chosen_globally = np.add.reduceat(marginals.states - moved.sum(axis=1), batch.firsts) - started
        self.starts_, self.transitions_ = _shares(started.sum(axis=0)), _shares(moved.sum(axis=0))
        self.local_ = float((started.sum() + moved.sum()) / batch.n_steps)
        summaries = _summaries(batch, steps)

        def loss(weights: Floats) -> tuple[float, Floats]:
            logs = log_softmax(summaries @ weights.reshape(self.global_weights_.shape), axis=1)
            excess = np.exp(logs) * chosen_globally.sum(axis=1, keepdims=True) - chosen_globally
            return -float((chosen_globally * logs).sum()), (summaries.T @ excess).ravel()

        best = minimize(
            loss, self.global_weights_.ravel(), jac=True, method="L-BFGS-B", options={"maxiter": GLOBAL_STEPS}
        )
        self.global_weights_ = best.x.reshape(self.global_weights_.shape)


def _stacked(sequences: Sequences) -> tuple[Batch, Floats, Floats]:
    """The steps, and their powers: each beside its squares and a 1, in which a Gaussian's log density is linear."""
    batch, dimensions = Batch([len(steps) for steps in sequences]), np.shape(sequences[0])[1]
    powers = np.empty((batch.n_steps, 2 * dimensions + 1))
    steps = np.concatenate(sequences, out=powers[:, :dimensions])
    np.square(steps, out=powers[:, dimensions:-1])
    powers[:, -1] = 1
    return batch, steps, powers


def _summaries(batch: Batch, steps: Floats) -> Floats:
    return np.column_stack([np.add.reduceat(steps, batch.firsts) / batch.lengths[:, None], np.ones(len(batch))])


def _shares(counts: Floats) -> Floats:
    counts = counts + LEAST_PROBABILITY
    return np.asarray(counts / counts.sum(axis=-1, keepdims=True))
