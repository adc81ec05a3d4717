"""Decides whether a wish came true, with the forum's latent chain model over the sentences that follow it."""

import zlib
from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from handraise_models.chains.batch import Batch, Floats
from handraise_models.chains.learners import LikelihoodLCMM
from handraise_models.chains.models import LCMM, Chains, Lattice, Weights
from handraise_models.stories.desires.features import N_PAPER_STEP, N_PAPER_WHOLE, SUSTENANCE, Described
from handraise_models.stories.estimator import WEIGHTS, StoryEstimator
from handraise_models.stories.relationships.linear import class_weights, fit_scaling, scaled

WEIGHTS_FILE = "desires.model"
COUNT_SCALE = 0.08  # Standard scores shrink by this, to be regularised on a par with unit-length word features.
CHAIN_SPREAD, WHOLE_SPREAD = 0.1, 0.75  # How far the weights of each part are expected to stray from zero.
FEWEST_USES = 2
# Each group of cues is scaled to unit length, so that a long aftermath does not drown the wish's own grammar.
_CUE_GROUPS = {"after": 0, "next": 0, "opens": 0, "wish": 1, "lead": 1}
_N_CUE_GROUPS = 3


class DesireModel(StoryEstimator):
    """With `n_states=1` the chain has nothing to choose, which leaves a flat regression on the same features.

    `paper_features=True` keeps only the dissertation's 17.
    """

    def __init__(self, n_states: int = 2, paper_features: bool = False, random_state: int = 0) -> None:
        self.n_states = n_states
        self.paper_features = paper_features
        self.random_state = random_state

    @classmethod
    def shipped(cls) -> Self:
        return cls.load(WEIGHTS / WEIGHTS_FILE)

    def fit(self, wishes: Sequence[Described], fulfilled: ArrayLike, sample_weight: ArrayLike = 1.0) -> Self:
        signs = np.where(fulfilled, 1, -1)
        self.step_scaling_ = fit_scaling(np.vstack([self._steps(wish) for wish in wishes]))
        self.whole_scaling_ = fit_scaling(self._pooled(wishes))
        # Cues are kept as checksums, so the weights hold none of the training text.
        cues, uses = np.unique(np.concatenate([_cues(wish)[0] for wish in wishes]), return_counts=True)
        kept = (uses >= FEWEST_USES) & (not self.paper_features)
        self.cues_, self.rarity_ = cues[kept], (1 + np.log(len(wishes) / uses[kept])).astype(np.float32)
        chains = self._chains(wishes)
        spread = Weights.full(chains, self.n_states, CHAIN_SPREAD)
        spread.ending[:], spread.whole[:] = 1, WHOLE_SPREAD
        learner = LikelihoodLCMM(self.n_states, self.random_state, spread=spread)
        learner.fit(chains, signs > 0, class_weights(signs)[signs] * np.asarray(sample_weight))
        self.emission_, self.transition_, self.ending_, self.whole_ = learner.weights_
        return self

    def decision_function(self, wishes: Sequence[Described]) -> Floats:
        weights = Weights(self.emission_, self.transition_, self.ending_, self.whole_)
        return LCMM(sum_paths=True).margins(Lattice(self._chains(wishes), weights))

    def predict(self, wishes: Sequence[Described]) -> NDArray[np.bool_]:
        return self.decision_function(wishes) >= 0

    def _steps(self, wish: Described) -> Floats:
        return wish.steps[:, :N_PAPER_STEP] if self.paper_features else wish.steps

    def _pooled(self, wishes: Sequence[Described]) -> Floats:
        """The whole passage's features, the rest of the wish's sentence, the next one, and the mean of all after."""
        rows = []
        for wish in wishes:
            steps, whole = self._steps(wish), wish.whole[:N_PAPER_WHOLE] if self.paper_features else wish.whole
            rows.append(np.concatenate([whole, steps[0], steps[1:2].sum(0), steps[1:].sum(0) / max(1, len(steps) - 1)]))
        return np.array(rows)

    def _chains(self, wishes: Sequence[Described]) -> Chains:
        steps = np.vstack([self._steps(wish) for wish in wishes])
        whole = [sparse.csr_array(COUNT_SCALE * scaled(self._pooled(wishes), self.whole_scaling_))]
        if not self.paper_features:
            whole += [self._cue_matrix(wishes), sparse.csr_array(np.array([wish.meaning for wish in wishes]))]
        return Chains(
            Batch([len(wish.steps) for wish in wishes]),
            emission=scaled(steps, self.step_scaling_),
            transition=np.column_stack([steps[:, SUSTENANCE], np.ones(len(steps))]),
            ending=np.ones((len(wishes), 1)),
            whole=sparse.hstack(whole, format="csr"),
        )

    def _cue_matrix(self, wishes: Sequence[Described]) -> sparse.csr_array:
        found = [_cues(wish) for wish in wishes]
        cues, groups = np.concatenate(found, axis=1)
        rows = np.repeat(np.arange(len(wishes)), [len(own[0]) for own in found])
        known = np.isin(cues, self.cues_)
        rows, columns = rows[known], np.searchsorted(self.cues_, cues[known])
        values, cells = self.rarity_[columns], rows * _N_CUE_GROUPS + groups[known]
        values = values / np.sqrt(np.bincount(cells, values**2))[cells]
        return sparse.csr_array((values, (rows, columns)), shape=(len(wishes), len(self.cues_)))


def _cues(wish: Described) -> NDArray[np.uint32]:
    """A row of checksums and a row of their groups."""
    groups = {zlib.crc32(cue.encode()): _CUE_GROUPS.get(cue.split()[0], _N_CUE_GROUPS - 1) for cue in wish.cues}
    return np.array([list(groups), list(groups.values())], np.uint32)
