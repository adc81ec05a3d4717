"""The rankers with full features: a latent chain, alone or blended with boosted trees."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from handraise_models.chains.batch import Floats, Indices
from handraise_models.chains.inference import last_scores
from handraise_models.chains.models import GCM, LCMM, Chains, Lattice, Weights
from handraise_models.intervention.base import Arrays, Explanation, Ranker, prefixed, under
from handraise_models.intervention.evidence import Evidence
from handraise_models.intervention.features import Features, Whole
from handraise_models.intervention.reasons import explain
from handraise_models.intervention.trees import Trees
from handraise_models.intervention.windows import Windows

CHAIN_MODELS: dict[str, LCMM | GCM] = {"blend": LCMM(sum_paths=True), "lcmm": LCMM(sum_paths=True), "gcm": GCM()}
STORED = np.float16


@dataclass(frozen=True, eq=False)
class ChainRanker(Ranker):
    name: str
    seen: NDArray[np.uint64]
    urgency: Floats
    typical: Floats
    """The mean of each named feature in training."""
    weights: Weights
    trees: Trees
    blend: Floats
    """What the chain's margin, the trees' and 1 are multiplied by to give calibrated log-odds."""
    common_words: Indices
    """The buckets of words such as "the", which may carry weight but explain nothing to a reader."""

    @classmethod
    def from_arrays(cls, name: str, arrays: Arrays) -> Self:
        weights = Weights(**{part: array.astype(float) for part, array in under("chain", arrays).items()})
        urgency, trees = arrays["urgency"].astype(float), Trees(**under("trees", arrays))
        return cls(name, arrays["seen"], urgency, arrays["typical"], weights, trees, arrays["blend"], arrays["common"])

    def arrays(self) -> Arrays:
        chain = {part: array.astype(STORED) for part, array in self.weights._asdict().items()}
        own: Arrays = {"urgency": self.urgency.astype(STORED), "typical": self.typical, "blend": self.blend}
        return own | {"common": self.common_words} | prefixed("chain", chain) | prefixed("trees", self.trees._asdict())

    def log_odds(self, windows: Windows) -> Floats:
        features = Features(windows, self.urgency)
        return self.margins(features, features.chains(self.typical)) @ self.blend

    def margins(self, features: Features, chains: Chains) -> Floats:
        """`[cut, 3]`: the terms that `blend` weighs."""
        chain = CHAIN_MODELS[self.name].margins(Lattice(chains, self.weights))
        trees = self.trees.margins(tree_inputs(features, chains, self.weights))
        return np.column_stack([chain, trees, np.ones(len(chains))])

    def categories(self, features: Features) -> tuple[Indices, Floats]:
        """The latent category that each cut's last post favours more than the other cuts' do, and by how much.

        The best path would not do: with its ending it repeats the decision, and without, one category takes nearly all.
        """
        lattice = Lattice(features.chains(self.typical), self.weights)
        scores = last_scores(lattice.emissions, lattice.transitions, lattice.batch)
        scores = scores - scores.mean(axis=1, keepdims=True)
        scores -= scores.mean(axis=0)
        return scores.argmax(axis=1), scores.max(axis=1)

    def explanations(self, windows: Windows) -> list[Explanation]:
        return explain(self._evidence(Features(windows, self.urgency)))

    def _evidence(self, features: Features) -> Evidence:
        chains, (by_chain, by_trees, _) = features.chains(self.typical), self.blend
        parts = dict(zip(Whole._fields, chains.whole.split(by_chain * self.weights.whole), strict=True))
        moves = {name: block.times(parts[name]) for name, block in zip(parts, chains.whole.blocks, strict=True)}
        del moves["named"]
        slopes = dict(zip(features.names, parts["named"], strict=False))
        moves |= dict(zip(features.names, ((features.named - self.typical) * parts["named"][:-1]).T, strict=True))
        from_trees = by_trees * self.trees.contributions(tree_inputs(features, chains, self.weights))
        for name, column in zip([*features.names, "forum", "last_staff"], from_trees.T, strict=True):
            moves[name] = moves[name] + column
        lattice = Lattice(chains, self.weights)
        moves["chain"] = by_chain * (CHAIN_MODELS[self.name].margins(lattice) - lattice.whole)
        urgent_cues, urgent_words = features.texts.matrix.split(self.urgency)
        # A cue also moves the score by making the post read as more urgent.
        by_urgency = slopes["urgency"] + slopes["opening_urgency"] * features.columns["opens"]
        for name, weight in zip(features.texts.columns, urgent_cues[1:], strict=True):
            share = by_urgency * weight * (features.columns[name] - self.typical[features.names.index(name)])
            moves[name], moves["urgency"] = moves[name] + share, moves["urgency"] - share
        in_replies = [(1.0, parts["words"]), (slopes["urgency"], urgent_words)]
        in_openings = [(1.0, parts["opening_words"]), (slopes["opening_urgency"], urgent_words)]
        return Evidence(features, moves, in_replies, in_openings, self.common_words)


def tree_inputs(features: Features, chains: Chains, weights: Weights) -> Floats:
    """Trees cannot split on a hashed name, so they read the chain's weight for the forum and the staff member."""
    whole, parts = Whole(*chains.whole.blocks), chains.whole.split(weights.whole)
    return np.column_stack([features.named, whole.forum.times(parts[-2]), whole.last_staff.times(parts[-1])])
