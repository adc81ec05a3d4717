"""Whether a relationship changes, and the arc that follows from the answer.

Left alone, the segmentation finds a change in most long sequences. Whether there is one depends more on who the two
are and how mixed the evidence is, so a regression decides that and the segmentation says where.
"""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from handraise_models.stories.estimator import WEIGHTS, StoryEstimator
from handraise_models.stories.relationships.arcs import ArcModel, arc_steps, extremes, pooling
from handraise_models.stories.relationships.linear import fit_regression, fit_scaling, scaled
from handraise_models.stories.relationships.pairs import DOUBT, Pair
from handraise_models.stories.relationships.signs import sign_of
from handraise_models.stories.relationships.triads import Floats, Ints

WEIGHTS_FILE = "changes.model"
FEWEST_TO_CHANGE = 3  # Shared sentences.
FAINTEST = 0.2  # Of the stance words, where "love" is 1.
LEAN = 0.3  # Warmth added to each step, for each unit of the pair's margin.


class Segment(NamedTuple):
    sign: int
    shared: range  # Positions among the pair's shared sentences.


class ChangeModel(StoryEstimator):
    """Changes are rare, so the threshold is set to find `eagerness` times as many as the training pairs have."""

    def __init__(self, C: float = 0.003, eagerness: float = 1.2) -> None:
        self.C = C
        self.eagerness = eagerness

    @classmethod
    def shipped(cls) -> Self:
        return cls.load(WEIGHTS / WEIGHTS_FILE)

    def fit(self, features: Floats, changes: NDArray[np.bool_]) -> Self:
        self.scaling_ = fit_scaling(features)
        rows = scaled(features, self.scaling_)
        self.weights_ = fit_regression(rows, np.where(changes, 1, -1), np.ones(len(rows)), self.C)
        self.weights_[-1] -= np.quantile(rows @ self.weights_, max(0, 1 - self.eagerness * changes.mean()))
        return self

    def predict(self, features: Floats) -> NDArray[np.bool_]:
        return scaled(features, self.scaling_) @ self.weights_ > 0


def can_change(pair: Pair) -> bool:
    return len(pair.interactions) >= FEWEST_TO_CHANGE


def _has_both_sides(pair: Pair) -> bool:
    """A turn takes a sentence of goodwill and one of ill will, however much the two are of a kind that changes."""
    good, ill = pair.interactions.columns(["sentence stance+", "sentence stance-"]).T
    return bool((good - ill > FAINTEST).any() and (ill - good > FAINTEST).any())


def change_features(pair: Pair, arcs: ArcModel) -> Floats:
    warmth = arcs.warmth(arc_steps(pair))
    swing = np.ptp(np.cumsum(warmth - warmth.mean())) / np.sqrt(len(warmth))
    lesser_stances = np.array(
        [
            pair.interactions.columns([f"{g} stance+", f"{g} stance-"]).sum(axis=0).min()
            for g in ("sentence", "close by")
        ]
    )
    mixed = np.sqrt(np.maximum(lesser_stances, 0) / (len(pair.interactions) + DOUBT))
    return np.concatenate([pair.features, mixed, [swing, warmth.std(), warmth.mean(), abs(warmth.mean())]])


def turning_path(pair: Pair, margin: float, arcs: ArcModel) -> Ints:
    """The sign of each step of a pair that is taken to change.

    The further its margin in the network is to one side, the more of the path is on that side.
    """
    steps = arcs.centred(arc_steps(pair))
    return arcs.predict([steps], known=[extremes(arcs.warmth(steps))], lean=LEAN * margin)[0]


def arcs_of(
    pairs: Sequence[Pair], margins: Sequence[float], arcs: ArcModel | None = None, changes: ChangeModel | None = None
) -> list[list[Segment]]:
    """A steady pair has one segment, with its sign in the network. A pair that shares no sentence has none."""
    arcs, changes = arcs or ArcModel.shipped(), changes or ChangeModel.shipped()
    found = []
    for pair, margin in zip(pairs, margins, strict=True):
        bounds = pooling(pair).tolist()
        turns = can_change(pair) and _has_both_sides(pair) and changes.predict(change_features(pair, arcs)[None])[0]
        path = turning_path(pair, margin, arcs) if turns else np.full(len(bounds) - 1, sign_of(margin))
        runs = [list(run) for _, run in groupby(range(len(path)), key=path.__getitem__)]
        found.append([Segment(int(path[run[0]]), range(bounds[run[0]], bounds[run[-1] + 1])) for run in runs])
    return found
