"""Compares rankers forward in time: each learns from the past, and is measured on what came next."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from handraise_models.chains.batch import Floats
from handraise_models.errors import HandraiseError
from handraise_models.intervention.card import ModelCard, describe_categories, period
from handraise_models.intervention.chain_ranker import ChainRanker
from handraise_models.intervention.fitting import FEWEST_OF_EACH, fit_ranker, latest_part, too_little
from handraise_models.intervention.labels import Decisions, Mask, label_history, newest_post_time
from handraise_models.intervention.metrics import UNANSWERED_FIRST, calibration, figures, unanswered_first
from handraise_models.intervention.ranker import Ranker
from handraise_models.intervention.replay import Replay, replay
from handraise_models.progress import Progress, no_progress
from handraise_models.threads import Thread
from handraise_models.waits import HORIZON

FOLD_STARTS = (0.4, 0.55, 0.7, 0.85)
"""As shares of the decisions, in time order."""
STARTER = "starter"


class Fold(NamedTuple):
    known: Mask
    """The decisions whose labels were known when the fold began."""
    tested: Mask


class Comparison(NamedTuple):
    card: ModelCard
    """Its figures are means over the folds. Its calibration and categories are those of the first model."""
    n_folds: int
    replayed: Replay


def forward_folds(decisions: Decisions) -> list[Fold]:
    """Those folds that have enough to learn from, and both kinds of post to rank."""
    if not len(decisions):
        return []
    seconds = decisions.seconds
    spans = pairwise([*np.quantile(seconds, FOLD_STARTS), np.inf])
    folds = (
        Fold(seconds < start - HORIZON.total_seconds(), (seconds >= start) & (seconds < end)) for start, end in spans
    )
    return [
        fold for fold in folds if not too_little(decisions.take(fold.known)) and decisions.take(fold.tested).rarer_class
    ]


def compare(
    threads: Sequence[Thread],
    names: Sequence[str],
    *,
    starter: Ranker,
    daily_number: int,
    seed: int = 0,
    progress: Progress = no_progress,
) -> Comparison:
    decisions, now = latest_part(label_history(threads)), newest_post_time(threads)
    folds = forward_folds(decisions)
    if not folds or now is None:
        raise HandraiseError(
            f"This history is too short to compare models on. They need {FEWEST_OF_EACH} student posts that staff "
            f"answered and {FEWEST_OF_EACH} that they left, and then, a week or more later, some of each to rank."
        )
    tests = [decisions.take(fold.tested) for fold in folds]
    scores: dict[str, list[Floats]] = {name: [] for name in names}
    described = starter
    for done, (name, fold, test) in enumerate(
        (name, *pair) for name in scores for pair in zip(folds, tests, strict=True)
    ):
        progress("Training forward in time", done, len(scores) * len(folds))
        ranker = fit_ranker(decisions.take(fold.known), name, base=starter, seed=seed)
        scores[name].append(ranker.score(test.cuts))
        described = ranker if name == names[0] else described
    progress("Training forward in time", len(scores) * len(folds), len(scores) * len(folds))
    scores[STARTER] = [starter.score(test.cuts) for test in tests]
    pooled = {name: np.concatenate(scores[name]) for name in (names[0], STARTER)}
    scores[UNANSWERED_FIRST] = [unanswered_first(test.cuts) for test in tests]

    tested = decisions.take(np.any([fold.tested for fold in folds], axis=0))
    traits, categories = describe_categories(described, tested) if isinstance(described, ChainRanker) else ([], [])
    card = ModelCard(
        model=names[0],
        as_of=now,
        learned_from=period(decisions.take(folds[-1].known)),
        n_feedback=0,
        tested_on=period(tested),
        figures=[figures(name, list(zip(tests, each, strict=True))) for name, each in scores.items()],
        calibration=calibration(pooled[names[0]], tested.answered),
        traits=traits,
        categories=categories,
    )
    return Comparison(card, len(folds), replay(tested, pooled, daily_number))
