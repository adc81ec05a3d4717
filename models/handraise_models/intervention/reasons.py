"""Puts into words what moved each score. A reason is given only if it is true of the post and moved it that way."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from handraise_models.chains.batch import Floats
from handraise_models.intervention.base import Explanation
from handraise_models.intervention.evidence import SLIGHT, Evidence, main_question, wordings
from handraise_models.intervention.features import Columns, Features

MOST_REASONS = 3
RAISES, LOWERS = 1, -1

Marks = NDArray[np.bool_]


class Reason(NamedTuple):
    text: str
    direction: int
    sources: str
    """The features whose moves it sums up."""
    holds: Callable[[Columns], Marks] | None = None
    """When it is true of a post; by default, when the first of the sources is above zero."""
    counts: str | None = None
    """The feature whose count fills the text's gap."""

    @property
    def cue(self) -> str:
        return self.sources.partition(" ")[0]


def _always(columns: Columns) -> Marks:
    return np.ones(len(columns["opens"]), bool)


def _count(columns: Columns, name: str) -> Floats:
    return np.rint(np.expm1(columns[name]))


def _asks(columns: Columns) -> Marks:
    return (columns["question_mark"] > 0) | columns["opens"] & columns["title_question"]


def _blocks_work(columns: Columns) -> Marks:
    return columns["blocks_graded_work"] > 0


def _answers_prompt(columns: Columns) -> Marks:
    return columns["staff_opened"] & columns["first_reply"]


def _follows_staff(columns: Columns) -> Marks:
    return columns["after_staff"] & ~_answers_prompt(columns)


def _by_peer(columns: Columns) -> Marks:
    return ~columns["opens"] & ~columns["by_asker"]


def _among_peers(columns: Columns) -> Marks:
    return (_count(columns, "peer_posts_since_staff") >= 1) & (_count(columns, "posts_since_staff") >= 2)


_STAFF = (
    "after_staff staff_took_part staff_posts staff_share staff_presence posts_since_staff staff_posts_in_a_week "
    "own_posts_answered last_staff staff_delay staff_silence"
)
_TIMING = "gap previous_gap thread_age posts_in_a_day posts_in_a_week"
_CROWD = "opens first_reply posts people peer_posts peer_posts_since_staff asker_share"
_ASKER = "by_asker own_posts follows_own asker_needs own_posts_unanswered"
_QUESTION = "question_mark closing_question asks title_question asks_after_staff"
_URGENCY = "urgency opening_urgency urgency_after_staff asker_urgency"
_WORDS = "words opening_words"

TELLING = (
    Reason("Mentions the staff", RAISES, "staff"),
    Reason("Reports a problem", RAISES, "broken", lambda c: (c["broken"] > 0) & ~_blocks_work(c)),
    Reason("A problem with graded work", RAISES, "broken graded broken_work blocks_graded_work", _blocks_work),
    Reason("Sounds stuck or confused", RAISES, "confused"),
    Reason("About graded work", RAISES, "graded", lambda c: (c["graded"] > 0) & ~_blocks_work(c)),
    Reason("Has the same problem", RAISES, "same", lambda c: (c["same"] > 0) & ~c["by_asker"]),
    Reason("Still has the same problem", RAISES, "same", lambda c: (c["same"] > 0) & c["by_asker"] & (c["still"] == 0)),
    Reason("Says it is still not solved", RAISES, "still", lambda c: (c["still"] > 0) & ~c["opens"]),
    Reason("Has tried and is stuck", RAISES, "still", lambda c: (c["still"] > 0) & c["opens"]),
    Reason("Says it is solved", LOWERS, "solved signs_off", lambda c: (c["solved"] > 0) & (c["still"] == 0)),
    Reason("Reads like an introduction", LOWERS, "introduction"),
)
"""What sets a post apart, in a phrase that can be shown beside the reason."""
_ASKS = Reason("Asks a question", RAISES, _QUESTION, _asks)
COMMONPLACE = (
    _ASKS,
    Reason("Asks for help", RAISES, "help"),
    Reason("Calls on someone by name", RAISES, "mention"),
    Reason("Close to a deadline", RAISES, "deadline", lambda c: c["deadline"] > 0.3),
    Reason("Says thanks", LOWERS, "thanks signs_off", lambda c: (c["thanks"] > 0) & (c["solved"] == 0)),
    Reason("Reads like a peer's answer", LOWERS, "advice you", lambda c: (c["advice"] > 0) & _by_peer(c) & ~_asks(c)),
    Reason("Agrees or gives praise", LOWERS, "agrees"),
)
"""What many posts say."""
PLACE = (
    Reason("Opens a new thread", RAISES, f"{_CROWD} {_TIMING}"),
    Reason("First reply to a staff post", RAISES, _STAFF, _answers_prompt),
    Reason(
        "Follows a question from staff",
        RAISES,
        f"{_STAFF} answers_staff",
        lambda c: _follows_staff(c) & (c["answers_staff"] > 0),
    ),
    Reason(
        "The asker is back after a staff reply",
        RAISES,
        f"{_STAFF} {_ASKER}",
        lambda c: _follows_staff(c) & (c["answers_staff"] == 0) & c["by_asker"],
    ),
    Reason(
        "Follows up on a staff reply",
        RAISES,
        _STAFF,
        lambda c: _follows_staff(c) & (c["answers_staff"] == 0) & ~c["by_asker"],
    ),
    Reason("Staff posted here earlier", RAISES, _STAFF, lambda c: c["staff_took_part"] & ~c["after_staff"]),
    Reason("The asker is back, and no staff reply", RAISES, _ASKER, lambda c: c["by_asker"] & ~c["staff_took_part"]),
    Reason(
        "Follows {} posts within a day",
        RAISES,
        _TIMING,
        lambda c: (_count(c, "posts_in_a_day") >= 2) & ~c["after_staff"],
        counts="posts_in_a_day",
    ),
    Reason("Students are talking among themselves", LOWERS, f"{_CROWD} {_STAFF}", _among_peers),
    Reason("Revives an old thread", LOWERS, _TIMING, lambda c: _count(c, "gap") >= 7 * 24),
)
"""Where the post stands in its thread. These overlap, so a post gets one at most."""
GENERAL = (
    Reason("Includes code or output", RAISES, "code lines", lambda c: _count(c, "code") >= 5),
    Reason("A long, detailed post", RAISES, "length", lambda c: _count(c, "length") >= 150),
    Reason(
        "Reads like a request for help", RAISES, _URGENCY, lambda c: (c["urgency"] > 1.5) & ~_asks(c) & (c["help"] == 0)
    ),
    Reason("Worded like posts that staff answer", RAISES, _WORDS, _always),
    Reason("On a topic that staff often answer", RAISES, "title_words", _always),
    Reason("In a forum that staff often answer", RAISES, "forum", _always),
    Reason("Asks no question", LOWERS, f"{_QUESTION} chats_near_staff", lambda c: ~_asks(c) & (c["asks"] == 0)),
    Reason("Does not read as urgent", LOWERS, _URGENCY, lambda c: c["urgency"] < 0),
    Reason("Worded like posts that staff leave", LOWERS, _WORDS, _always),
    Reason("In a forum that staff seldom answer", LOWERS, "forum", _always),
)
_FALLBACKS = {RAISES: "Much like posts that staff answer", LOWERS: "Nothing in it stands out"}


