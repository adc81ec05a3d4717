"""What staff are told about a model: its data, how well it did on later posts, and its categories."""

from collections.abc import Mapping
from datetime import UTC, datetime

import numpy as np
from msgspec import Struct

from handraise_models.chains.batch import Floats
from handraise_models.intervention.chain_ranker import ChainRanker
from handraise_models.intervention.cuts import PostKey
from handraise_models.intervention.features import Features
from handraise_models.intervention.labels import Decisions
from handraise_models.intervention.metrics import CalibrationBin, Figures
from handraise_models.intervention.windows import Windows

_MOST_POSTS_DESCRIBED = 4000
_TYPICAL_POSTS = 2
_TRAITS: Mapping[str, str] = {
    "opens": "Opens a thread",
    "by_asker": "Asker returns",
    "after_staff": "Follows staff",
    "question_mark": "Question",
    "help": "Asks for help",
    "broken": "Problem",
    "confused": "Confusion",
    "graded": "Graded work",
    "advice": "Advice",
    "solved": "Solved",
    "thanks": "Thanks",
    "agrees": "Praise",
    "introduction": "Introduction",
    "link": "Link",
}


class Period(Struct):
    """Some labelled student posts."""

    n_posts: int
    n_threads: int
    n_answered: int
    first: datetime
    last: datetime


class Category(Struct):
    share: float
    answered: float
    """The share of its posts that staff answered."""
    lifts: list[float]
    """For each trait, how many times as common it is here as in all posts."""
    typical: list[PostKey]


class ModelCard(Struct, kw_only=True):
    """Holds no post's text, so that it can be kept after posts are deleted."""

    model: str
    as_of: datetime
    learned_from: Period
    n_feedback: int
    tested_on: Period
    figures: list[Figures]
    """This model's first, then those that it is compared with."""
    calibration: list[CalibrationBin]
    traits: list[str]
    categories: list[Category]

    def typical_posts(self) -> list[PostKey]:
        return [key for category in self.categories for key in category.typical]


def period(decisions: Decisions) -> Period:
    first, last = (datetime.fromtimestamp(seconds, UTC) for seconds in decisions.seconds[[0, -1]])
    n_threads = len({cut.thread.id for cut in decisions.cuts})
    return Period(len(decisions), n_threads, int(decisions.answered.sum()), first, last)


def describe_categories(ranker: ChainRanker, decisions: Decisions) -> tuple[list[str], list[Category]]:
    """The dissertation's Figure 6.4 and Table 6.2 for the latest posts: the traits found, and the categories."""
    decisions = decisions.take(slice(-_MOST_POSTS_DESCRIBED, None))
    features = Features(Windows(decisions.cuts), ranker.urgency)
    states, clearness = ranker.categories(features)
    found = {label: features.columns[name] > 0 for name, label in _TRAITS.items() if features.columns[name].any()}
    traits = np.array(list(found.values())).reshape(len(found), len(decisions))
    categories = [
        Category(
            share=float(members.mean()),
            answered=float(decisions.answered[members].mean()),
            lifts=(traits[:, members].mean(axis=1) / traits.mean(axis=1)).tolist(),
            typical=_typical(decisions.take(members), clearness[members]),
        )
        for members in (states == state for state in np.unique(states))
    ]
    return list(found), sorted(categories, key=lambda category: -category.answered)


def _typical(members: Decisions, clearness: Floats) -> list[PostKey]:
    """Clear members, but not the clearest, which are mostly oddities. Private posts are never shown."""
    cuts = [members.cuts[row] for row in np.argsort(-clearness, kind="stable")[len(members) // 20 :]]
    return [cut.key for cut in cuts if not cut.thread.private and not cut.post.private][:_TYPICAL_POSTS]
