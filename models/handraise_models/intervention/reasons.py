"""Puts into words what moved each score. A reason is given only if it is true of the post and moved it that way."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from handraise_models.chains.batch import Floats, Indices
from handraise_models.intervention.bags import pair_buckets, word_buckets
from handraise_models.intervention.base import Explanation
from handraise_models.intervention.features import Columns, Features, cues
from handraise_models.words import hash_words, tokens

MOST_REASONS = 3
MOST_WORDS = 8
_SLIGHT = 0.04  # In log-odds. A smaller move is not worth a reader's time.
_SLIGHT_FOR_A_WORD = 0.01
_SLIGHT_FOR_A_COMMON_WORD = 0.3
_CUE_INTEREST = 3
RAISES, LOWERS = 1, -1


class Evidence(NamedTuple):
    features: Features
    moves: dict[str, Floats]
    """For each feature or block of features, how far it moved each cut's log-odds from a typical post's."""
    word_weights: list[tuple[float, Floats]]
    """Weights by bucket, each with a factor, whose sum applies to the words of every post."""
    opening_word_weights: list[tuple[float, Floats]]
    """Those that apply as well to an opening post."""
    common_words: Indices


class Reason(NamedTuple):
    text: str
    direction: int
    sources: str
    """The features whose moves it sums up."""
    holds: Callable[[Columns], NDArray[np.bool_]] | None = None
    """When it is true of a post; by default, when the first of the sources is above zero."""


def _always(columns: Columns) -> NDArray[np.bool_]:
    return np.ones(len(columns["opens"]), bool)


def _count(columns: Columns, name: str) -> Floats:
    return np.rint(np.expm1(columns[name]))  # type: ignore[no-any-return]


def _days(columns: Columns, name: str) -> Floats:
    return np.expm1(columns[name]) / 24


_STAFF = (
    "after_staff staff_took_part staff_posts staff_share staff_presence posts_since_staff staff_posts_in_a_week "
    "own_posts_answered last_staff"
)
_TIMING = "gap previous_gap thread_age staff_silence posts_in_a_day posts_in_a_week"
_CROWD = "opens first_reply posts people peer_posts peer_posts_since_staff asker_share"
_ASKER = "by_asker own_posts follows_own"
_URGENCY = "urgency opening_urgency"
_WORDS = "words opening_words"

REASONS = (
    Reason("Asks a question", RAISES, "question_mark closing_question asks title_question"),
    Reason("Asks for help", RAISES, "help"),
    Reason("Mentions the staff", RAISES, "staff"),
    Reason("Calls on someone by name", RAISES, "mention"),
    Reason("Reports a problem", RAISES, "broken"),
    Reason("Sounds stuck or confused", RAISES, "confused"),
    Reason("About graded work", RAISES, "graded"),
    Reason("Has the same problem", RAISES, "same"),
    Reason("Says it is still not solved", RAISES, "still"),
    Reason("Includes code or output", RAISES, "code lines", lambda c: _count(c, "code") >= 5),
    Reason("A long, detailed post", RAISES, "length", lambda c: _count(c, "length") >= 150),
    Reason("Close to a deadline", RAISES, "deadline", lambda c: c["deadline"] > 0.3),
    Reason("Reads as urgent", RAISES, _URGENCY, lambda c: c["urgency"] > 2.5),
    Reason("Reads like a request for help", RAISES, _URGENCY, lambda c: (c["urgency"] > 0.5) & (c["urgency"] <= 2.5)),
    Reason("Worded like posts that staff answer", RAISES, _WORDS, _always),
    Reason("On a topic that staff often answer", RAISES, "title_words", _always),
    Reason("In a forum that staff often answer", RAISES, "forum", _always),
    Reason("Opens a new thread", RAISES, f"{_CROWD} {_TIMING}"),
    Reason("Follows up on a staff reply", RAISES, _STAFF, lambda c: c["after_staff"] & ~_answers_prompt(c)),
    Reason("First reply to a staff post", RAISES, _STAFF, lambda c: _answers_prompt(c)),
    Reason("Staff posted here earlier", RAISES, _STAFF, lambda c: c["staff_took_part"] & ~c["after_staff"]),
    Reason("The asker is back", RAISES, _ASKER),
    Reason("An active thread", RAISES, _TIMING, lambda c: _count(c, "posts_in_a_day") >= 2),
    Reason("The thread is going like others that staff joined", RAISES, "chain", lambda c: ~c["opens"]),
    Reason("Says it is solved", LOWERS, "solved"),
    Reason("Says thanks", LOWERS, "thanks"),
    Reason("Reads like an introduction", LOWERS, "introduction"),
    Reason("Reads like a peer's answer", LOWERS, "advice you", lambda c: (c["advice"] > 0) & _by_peer(c)),
    Reason("Agrees or gives praise", LOWERS, "agrees"),
    Reason("Has no question mark", LOWERS, "question_mark closing_question", lambda c: c["question_mark"] == 0),
    Reason("Does not read as urgent", LOWERS, _URGENCY, lambda c: c["urgency"] < 0),
    Reason("Worded like posts that staff leave", LOWERS, _WORDS, _always),
    Reason("In a forum that staff seldom answer", LOWERS, "forum", _always),
    Reason("Students are talking among themselves", LOWERS, f"{_CROWD} {_STAFF}", lambda c: _among_peers(c)),
    Reason("Revives an old thread", LOWERS, _TIMING, lambda c: _days(c, "gap") >= 7),
)
_FALLBACKS = {RAISES: "Much like posts that staff answer", LOWERS: "Nothing in it stands out"}


def _answers_prompt(columns: Columns) -> NDArray[np.bool_]:
    return columns["staff_opened"] & columns["first_reply"]


def _by_peer(columns: Columns) -> NDArray[np.bool_]:
    return ~columns["opens"] & ~columns["by_asker"]


def _among_peers(columns: Columns) -> NDArray[np.bool_]:
    return (_count(columns, "peer_posts_since_staff") >= 1) & (_count(columns, "posts_since_staff") >= 2)


def explain(evidence: Evidence) -> list[Explanation]:
    """A post above the typical one is told what raised it. Any other is told what moved it most, either way."""
    columns, moves = evidence.features.columns, evidence.moves
    leaning = np.where(sum(moves.values()) > 0, RAISES, LOWERS)
    strengths = np.zeros((len(leaning), len(REASONS)))
    for place, reason in enumerate(REASONS):
        sources = reason.sources.split()
        holds = reason.holds(columns) if reason.holds else columns[sources[0]] > 0
        fits = (leaning == LOWERS) | (reason.direction == RAISES)
        strengths[:, place] = reason.direction * sum(moves[source] for source in sources) * (holds & fits)
    # Of the things that moved a score, those that the post itself says tell a reader most.
    interest = np.array([_CUE_INTEREST if reason.sources.split()[0] in cues().names else 1 for reason in REASONS])
    strengths[strengths < _SLIGHT] = 0
    strongest = np.argsort(-strengths * interest, axis=1, kind="stable")[:, :MOST_REASONS].tolist()
    return [
        Explanation([REASONS[place].text for place in places if row[place]] or [_FALLBACKS[lean]], words)
        for places, row, lean, words in zip(strongest, strengths, leaning, _words(evidence, leaning), strict=True)
    ]


def _words(evidence: Evidence, leaning: NDArray[np.int_]) -> list[list[str]]:
    """The words that pushed each score the way it leans, alone, in pairs or as part of a cue."""
    features, last = evidence.features, evidence.features.windows.last
    every_text = features.windows.texts()
    texts = [every_text[row] for row in last]
    words = hash_words(texts, signs=True)
    cut = words.text_of_word
    opens, bags = features.columns["opens"][cut], features.texts.bags
    every_weight = evidence.word_weights, evidence.opening_word_weights

    def weigh(buckets: NDArray[np.uint32]) -> Floats:
        always, if_opening = (sum(factor * weights[buckets] for factor, weights in terms) for terms in every_weight)
        return always + if_opening * opens[: len(buckets)]  # type: ignore[no-any-return]

    pushes = weigh(word_buckets(words.hashes))
    half_pairs = weigh(pair_buckets(words.hashes)) * (cut[1:] == cut[:-1]) / 2
    pushes[1:] += half_pairs
    pushes[:-1] += half_pairs
    pushes *= bags.data[bags.indptr[last[cut]]]
    pushes[np.isin(word_buckets(words.hashes), evidence.common_words) & (abs(pushes) < _SLIGHT_FOR_A_COMMON_WORD)] = 0
    telling = {reason.sources.split()[0] for reason in REASONS}
    cue_moves = np.array([evidence.moves[name] * (name in telling) for name in cues().names])
    for start, length, group in zip(*cues().find(words), strict=True):
        pushes[start : start + length] += cue_moves[group, cut[start]]
    pushes *= leaning[cut]

    counted = []
    for text, start, end in zip(texts, words.offsets, words.offsets[1:], strict=False):
        own, spelled = pushes[start:end], tokens(text, signs=True)
        ranked = np.argsort(-own, kind="stable")[: np.count_nonzero(own > _SLIGHT_FOR_A_WORD)].tolist()
        distinct = dict.fromkeys(spelled[place] for place in ranked)
        counted.append([word for word in distinct if word[0].isalnum()][:MOST_WORDS])
    return counted
