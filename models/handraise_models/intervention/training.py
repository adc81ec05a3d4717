"""Training a chain ranker on a course's decisions, starting from another ranker."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize

from handraise_models.chains.batch import Floats
from handraise_models.chains.learners import LikelihoodLCMM, MarginGCM
from handraise_models.chains.models import Weights
from handraise_models.intervention.bags import Block
from handraise_models.intervention.chain_ranker import CHAIN_MODELS, STORED, ChainRanker, tree_inputs
from handraise_models.intervention.features import Features, Whole
from handraise_models.intervention.labels import Decisions, Mask
from handraise_models.intervention.trees import Trees, boost, probability
from handraise_models.intervention.windows import Windows
from handraise_models.progress import Progress, no_progress

TUNING_SHARE = 0.2
_MARGIN_PER_LOG_ODDS = {"blend": 1.0, "lcmm": 1.0, "gcm": 0.4}  # A squared hinge's margins are smaller than log-odds.
_USUAL_BLEND = {"blend": (0.75, 0.25, 0.0), "lcmm": (1.0, 0.0, 0.0), "gcm": (1 / _MARGIN_PER_LOG_ODDS["gcm"], 0.0, 0.0)}
_BLEND_SPREAD = np.array([0.08, 0.08, 0.25])
_FEWEST_USES = 2
_FEWEST_USES_IN_A_CHAIN = 20
_COMMON_SHARE = 0.1
_RUNS_FOR_HALF_TRUST = 40


@dataclass(frozen=True)
class Recipe:
    """The spreads say how far each kind of weight is expected to lie from the base ranker's, in log-odds."""

    name: str = "blend"
    n_states: int = 3
    seed: int = 0
    named: float = 0.12
    words: float = 1.2
    opening_words: float = 0.7
    previous_words: float = 0.5
    title_words: float = 1.0
    forum: float = 0.7
    last_staff: float = 0.5
    emission: float = 0.15
    emission_words: float = 0.5
    transition: float = 0.3
    ending: float = 0.3
    n_iterations: int = 40
    n_trees: int = 120


