"""How good a ranking is, and how sure one can be of that."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from handraise_models.chains.batch import Floats
from handraise_models.intervention.cuts import Cut
from handraise_models.intervention.labels import Decisions
from handraise_models.intervention.windows import Windows

UNANSWERED_FIRST = "Unanswered first"
_RESAMPLES = 200
_GAIN_STEPS = 20
_POSTS_PER_BIN = 30
_MOST_BINS = 10


class Estimate(Struct):
    """A figure with its 95% interval."""

    value: float
    low: float
    high: float


class Figures(Struct):
    ranker: str
    auc: Estimate
    average_precision: Estimate
    gains: list[float]
    """The share of answered posts that lie in the top 0%, 5%, ... 100% of the list."""


class CalibrationBin(Struct):
    predicted: float
    answered: float
    n_posts: int


class Ranking:
    """Scores sorted once, so that each resample costs two counts. Tied scores share a rank."""

    def __init__(self, scores: Floats, answered: NDArray[np.bool_]) -> None:
        self.ranks, self.answered = np.unique(-scores, return_inverse=True)[1], answered

    def measure(self, weights: Floats | float = 1.0) -> tuple[float, float]:
        """The AUC and the average precision; not numbers unless both classes have weight."""
        hits, misses = self._counts(weights)
        with np.errstate(invalid="ignore"):
            auc = misses @ (hits.cumsum() - hits / 2) / (hits.sum() * misses.sum())
            precisions = hits.cumsum() / np.maximum((hits + misses).cumsum(), 1)
            return float(auc), float(hits @ precisions / hits.sum())

    def gains(self) -> Floats:
        hits, misses = self._counts(1.0)
        read, found = (np.append(0, counts.cumsum() / counts.sum()) for counts in (hits + misses, hits))
        return np.asarray(np.interp(np.linspace(0, 1, _GAIN_STEPS + 1), read, found))

    def _counts(self, weights: Floats | float) -> tuple[Floats, Floats]:
        hits, misses = (np.bincount(self.ranks, weights * side) for side in (self.answered, ~self.answered))
        return hits.astype(float), misses.astype(float)


def figures(ranker: str, folds: Sequence[tuple[Decisions, Floats]]) -> Figures:
    """Means over folds that each hold both classes. Intervals resample threads, as a thread's posts share answers."""
    random, values, resampled, gains = np.random.default_rng(0), [], [], []
    for decisions, scores in folds:
        ranking = Ranking(scores, decisions.answered)
        threads, thread = np.unique([cut.thread.id for cut in decisions.cuts], return_inverse=True)
        draws = random.multinomial(len(threads), np.full(len(threads), 1 / len(threads)), _RESAMPLES)
        values.append(ranking.measure())
        resampled.append([values[-1], *(ranking.measure(draw[thread]) for draw in draws)])
        gains.append(ranking.gains())
    lows, highs = np.nanquantile(np.mean(resampled, axis=0), [0.025, 0.975], axis=0).tolist()
    auc, precision = map(Estimate, np.mean(values, axis=0).tolist(), lows, highs)
    return Figures(ranker, auc, precision, np.mean(gains, axis=0).tolist())


def calibration(scores: Floats, answered: NDArray[np.bool_]) -> list[CalibrationBin]:
    n_bins = int(np.clip(len(scores) // _POSTS_PER_BIN, 1, _MOST_BINS))
    bins = np.array_split(np.argsort(scores, kind="stable"), n_bins)
    return [CalibrationBin(float(scores[rows].mean()), float(answered[rows].mean()), len(rows)) for rows in bins]


def f1_score(predicted: NDArray[np.bool_], answered: NDArray[np.bool_]) -> tuple[float, float, float]:
    """Precision, recall and F1."""
    hits, flagged, wanted = (int(marks.sum()) for marks in (predicted & answered, predicted, answered))
    return hits / max(flagged, 1), hits / max(wanted, 1), 2 * hits / max(flagged + wanted, 1)


def best_f1_threshold(scores: Floats, answered: NDArray[np.bool_]) -> float:
    """The lowest score to flag for the best F1 on these posts."""
    negated, ranks = np.unique(-scores, return_inverse=True)
    f1 = np.bincount(ranks, answered).cumsum() / (np.bincount(ranks).cumsum() + answered.sum())
    return float(-negated[f1.argmax()])


def unanswered_first(cuts: Sequence[Cut]) -> Floats:
    """The order that forums offer: threads with no reply, then the rest."""
    windows = Windows(cuts)
    return np.where(windows.last == windows.opening, 1.0, 0.0)
