"""Three ways to learn a latent chain model from yes-or-no labels alone."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from scipy.special import expit

from handraise_models.chains.batch import Floats, Indices
from handraise_models.chains.models import GCM, LCMM, Chains, Decisions, Lattice, Weights

_NOISE = 0.1  # States that start alike get the same gradient, and would stay alike for ever.
_MOST_BATCHES = 30  # Beyond this, batches grow instead, since each costs a few passes of Python.

Loss = Callable[[Weights], tuple[float, Weights]]


@dataclass
class Learner:
    """After `fit`, `weights_` holds the result and `history_` the loss after each round."""

    model: ClassVar[LCMM | GCM]
    n_states: int = 4
    random_state: int = 0
    weights_: Weights = field(init=False, repr=False)
    history_: list[float] = field(init=False, repr=False)

    def decision_function(self, chains: Chains) -> Floats:
        return self.model.margins(Lattice(chains, self.weights_))

    def predict(self, chains: Chains) -> Decisions:
        return self.decision_function(chains) >= 0

    def decode(self, chains: Chains) -> Indices:
        """The latent state of every step."""
        return self.model.states(Lattice(chains, self.weights_))


@dataclass
class PerceptronLCMM(Learner):
    """The dissertation's Algorithm 3: hard EM around a structured perceptron, here averaged and in small batches."""

    model: ClassVar[LCMM] = LCMM()
    n_rounds: int = 10
    n_epochs: int = 1
    n_starts: int = 3
    """Hard EM tends to keep the categories that it began with, so the best of several random starts is taken."""
    batch_size: int = 32

    def fit(self, chains: Chains, labels: ArrayLike) -> Self:
        truth, random = _decisions(chains, labels), np.random.default_rng(self.random_state)
        groups = np.array_split(random.permutation(len(chains)), min(len(chains) // self.batch_size + 1, _MOST_BATCHES))
        batches = [(chains.take(group), truth[group]) for group in groups]
        runs = []
        for _ in range(self.n_starts):
            shape = Weights.full(chains, self.n_states)
            weights, history = shape.shaped(random.normal(scale=_NOISE, size=shape.flat().size)), []
            for _ in range(self.n_rounds):
                weights = self._round(weights, batches, random)
                history.append(float(np.mean((self.model.margins(Lattice(chains, weights)) >= 0) != truth)))
            runs.append((history, weights))
        self.history_, self.weights_ = min(runs, key=lambda run: run[0][-1])
        return self

    def _round(self, start: Weights, batches: list[tuple[Chains, Decisions]], random: np.random.Generator) -> Weights:
        """Decode the paths that agree with the labels, then move toward them wherever the decision is wrong."""
        targets = [self.model.states(Lattice(part, start), wanted) for part, wanted in batches]
        weights, visited = start.flat(), []
        for visit in random.permutation(len(batches) * self.n_epochs) % len(batches):
            part, wanted = batches[visit]
            lattice = Lattice(part, start.shaped(weights))
            guessed = self.model.margins(lattice) >= 0
            guess = lattice.usage(self.model.states(lattice, guessed), guessed)
            correction = lattice.usage(targets[visit], wanted).minus(guess)
            weights = weights + correction.features(part, (guessed != wanted) / len(part)).flat()
            visited.append(weights)
        return start.shaped(np.mean(visited, axis=0))


@dataclass
class _Penalised(Learner):
    """Minimises a loss plus half the squared distance from `prior`, measured in units of `spread`.

    `spread` is one number, or one for each weight; a weight whose spread is zero keeps its prior value.
    The search begins at `start`, or else near the prior, which is zero by default.
    """

    spread: float | Weights = 1.0
    prior: Weights | None = None
    start: Weights | None = None
    max_iterations: int = 100

    def _begin(self, chains: Chains) -> None:
        prior = Weights.full(chains, self.n_states) if self.prior is None else self.prior
        spread = self.spread if isinstance(self.spread, Weights) else Weights.full(chains, prior.n_states, self.spread)
        self._prior, self._free = prior.flat(), np.flatnonzero(spread.flat())
        self._spread = spread.flat()[self._free]
        self.history_ = []
        noise = np.random.default_rng(self.random_state).normal(scale=_NOISE, size=self._prior.size) * spread.flat()
        prior.shaped(noise).whole[:] = 0
        self.weights_ = prior.shaped(self._prior + noise) if self.start is None else self.start

    def _descend(self, loss: Loss, iterations: int) -> None:
        def weights_at(offsets: Floats) -> Weights:
            flat = self._prior.copy()
            flat[self._free] += offsets * self._spread
            return self.weights_.shaped(flat)

        def objective(offsets: Floats) -> tuple[float, Floats]:
            value, gradient = loss(weights_at(offsets))
            return value + float(offsets @ offsets) / 2, gradient.flat()[self._free] * self._spread + offsets

        start = (self.weights_.flat() - self._prior)[self._free] / self._spread
        options = {"maxiter": iterations, "maxfun": 2 * iterations, "ftol": 1e-6, "maxcor": 5}
        result = minimize(objective, start, jac=True, method="L-BFGS-B", options=options)
        self.weights_ = weights_at(result.x)
        self.history_.append(float(result.fun))


@dataclass
class LikelihoodLCMM(_Penalised):
    """Maximises the probability of the labels, summing over the latent paths. Noisy labels upset it far less."""

    model: ClassVar[LCMM] = LCMM(sum_paths=True)

    def fit(self, chains: Chains, labels: ArrayLike, sample_weight: ArrayLike = 1.0) -> Self:
        """A label may be a probability."""
        _decisions(chains, labels)
        truth, importance = np.asarray(labels, np.float64), np.asarray(sample_weight, np.float64)

        def log_loss(weights: Weights) -> tuple[float, Weights]:
            margins, slopes = self.model.margins_and_slopes(Lattice(chains, weights))
            value = np.sum(importance * (np.logaddexp(0, margins) - truth * margins))
            return float(value), slopes.features(chains, importance * (expit(margins) - truth))

        self._begin(chains)
        self._descend(log_loss, self.max_iterations)
        return self


@dataclass
class MarginGCM(_Penalised):
    """The latent SVM with squared hinge loss, trained by alternation as in 6.3.3.

    Each round fixes the paths of the positive chains, which makes the problem convex, and solves it while the
    negative chains keep taking their best paths.
    """

    model: ClassVar[GCM] = GCM()
    n_rounds: int = 4

    def fit(self, chains: Chains, labels: ArrayLike, sample_weight: ArrayLike = 1.0) -> Self:
        truth, importance = _decisions(chains, labels), np.asarray(sample_weight, np.float64)
        signs, positive_steps = np.where(truth, 1.0, -1.0), truth[chains.batch.chain_of_step]

        def squared_hinge(weights: Weights) -> tuple[float, Weights]:
            lattice = Lattice(chains, weights)
            states = np.where(positive_steps, fixed_states, self.model.states(lattice))
            shortfall = np.maximum(0, 1 - signs * self.model.path_scores(lattice, states))
            gradient = lattice.usage(states).features(chains, -2 * importance * signs * shortfall)
            return float(np.sum(importance * shortfall**2)), gradient

        self._begin(chains)
        for _ in range(self.n_rounds):
            fixed_states = self.decode(chains)
            self._descend(squared_hinge, max(1, self.max_iterations // self.n_rounds))
        return self


def _decisions(chains: Chains, labels: ArrayLike) -> Decisions:
    decisions = np.asarray(labels) > 0
    if not len(chains) or decisions.shape != (len(chains),):
        raise ValueError("fitting needs at least one chain, and one label for each")
    return decisions
