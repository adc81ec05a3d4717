"""The four models of the dissertation's chapter 6, as published."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from handraise_models.chains.batch import Floats, Indices
from handraise_models.chains.models import GCM, LCMM, Chains, Lattice, Weights
from handraise_models.intervention.base import Arrays, Ranker, prefixed, under
from handraise_models.intervention.paper_features import CHAIN_LENGTH, PaperFeatures
from handraise_models.intervention.windows import Windows

PAPER_MODELS = ("paper-lcmm", "paper-gcm", "paper-tree", "paper-lr")


class Scaling(NamedTuple):
    """What training found out about the course, to bring counts and timestamps to one scale."""

    duration: Floats
    forums: Indices
    means: Floats
    deviations: Floats
    emission: Floats
    transition: Floats
    ending: Floats

    def flat(self, features: PaperFeatures) -> Floats:
        scaled = (features.flat(self.forums)[0] - self.means) / self.deviations
        return np.column_stack([scaled, np.ones(len(scaled))])

    def chains(self, features: PaperFeatures) -> Chains:
        (emission, transition, ending), (batch, rows) = features.structure(), features.windows.chains(CHAIN_LENGTH)
        scaled = emission / self.emission, transition / self.transition, ending / self.ending
        return Chains(batch, *scaled, self.flat(features), rows)


class DecisionTree(NamedTuple):
    """By node. A node's children come after it, and a leaf's are -1."""

    feature: Indices
    threshold: Floats
    left: Indices
    right: Indices
    log_odds: Floats

    def margins(self, inputs: Floats) -> Floats:
        nodes = np.zeros(len(inputs), np.intp)
        while len(rows := np.flatnonzero(self.left[nodes] > nodes)):
            at = nodes[rows]
            goes_left = inputs[rows, self.feature[at]].astype(np.float32) <= self.threshold[at]
            nodes[rows] = np.where(goes_left, self.left[at], np.maximum(self.right[at], at + 1))
        return self.log_odds[nodes]


@dataclass(frozen=True, eq=False)
class PaperRanker(Ranker):
    name: str
    seen: NDArray[np.uint64]
    scaling: Scaling
    learned: Arrays
    calibration: Floats
    """The slope and intercept that turn a margin into log-odds."""

    @classmethod
    def from_arrays(cls, name: str, arrays: Arrays) -> Self:
        scaling = Scaling(**under("scaling", arrays))
        return cls(name, arrays["seen"], scaling, under("learned", arrays), arrays["calibration"])

    def arrays(self) -> Arrays:
        parts = prefixed("scaling", self.scaling._asdict()) | prefixed("learned", self.learned)
        return {"calibration": self.calibration, **parts}

    def log_odds(self, windows: Windows) -> Floats:
        slope, intercept = self.calibration
        return slope * self.margins(PaperFeatures(windows, float(self.scaling.duration))) + intercept  # type: ignore[no-any-return]

    def margins(self, features: PaperFeatures) -> Floats:
        if self.name == "paper-lr":
            return self.scaling.flat(features) @ self.learned["coefficients"]
        if self.name == "paper-tree":
            return DecisionTree(**self.learned).margins(self.scaling.flat(features))
        model = LCMM() if self.name == "paper-lcmm" else GCM()
        return model.margins(Lattice(self.scaling.chains(features), Weights(**self.learned)))
