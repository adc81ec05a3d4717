"""Retraining: a new model replaces the current one only if it does as well on later posts that neither has seen."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from handraise_models.intervention.card import ModelCard, describe_categories, period
from handraise_models.intervention.fitting import FEWEST_OF_EACH, fit_ranker, latest_part, too_little
from handraise_models.intervention.labels import Decisions, Feedback, Mask, label_posts
from handraise_models.intervention.metrics import UNANSWERED_FIRST, calibration, figures, unanswered_first
from handraise_models.intervention.ranker import Ranker, startable
from handraise_models.intervention.training import Recipe, Trainer
from handraise_models.progress import Progress, no_progress
from handraise_models.threads import Thread
from handraise_models.waits import HORIZON

TEST_SHARE = 0.2
FEWEST_TO_COMPARE = 5
"""Answered posts, and as many unanswered."""
ENOUGH_TO_COMPARE = 30


@dataclass(frozen=True)
class Outcome:
    ranker: Ranker | None
    """None where nothing could be trained or compared."""
    promoted: bool
    verdict: str
    card: ModelCard | None = None


def retrain(
    threads: Sequence[Thread],
    *,
    now: datetime,
    current: Ranker,
    base: Ranker,
    feedback: Feedback | None = None,
    progress: Progress = no_progress,
) -> Outcome:
    """`now` is the last sync, or a file's newest post. `base` is the starter, or an earlier run's model.

    A candidate is trained without the latest posts and compared on them. The model returned has then learned from
    those posts too.
    """
    progress("Finding what staff answered", 0, None)
    decisions = latest_part(label_posts(threads, now, feedback))
    if reason := too_little(decisions, FEWEST_OF_EACH + FEWEST_TO_COMPARE):
        return Outcome(None, False, f"{reason} The current model stays.")

    ripe = decisions.seconds <= (now - HORIZON).timestamp()
    rival, rival_name = current, "the current model"
    test = _test_posts(decisions, ripe, [current, base])
    if test is None and _is_outdated(current, decisions, ripe):
        # The current model has seen nearly everything, but with labels that have since been corrected.
        rival, rival_name = base, "the model it started from"
        test = _test_posts(decisions, ripe, [base])
    if test is None:
        return Outcome(None, False, "Too few new posts are 7 days old to compare two models on. The current one stays.")

    known, tested = decisions.before(test), decisions.take(test)
    trainer = Trainer(decisions, startable(base), Recipe(), progress)
    candidate = trainer.fit(known)
    progress("Comparing on later posts", 0, None)
    scores = {
        "This model": trainer.score(candidate)[test],
        "The previous model" if rival is current else "The model it started from": rival.score(tested.cuts),
        "The dissertation's regression": fit_ranker(decisions.take(known), "paper-lr").score(tested.cuts),
        UNANSWERED_FIRST: unanswered_first(tested.cuts),
    }
    results = [figures(name, [(tested, each)]) for name, each in scores.items()]
    progress("Learning from the latest posts", 0, None)
    ranker = trainer.learn(trainer.importance(np.ones(len(decisions), bool)), candidate)
    traits, categories = describe_categories(ranker, decisions)
    card = ModelCard(
        model=ranker.name,
        as_of=now,
        learned_from=period(decisions),
        n_feedback=sum(cut.key in feedback for cut in decisions.cuts) if feedback else 0,
        tested_on=period(tested),
        figures=results,
        calibration=calibration(scores["This model"], tested.answered),
        traits=traits,
        categories=categories,
    )
    new, old = results[0].auc.value, results[1].auc.value
    action = "The new model is now in use" if new >= old else "The current model stays"
    comparison = f"on {len(tested):,} later posts, the new one had an AUC of {new:.3f}, and {rival_name} {old:.3f}"
    return Outcome(ranker, new >= old, f"{action}: {comparison}.", card)


def _has_seen(ranker: Ranker, decisions: Decisions) -> Mask:
    """Whatever the label was then."""
    return np.isin(decisions.fingerprints >> 1, ranker.seen >> 1)


def _test_posts(decisions: Decisions, ripe: Mask, rankers: Sequence[Ranker]) -> Mask | None:
    """The latest fifth of the decisions, or more of a short history, but at most half of those that are new.

    The other half goes to the candidate. Otherwise it would know no more than the current model, week after week.
    """
    seen = np.any([_has_seen(ranker, decisions) for ranker in rankers], axis=0)
    new = np.flatnonzero(~seen & ~_up_to_last(seen & ripe))
    latest_first = new[len(new) // 2 :][::-1]
    answered = decisions.answered[latest_first]
    rarer = np.minimum(np.cumsum(answered), np.cumsum(~answered))
    size = max(int(TEST_SHARE * len(decisions)), int(np.searchsorted(rarer, ENOUGH_TO_COMPARE)) + 1)
    test = np.isin(np.arange(len(decisions)), latest_first[:size])
    if decisions.take(test).rarer_class < FEWEST_TO_COMPARE or too_little(decisions.take(decisions.before(test))):
        return None
    return test


def _is_outdated(ranker: Ranker, decisions: Decisions, ripe: Mask) -> bool:
    """Whether feedback, a correction of who is staff or an older import has changed the period it learned from."""
    seen = _has_seen(ranker, decisions)
    return not np.isin(decisions.fingerprints[seen | _up_to_last(seen & ripe)], ranker.seen).all()


def _up_to_last(marks: Mask) -> Mask:
    return np.logical_or.accumulate(marks[::-1])[::-1]
