"""The experiments of the dissertation's 6.5, under its own protocol: one decision a thread, measured by F1."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from handraise_models.intervention.cuts import Cut
from handraise_models.intervention.fitting import too_little
from handraise_models.intervention.labels import Decisions, Mask, in_time_order
from handraise_models.intervention.metrics import best_f1_threshold, f1_score
from handraise_models.intervention.paper_ranker import PAPER_MODELS
from handraise_models.intervention.paper_training import PAPER_STATES, fit_paper_ranker
from handraise_models.progress import Progress
from handraise_models.threads import Thread

HELD_OUT_SHARE = 0.2
MOST_THREADS_TO_CROSS_VALIDATE = 1000
"""About as many as each of the dissertation's courses had."""
FLAG_EVERYTHING = "Flag everything"
CATEGORY_COUNTS = (1, 2, 4, 6, 8)
FEATURE_GROUPS = {
    "None": (),
    "Lexical": (7, 8, 12, 13),
    "Landmark": (11,),
    "MOOC": (7, 8, 11, 12, 13),
    "Post": tuple(range(9, 16)),
    "Temporal": (4, 5, 10),
}


class PaperResults(NamedTuple):
    held_out: dict[str, tuple[float, float, float]]
    """Table 6.1: each model's precision, recall and F1 on the latest threads."""
    sweep: dict[str, dict[int, float]]
    """Figure 6.5: each chain model's cross-validated F1, by the number of categories."""
    ablation: dict[str, float]
    """Figure 6.6: the regression's cross-validated F1, by the group of features left out."""
    flag_everything: float
    """The F1 to set beside the cross-validated ones."""


def thread_decisions(threads: Sequence[Thread]) -> Decisions:
    """Each thread that a student opened, cut before the first staff post, and whether there was one."""
    labelled = []
    for thread in threads:
        counted = [index for index, post in enumerate(thread.posts) if post.counts]
        staff_at = next((place for place, index in enumerate(counted) if thread.posts[index].role == "staff"), None)
        if counted[:staff_at]:
            labelled.append((Cut(thread, counted[:staff_at][-1]), staff_at is not None))
    return in_time_order(labelled)


def run_experiments(threads: Sequence[Thread], *, n_folds: int, seed: int, progress: Progress) -> PaperResults | None:
    """None where too few threads were answered, or too few left."""
    decisions = thread_decisions(threads)
    held_out = np.arange(len(decisions)) >= (1 - HELD_OUT_SHARE) * len(decisions)
    training, tested = decisions.take(~held_out), decisions.take(held_out)
    sample = training.take(slice(-MOST_THREADS_TO_CROSS_VALIDATE, None))
    # Threads are dealt out in turn, the answered and then the rest, so that every fold has both.
    fold = np.argsort(np.argsort(sample.answered, kind="stable")) % n_folds
    if too_little(sample):
        return None

    def predict(name: str, known: Decisions, asked: Decisions, n_states: int, without: Collection[int]) -> Mask:
        ranker = fit_paper_ranker(name, known, n_states=n_states, seed=seed, without=without)
        # At even odds, a model of a forum where few threads are answered would flag nothing and have an F1 of zero.
        return ranker.score(asked.cuts) >= best_f1_threshold(ranker.score(known.cuts), known.answered)

    def cross_validate(name: str, n_states: int = PAPER_STATES, without: Collection[int] = ()) -> float:
        predicted = np.zeros(len(sample), bool)
        for part in (fold == number for number in range(n_folds)):
            predicted[part] = predict(name, sample.take(~part), sample.take(part), n_states, without)
        return f1_score(predicted, sample.answered)[2]

    progress("The dissertation's comparison", 0, None)
    predictions = {name: predict(name, training, tested, PAPER_STATES, ()) for name in PAPER_MODELS}
    predictions[FLAG_EVERYTHING] = np.ones(len(tested), bool)
    sweep: dict[str, dict[int, float]] = {"paper-lcmm": {}, "paper-gcm": {}}
    for done, n_states in enumerate(CATEGORY_COUNTS):
        progress("The number of categories", done, len(CATEGORY_COUNTS))
        for name, results in sweep.items():
            results[n_states] = cross_validate(name, n_states)
    progress("The number of categories", len(CATEGORY_COUNTS), len(CATEGORY_COUNTS))
    return PaperResults(
        {name: f1_score(predicted, tested.answered) for name, predicted in predictions.items()},
        sweep,
        {group: cross_validate("paper-lr", without=numbers) for group, numbers in FEATURE_GROUPS.items()},
        f1_score(np.ones(len(sample), bool), sample.answered)[2],
    )