class Trainer:
    """Computes the features once, and can then learn from any part of the decisions."""

    def __init__(
        self, decisions: Decisions, base: ChainRanker, recipe: Recipe, progress: Progress = no_progress
    ) -> None:
        self.decisions, self.base, self.recipe, self.progress = decisions, base, recipe, progress
        progress("Reading the posts", 0, None)
        self.features = Features(Windows(decisions.cuts), base.urgency)
        self.typical = self.features.named.mean(axis=0)
        self.chains = self.features.chains(self.typical)
        self.targets = decisions.answered.astype(float)
        uses = np.bincount(self.features.single_words.indices)
        self.common_words = np.union1d(base.common_words, np.flatnonzero(uses > _COMMON_SHARE * len(decisions) + 50))

    def fit(self, known: Mask) -> ChainRanker:
        """Learn from the earlier of the known decisions, choose the blend on the later ones, then learn from all."""
        self.progress("Training", 0, 2)
        earlier, later = self.decisions.split(known, TUNING_SHARE)
        draft = self.learn(self.importance(earlier))
        margins = draft.margins(self.features, self.chains)[later]
        spread = _BLEND_SPREAD * (draft.blend[0], self.recipe.name == "blend", 1)
        draft = replace(draft, blend=calibrate(margins, self.targets[later], draft.blend, spread))
        self.progress("Training", 1, 2)
        ranker = self.learn(self.importance(known), draft)
        self.progress("Training", 2, 2)
        return ranker

    def importance(self, known: Mask) -> Floats:
        """How much each decision counts. A short history counts for little, so that it barely moves the base ranker.

        One staff post answers a whole run of posts in its thread, so a history is as long as it has runs of each kind.
        """
        windows, rows = self.features.windows, np.flatnonzero(known)
        rows = rows[np.argsort(windows.last[rows], kind="stable")]
        answered = self.decisions.answered[rows]
        starts = np.diff(2 * windows.opening[rows] + answered, prepend=-1) != 0
        n_runs = np.bincount(answered[starts], minlength=2).min() + 1
        trust, run = 1 / (1 + (_RUNS_FOR_HALF_TRUST / n_runs) ** 4), np.cumsum(starts)
        importance = np.zeros(len(known))
        importance[rows] = trust / np.bincount(run)[run] ** (1 - trust)
        return importance

    def score(self, ranker: ChainRanker) -> Floats:
        """The scores of all the decisions, by a ranker that this trainer made."""
        return probability(ranker.margins(self.features, self.chains) @ ranker.blend)

    def learn(self, importance: Floats, draft: ChainRanker | None = None) -> ChainRanker:
        """A `draft` from fewer of the decisions keeps its blend and shortens the search."""
        recipe, used = self.recipe, importance > 0
        learner = (MarginGCM if recipe.name == "gcm" else LikelihoodLCMM)(
            random_state=recipe.seed,
            prior=self._prior(),
            spread=self._spread(used, trust=min(importance.max(), 1.0)),
            start=draft.weights if draft else None,
            max_iterations=recipe.n_iterations // (2 if draft else 1),
        )
        # On the scale of log-odds, a squared hinge curves this much more than the log loss.
        softening = 0.6 if recipe.name == "gcm" else 1.0
        weights = learner.fit(self.chains, self.targets, softening * importance).weights_
        # Rounded as they will be stored, so that saving changes no score.
        weights = Weights(*(part.astype(STORED).astype(float) for part in weights))
        trees = Trees.none()
        if recipe.name == "blend":
            inputs = tree_inputs(self.features, self.chains, weights)[used]
            start, n_more = (draft.trees, recipe.n_trees // 4) if draft else (self.base.trees, recipe.n_trees)
            trees = boost(start, inputs, self.targets[used], importance[used], n_more=n_more, seed=recipe.seed)
        blend = draft.blend if draft else np.array(_USUAL_BLEND[recipe.name])
        seen = np.sort(self.decisions.fingerprints[used])
        return ChainRanker(recipe.name, seen, self.base.urgency, self.typical, weights, trees, blend, self.common_words)

    def _prior(self) -> Weights:
        base, recipe = self.base, self.recipe
        whole = base.weights.whole * _MARGIN_PER_LOG_ODDS[recipe.name] / _MARGIN_PER_LOG_ODDS[base.name]
        named = self.chains.whole.split(whole)[0]
        named[-1] += (self.typical - base.typical) @ named[:-1]
        alike = CHAIN_MODELS[base.name] == CHAIN_MODELS[recipe.name] and base.weights.n_states == recipe.n_states
        return (base.weights if alike else Weights.full(self.chains, recipe.n_states))._replace(whole=whole)

    def _spread(self, used: Mask, trust: float) -> Weights:
        """`trust` is the most that one decision counts: near 0 in a short history, and 1 in a long one."""
        recipe, blocks = self.recipe, Whole(*self.chains.whole.blocks)
        # The intercept changes no order, so even a short history may set it.
        whole = [np.append(np.full(len(self.typical), recipe.named), trust**-0.5)]
        for name, block in zip(blocks._fields[1:], blocks[1:], strict=True):
            of_words = name.endswith("words")
            # Who answers, and where, changes most in a course's first weeks.
            room = getattr(recipe, name) * (1.0 if of_words else trust)
            whole.append(room * _freedom(block, used, by_rarity=of_words))
        described, words = self.chains.emission.blocks
        word_freedom = _freedom(
            Block(words.matrix, self.features.windows.last), used, by_rarity=False, fewest=_FEWEST_USES_IN_A_CHAIN
        )
        emission = np.append(np.full(described.matrix.shape[1], recipe.emission), recipe.emission_words * word_freedom)
        spread = Weights.full(self.chains, recipe.n_states)
        spread.emission[:], spread.transition[:], spread.ending[:] = emission[:, None], recipe.transition, recipe.ending
        spread.whole[:] = np.concatenate(whole)
        scale = _MARGIN_PER_LOG_ODDS[recipe.name]
        # The GCM adds up its posts' scores, where the LCMM only takes their categories from them.
        per_post = 0.3 if recipe.name == "gcm" else 1.0
        return Weights(*(part * scale * per_post for part in spread))._replace(whole=spread.whole * scale)


def _freedom(block: Block, used: Mask, *, by_rarity: bool, fewest: int = _FEWEST_USES) -> Floats:
    """0 for a column that too few rows have. Rare words get more room than common ones, as TF-IDF would give them."""
    rows = block.spread_back(used.astype(float)) > 0
    matrix = block.matrix
    uses = np.bincount(matrix.indices[np.repeat(rows, np.diff(matrix.indptr))], minlength=matrix.shape[1])
    if not by_rarity or not uses.any():
        return (uses >= fewest).astype(float)
    rarity = 1 + np.log((rows.sum() + 1) / (uses + 1))
    return (uses >= fewest) * rarity / np.average(rarity, weights=uses)  # type: ignore[no-any-return]


def calibrate(margins: Floats, targets: Floats, usual: Floats, spread: Floats) -> Floats:
    """Logistic regression on the margins, the last of which is 1. Few decisions leave the weights near `usual`."""

    def loss(offsets: Floats) -> tuple[float, Floats]:
        log_odds = margins @ (usual + spread * offsets)
        value = np.sum(np.logaddexp(0, log_odds) - targets * log_odds) + offsets @ offsets / 2
        return float(value), spread * ((probability(log_odds) - targets) @ margins) + offsets

    offsets = minimize(loss, np.zeros(len(usual)), jac=True, method="L-BFGS-B").x
    weights: Floats = usual + spread * offsets
    # A bad fortnight must never turn the order upside down.
    weights[:-1] = np.maximum(weights[:-1], usual[:-1] / 10)
    return weights
