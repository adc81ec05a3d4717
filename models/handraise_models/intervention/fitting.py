"""One way in to training any of the models."""

import numpy as np

from handraise_models.errors import HandraiseError
from handraise_models.intervention.labels import Decisions
from handraise_models.intervention.paper_ranker import PAPER_MODELS
from handraise_models.intervention.ranker import MODEL_NAMES, Ranker, startable, starter_ranker
from handraise_models.intervention.training import Recipe, Trainer
from handraise_models.progress import Progress, no_progress

MOST_DECISIONS = 100_000
"""A longer history is learned from its latest part."""
FEWEST_OF_EACH = 10


def too_little(decisions: Decisions, fewest: int = FEWEST_OF_EACH) -> str | None:
    """Why nothing can be learned from these decisions, if that is so."""
    if decisions.rarer_class >= fewest:
        return None
    if not len(decisions):
        return "No student post is 7 days old yet, so there is nothing to learn from."
    return (
        f"Too little to learn from: of the student posts that are 7 days old, staff answered "
        f"{decisions.answered.sum():,} and left {(~decisions.answered).sum():,}. Training needs {fewest} of each."
    )


def latest_part(decisions: Decisions) -> Decisions:
    return decisions.take(slice(-MOST_DECISIONS, None))


def fit_ranker(
    decisions: Decisions,
    name: str = MODEL_NAMES[0],
    *,
    base: Ranker | None = None,
    n_states: int | None = None,
    seed: int = 0,
    progress: Progress = no_progress,
) -> Ranker:
    """Train the model called `name`. All but the `paper-*` models start from `base`, by default the starter."""
    if name not in MODEL_NAMES:
        raise HandraiseError(f"There is no model called {name!r}. Choose from: {', '.join(MODEL_NAMES)}.")
    decisions = latest_part(decisions)
    if reason := too_little(decisions):
        raise HandraiseError(reason)
    if name in PAPER_MODELS:
        # Only these need scikit-learn, which takes longer to import than a small course takes to train.
        from handraise_models.intervention.paper_training import PAPER_STATES, fit_paper_ranker

        progress("Training", 0, None)
        return fit_paper_ranker(name, decisions, n_states=n_states or PAPER_STATES, seed=seed)
    recipe = Recipe(name, n_states or Recipe.n_states, seed)
    return Trainer(decisions, startable(base or starter_ranker()), recipe, progress).fit(np.ones(len(decisions), bool))