def explain(evidence: Evidence) -> list[Explanation]:
    """A post above the typical one is told what raised it. Any other is told what moved it most, either way.

    Where a post stands often weighs most, but is alike on row after row. What it says tells rows apart, so it leads.
    """
    leaning = np.where(sum(evidence.moves.values()) > 0, RAISES, LOWERS)
    chosen = zip(*(_strongest(kind, evidence, leaning) for kind in (TELLING, COMMONPLACE, PLACE, GENERAL)), strict=True)
    worded = wordings(evidence, leaning, {reason.cue for reason in TELLING + COMMONPLACE})
    explanations = []
    for cut, ((telling, commonplace, place, general), wording) in enumerate(zip(chosen, worded, strict=True)):
        said = telling or commonplace
        others = [reason for reason in commonplace if reason not in said]
        reasons = [*said[: MOST_REASONS - bool(place)], *place[:1], *others, *general][:MOST_REASONS]
        texts = [_in_words(reason, evidence.features, cut) for reason in reasons]
        quote = wording.quotes.get(telling[0].cue) if telling else None
        if quote and quote.removesuffix("s") not in texts[0].lower():
            texts[0] += f" (“{quote}”)"
        explanations.append(Explanation(texts or [_FALLBACKS[leaning[cut]]], wording.counted))
    return explanations


def _in_words(reason: Reason, features: Features, cut: int) -> str:
    if reason is _ASKS and (question := main_question(features.windows.posts[features.windows.last[cut]].text)):
        return f"Asks “{question}”"
    return reason.text.format(round(np.expm1(features.columns[reason.counts][cut]))) if reason.counts else reason.text


def _strongest(reasons: tuple[Reason, ...], evidence: Evidence, leaning: NDArray[np.int_]) -> list[list[Reason]]:
    """For each cut, those of the reasons that hold and that moved its score, the weightiest first."""
    columns, strengths = evidence.features.columns, np.zeros((len(leaning), len(reasons)))
    for number, reason in enumerate(reasons):
        holds = reason.holds(columns) if reason.holds else columns[reason.cue] > 0
        fits = (leaning == LOWERS) | (reason.direction == RAISES)
        moved = sum(evidence.moves[source] for source in reason.sources.split())
        strengths[:, number] = reason.direction * moved * (holds & fits)
    orders = np.argsort(-strengths, axis=1, kind="stable").tolist()
    sizes = np.minimum((strengths >= SLIGHT).sum(axis=1), MOST_REASONS).tolist()
    return [[reasons[number] for number in order[:size]] for order, size in zip(orders, sizes, strict=True)]
