"""Training the published models."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from handraise_models.chains.batch import Floats
from handraise_models.chains.learners import MarginGCM, PerceptronLCMM
from handraise_models.intervention.base import Arrays
from handraise_models.intervention.labels import Decisions
from handraise_models.intervention.paper_features import PaperFeatures
from handraise_models.intervention.paper_ranker import DecisionTree, PaperRanker, Scaling
from handraise_models.intervention.training import calibrate
from handraise_models.intervention.windows import DAY, Windows

PAPER_STATES = 4
_MOST_FORUMS = 100
_GCM_SPREAD = 0.1
_SMALLEST_LEAF = 0.005  # A share of the training set. Like J48's pruning, it keeps leaves from fitting single posts.


def fit_paper_ranker(
    name: str, decisions: Decisions, *, n_states: int = PAPER_STATES, seed: int = 0, without: Collection[int] = ()
) -> PaperRanker:
    """`without` holds the numbers of non-structural features to leave out."""
    features = PaperFeatures(Windows(decisions.cuts), max(float(np.ptp(decisions.seconds)), DAY))
    scaling, labels = _scaling(features, without, with_chains=name in ("paper-lcmm", "paper-gcm")), decisions.answered
    if name == "paper-lr":
        regression = LogisticRegression(max_iter=1000).fit(scaling.flat(features)[:, :-1], labels)
        learned = {"coefficients": np.append(regression.coef_, regression.intercept_)}
    elif name == "paper-tree":
        learned = _fit_tree(scaling.flat(features), decisions, seed)
    else:
        gcm = MarginGCM(n_states, seed, spread=_GCM_SPREAD, max_iterations=60)
        learner = gcm if name == "paper-gcm" else PerceptronLCMM(n_states, seed)
        learned = learner.fit(scaling.chains(features), labels).weights_._asdict()
    ranker = PaperRanker(name, np.sort(decisions.fingerprints), scaling, learned, np.array([1.0, 0.0]))
    margins = np.column_stack([ranker.margins(features), np.ones(len(labels))])
    return replace(ranker, calibration=calibrate(margins, labels.astype(float), ranker.calibration, np.ones(2)))


def _scaling(features: PaperFeatures, without: Collection[int], *, with_chains: bool) -> Scaling:
    forums, sizes = np.unique(features.forums, return_counts=True)
    forums = forums[np.argsort(-sizes, kind="stable")[:_MOST_FORUMS]]
    flat, numbers = features.flat(forums)
    # An infinite deviation silences a feature: one that is left out, or that never varied in training.
    deviations = np.where(np.isin(numbers, list(without)) | (np.ptp(flat, axis=0) == 0), np.inf, flat.std(axis=0))
    parts = features.structure() if with_chains else [np.ones((1, 0))] * 3
    return Scaling(np.array(features.duration), forums, flat.mean(axis=0), deviations, *map(_root_mean_square, parts))


def _root_mean_square(values: Floats) -> Floats:
    size = np.sqrt(np.mean(values**2, axis=0))
    return np.where(size > 0, size, np.inf)


def _fit_tree(inputs: Floats, decisions: Decisions, seed: int) -> Arrays:
    smallest_leaf = max(2, int(_SMALLEST_LEAF * len(decisions)))
    classifier = DecisionTreeClassifier(criterion="entropy", min_samples_leaf=smallest_leaf, random_state=seed)
    tree = classifier.fit(inputs, decisions.answered).tree_
    no, yes = (tree.value[:, 0] * tree.n_node_samples[:, None] + 1).T
    return DecisionTree(
        tree.feature, tree.threshold, tree.children_left, tree.children_right, np.log(yes / no)
    )._asdict()
