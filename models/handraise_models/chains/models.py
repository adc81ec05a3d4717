"""The two latent chain models of the dissertation (6.3.2 and 6.3.3): how weights score a yes-or-no decision.

A model only scores and counts. `learners` moves the weights.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from handraise_models.chains.batch import Batch, Floats, Indices
from handraise_models.chains.inference import best, forward_backward, last_scores, total, viterbi

Matrix = Any
"""A NumPy array or a SciPy CSR array."""
Decisions = NDArray[np.bool_]


@dataclass(frozen=True)
class Chains:
    """The features of many chains. Chains that overlap, as the cuts of one thread do, can share items."""

    batch: Batch
    emission: Matrix
    """`[item, feature]`, weighted by the item's state."""
    transition: Floats
    """`[item, feature]`, weighted by the item's state and the one before. A column of ones gives plain transitions."""
    ending: Floats
    """`[chain, feature]`, weighted by the last state and the decision. Only the LCMM reads them."""
    whole: Matrix
    """`[chain, feature]`, the non-structural features. A column of ones gives an intercept."""
    items: Indices | None = None
    """The item at each step. By default, each step has its own."""

    def __len__(self) -> int:
        return len(self.batch)

    @cached_property
    def item_of_step(self) -> Indices:
        return np.arange(self.batch.n_steps) if self.items is None else self.items

    def take(self, chains: Indices) -> "Chains":
        used, items = np.unique(self.item_of_step[self.batch.steps_of(chains)], return_inverse=True)
        batch = Batch(self.batch.lengths[chains])
        return Chains(batch, self.emission[used], self.transition[used], self.ending[chains], self.whole[chains], items)


class Weights(NamedTuple):
    emission: Floats
    """`[feature, state]`"""
    transition: Floats
    """`[feature, previous, state]`"""
    ending: Floats
    """`[feature, state, decision]`"""
    whole: Floats

    @classmethod
    def full(cls, chains: Chains, n_states: int, value: float = 0.0) -> Self:
        return cls(
            np.full((chains.emission.shape[1], n_states), value),
            np.full((chains.transition.shape[1], n_states, n_states), value),
            np.full((chains.ending.shape[1], n_states, 2), value),
            np.full(chains.whole.shape[1], value),
        )

    @property
    def n_states(self) -> int:
        return int(self.emission.shape[1])

    def flat(self) -> Floats:
        return np.concatenate([part.ravel() for part in self])

    def shaped(self, flat: Floats) -> "Weights":
        """The inverse of `flat`, for weights of this shape."""
        pieces = np.split(flat, np.cumsum([part.size for part in self])[:-1])
        return Weights(*(piece.reshape(part.shape) for piece, part in zip(pieces, self, strict=True)))


class Usage(NamedTuple):
    """How much each chain's paths use each state, move and ending. Times the features, it is a gradient."""

    states: Floats
    moves: Floats
    endings: Floats
    whole: Floats

    def minus(self, other: "Usage") -> "Usage":
        return Usage(*(mine - theirs for mine, theirs in zip(self, other, strict=True)))

    def features(self, chains: Chains, scale: Floats) -> Weights:
        """The feature vector of each chain's paths, times its `scale`, summed over the chains."""
        by_step, n_items = scale[chains.batch.chain_of_step], chains.emission.shape[0]
        states = [np.bincount(chains.item_of_step, column * by_step, n_items) for column in self.states.T]
        return Weights(
            chains.emission.T @ np.stack(states, axis=1),
            np.tensordot(chains.transition.take(chains.item_of_step, axis=0).T * by_step, self.moves, 1),
            np.tensordot(chains.ending.T * scale, self.endings, 1),
            chains.whole.T @ (self.whole * scale),
        )


class Lattice:
    """The scores that some weights give to every state and move of some chains."""

    def __init__(self, chains: Chains, weights: Weights) -> None:
        self.batch, items = chains.batch, chains.item_of_step
        self.emissions: Floats = (chains.emission @ weights.emission).take(items, axis=0)
        self.transitions: Floats = np.tensordot(chains.transition, weights.transition, 1).take(items, axis=0)
        self.endings: Floats = np.tensordot(chains.ending, weights.ending, 1)
        self.whole: Floats = chains.whole @ weights.whole

    def ending_with(self, scores: Floats) -> Floats:
        emissions = self.emissions.copy()
        emissions[self.batch.lasts] += scores
        return emissions

    def usage(self, states: Indices, decisions: Decisions | None = None) -> Usage:
        """The usage of one path in each chain. Without `decisions`, paths have no ending and always count `whole`."""
        chosen = np.eye(self.emissions.shape[1])[states]
        moves = np.roll(chosen, 1, axis=0)[:, :, None] * chosen[:, None, :]
        moves[self.batch.firsts] = 0
        endings = np.zeros_like(self.endings)
        if decisions is None:
            return Usage(chosen, moves, endings, np.ones(len(self.batch)))
        endings[np.arange(len(decisions)), states[self.batch.lasts], decisions.astype(np.intp)] = 1
        return Usage(chosen, moves, endings, decisions.astype(np.float64))


@dataclass(frozen=True)
class LCMM:
    """Linear Chain Markov Model: the decision is the chain's last step.

    As published, each decision is scored by its best path. With `sum_paths` it is scored by all paths together,
    which makes the margin the log-odds of a yes.
    """

    sum_paths: bool = False

    def margins(self, lattice: Lattice) -> Floats:
        merge = total if self.sum_paths else best
        arrivals = last_scores(lattice.emissions, lattice.transitions, lattice.batch, merge)
        no, yes = merge(arrivals.T[:, None] + lattice.endings.transpose(1, 2, 0))
        return yes - no + lattice.whole  # type: ignore[no-any-return]

    def states(self, lattice: Lattice, decisions: Decisions | None = None) -> Indices:
        """The best paths that end in the given decisions, or else in the predicted ones."""
        decisions = self.margins(lattice) >= 0 if decisions is None else decisions
        endings = np.where(decisions[:, None], lattice.endings[..., 1], lattice.endings[..., 0])
        return viterbi(lattice.ending_with(endings), lattice.transitions, lattice.batch).states

    def margins_and_slopes(self, lattice: Lattice) -> tuple[Floats, Usage]:
        """The margins over all paths, and the usage that is their gradient."""
        no, yes = (
            forward_backward(lattice.ending_with(lattice.endings[..., decision]), lattice.transitions, lattice.batch)
            for decision in (0, 1)
        )
        lasts = lattice.batch.lasts
        endings = np.stack([-no.states[lasts], yes.states[lasts]], axis=-1)
        slopes = Usage(yes.states - no.states, yes.transitions - no.transitions, endings, np.ones(len(lasts)))
        return yes.log_totals - no.log_totals + lattice.whole, slopes


@dataclass(frozen=True)
class GCM:
    """Global Chain Model: the decision is the sign of the whole chain's best score."""

    def margins(self, lattice: Lattice) -> Floats:
        return best(last_scores(lattice.emissions, lattice.transitions, lattice.batch).T) + lattice.whole

    def states(self, lattice: Lattice) -> Indices:
        return viterbi(lattice.emissions, lattice.transitions, lattice.batch).states

    def path_scores(self, lattice: Lattice, states: Indices) -> Floats:
        steps = np.arange(len(states))
        moves = lattice.transitions[steps, np.roll(states, 1), states]
        moves[lattice.batch.firsts] = 0
        return np.add.reduceat(lattice.emissions[steps, states] + moves, lattice.batch.firsts) + lattice.whole
