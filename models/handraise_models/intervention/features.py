"""The full features of `lcmm`, `gcm` and the default ranker. Scales are fixed, so weights carry between courses."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import vstack

from handraise_models.chains.batch import Floats
from handraise_models.chains.models import Chains
from handraise_models.intervention.bags import WORD_BUCKETS, Block, SideBySide, bag_tags, bag_words, cosines
from handraise_models.intervention.phrases import Phrases
from handraise_models.intervention.windows import DAY, HOUR, Windows
from handraise_models.words import Words, hash_words

CHAIN_LENGTH = 4
QUESTION_MARKS = ("?", "？", "؟")
_TEXTS_AT_ONCE = 2000  # Keeps the working arrays small, and their keys within 32 bits.
_CLOSING_CHARACTERS = 40
_STAFF_FADING = 0.7  # What a staff post's presence is multiplied by with each later post.
_DEADLINE_REACH = 2 * DAY
_CONTEXT_WEIGHT = 0.5  # The wording of the opening and previous posts says less than the post's own.
_EXCHANGE_WEIGHT = 1.5
_BRIEF_WORDS = 20
_NEARBY_WORDS = 25
_MENTION = re.compile(r"@(?<![A-Za-z0-9_.]@)[^\W\d]")  # Not the @ of an address or a shell prompt.

Columns = dict[str, NDArray[Any]]


@cache
def cues() -> Phrases:
    groups = tomllib.loads(files(__package__).joinpath("cues.toml").read_text(encoding="utf-8"))
    return Phrases(groups, denials={"still": "solved"})


class Whole(NamedTuple):
    """The non-structural features, in the order of their weights."""

    named: Block
    words: Block
    opening_words: Block
    """The post's words once more if it opens the thread, where they can mean something else."""
    previous_words: Block
    title_words: Block
    forum: Block
    last_staff: Block


class Texts:
    """What each of some texts says, whoever wrote it."""

    def __init__(self, texts: Sequence[str]) -> None:
        bags, counted = [], []
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            words = hash_words(texts[start : start + _TEXTS_AT_ONCE], signs=True)
            bags.append(bag_words(words))
            counted.append(_count_cues(words))
        self.bags = vstack(bags, format="csr")
        counts = {name: np.concatenate([block[name] for block in counted]) for name in counted[0]}
        counts["lines"] = np.array([text.count("\n") for text in texts], float)
        counts["code"] = np.array([text.count(";") + text.count("=") + text.count("_") for text in texts], float)
        counts["mention"] = np.array([len(_MENTION.findall(text)) if "@" in text else 0 for text in texts], float)
        self.columns: Columns = {name: np.log1p(count) for name, count in counts.items()}
        self.columns["closing_question"] = np.array([_asks(text[-_CLOSING_CHARACTERS:]) for text in texts], float)
        self.matrix = SideBySide([Block(stack({"constant": np.ones(len(texts)), **self.columns})), Block(self.bags)])


class Features:
    """`urgency` holds the weights of the starter's reading of a lone post, whose verdict is a feature here."""

    def __init__(self, windows: Windows, urgency: Floats) -> None:
        self.windows = windows
        self.batch, self.chain_rows = windows.chains(CHAIN_LENGTH)
        read = np.zeros(len(windows.posts), bool)
        read[self.chain_rows] = read[windows.previous_of[self.chain_rows]] = True
        self.texts = Texts(windows.texts(read))
        self.single_words = self.texts.bags[:, :WORD_BUCKETS]
        self.wording = {**self.texts.columns, "urgency": self.texts.matrix @ urgency}
        self.posts = self._post_columns()
        self.columns = self._cut_columns() | _conversation(windows)
        self.columns |= _exchange(self.columns, _log_hours(windows.staff_delay))
        self.names = list(self.columns)
        self.named = stack(self.columns)

    def chains(self, typical: Floats) -> Chains:
        """`typical` is subtracted from the named features, so that each weight tells how a cut differs."""
        windows, posts, last = self.windows, self.posts, self.windows.last
        ones, asks = np.ones(len(windows.posts)), (self.wording["question_mark"] > 0).astype(float)
        # Lengths are far from zero, and would make every post look alike to the chain at first.
        described = stack({**self.wording, "length": self.wording["length"] - 4, **posts, "constant": ones})
        transition = np.column_stack([ones, posts["similarity"], asks[windows.previous_of]])
        ending = np.column_stack([ones, asks, posts["deadline"]])[last]
        emission = SideBySide([Block(described), Block(self.single_words)])
        return Chains(self.batch, emission, transition, ending, SideBySide(self._whole(typical)), self.chain_rows)

    def _whole(self, typical: Floats) -> Whole:
        windows, last, opens = self.windows, self.windows.last, self.columns["opens"].astype(float)
        thread = windows.thread_of[last]
        titles = bag_words(hash_words(windows.titles, signs=True))
        # A title says less and less about where a long thread has got to.
        fading = np.expm1(self.columns["posts"]) ** -0.5
        staff = [post.author if post.role == "staff" else None for post in windows.posts]
        return Whole(
            named=Block(np.column_stack([self.named - typical, np.ones(len(last))])),
            words=Block(self.texts.bags, last),
            opening_words=Block(self.texts.bags, last, opens),
            previous_words=Block(self.texts.bags, windows.previous_of[last], 1 - opens),
            title_words=Block(titles, thread, fading),
            forum=Block(bag_tags(thread.forum for thread in windows.threads), thread),
            last_staff=Block(bag_tags(staff), windows.last_staff),
        )

    def _post_columns(self) -> Columns:
        windows = self.windows
        reply = windows.opening_of != np.arange(len(windows.posts))
        return {
            "opens": ~reply,
            "by_staff": windows.staff,
            "by_asker": reply & (windows.writer == windows.writer[windows.opening_of]),
            "anonymous": windows.anonymous,
            "gap": _log_hours(windows.seconds - windows.seconds[windows.previous_of]),
            "deadline": np.exp(-windows.deadline_gaps / _DEADLINE_REACH),
            "similarity": 10 * cosines(self.single_words, windows.previous_of) * reply,
        }

    def _cut_columns(self) -> Columns:
        windows, last = self.windows, self.windows.last
        previous, reply = windows.previous_of[last], last != windows.opening
        columns = {name: column[last] for name, column in (self.wording | self.posts).items() if name != "by_staff"}
        for place, rows in (("opening", windows.opening), ("previous", previous)):
            columns |= {f"{place}.{name}": _CONTEXT_WEIGHT * each[rows] * reply for name, each in self.wording.items()}
        return columns | {
            "same": columns["same"] * reply,  # An opening post has nobody to share a problem with.
            "opening_urgency": columns["urgency"] * ~reply,
            "title_question": np.array([_asks(title) for title in windows.titles], bool)[windows.thread_of[last]],
            "previous_gap": self.posts["gap"][previous],
            "after_staff": windows.staff[previous] & reply,
        }


def _count_cues(words: Words) -> Columns:
    matches, lengths = cues().find(words), np.diff(words.offsets)
    broken_work = cues().together(matches, len(lengths), ("broken", "graded"), _NEARBY_WORDS)
    return cues().tally(matches, len(lengths)) | {"broken_work": broken_work.astype(float), "length": lengths}


def _conversation(windows: Windows) -> Columns:
    """Who has spoken, and when."""
    rows, real = windows.recent
    staff, writers = windows.staff[rows] & real, windows.writer[rows]
    own, askers = real & (writers == writers[0]), real & (writers == windows.writer[windows.opening])
    peers, since_staff = real & ~staff & ~askers, real & (np.cumsum(staff, axis=0) == 0)
    now, n_posts = windows.seconds[windows.last], real.sum(axis=0)
    ages = now - windows.seconds[rows]
    counts = {
        "posts": real,
        "staff_posts": staff,
        "posts_since_staff": since_staff,
        "people": np.diff(np.sort(np.where(real, writers, -1), axis=0), axis=0, prepend=-1) > 0,
        "own_posts": own[1:],
        "own_posts_answered": staff[:-1] & own[1:],
        "peer_posts": peers,
        "peer_posts_since_staff": peers & since_staff,
        "posts_in_a_day": (real & (ages < DAY))[1:],
        "posts_in_a_week": (real & (ages < 7 * DAY))[1:],
        "staff_posts_in_a_week": staff & (ages < 7 * DAY),
    }
    return {name: np.log1p(marks.sum(axis=0)) for name, marks in counts.items()} | {
        "first_reply": n_posts == 2,
        "staff_took_part": staff.sum(axis=0) > 0,
        "staff_opened": windows.staff[windows.opening],
        "staff_share": staff.sum(axis=0) / n_posts,
        "staff_presence": _STAFF_FADING ** np.arange(len(rows)) @ staff,
        "asker_share": askers.sum(axis=0) / n_posts,
        "follows_own": own[1],
        "thread_age": _log_hours(now - windows.seconds[windows.opening]),
        "staff_silence": _log_hours(now - windows.seconds[windows.last_staff]),
    }


def _exchange(columns: Columns, staff_gap: Floats) -> Columns:
    """Cues that mean more together, or after someone. Without these, any remark near a staff post ranks high."""
    asks = columns["question_mark"] + columns["asks"] > 0
    needs = asks | (sum(columns[cue] for cue in ("broken", "still", "same", "confused", "help", "unease")) > 0)
    after_staff, with_staff, by_asker = columns["after_staff"], columns["staff_took_part"], columns["by_asker"]
    brief = ~columns["opens"] & (np.expm1(columns["length"]) < _BRIEF_WORDS)
    marks = {
        "signs_off": ((columns["thanks"] + columns["solved"] > 0) & ~needs) * np.where(brief, 2.0, 0.5),
        "blocks_graded_work": columns["broken_work"] > 0,
        "chats_near_staff": with_staff & ~needs,
        "asks_after_staff": after_staff & asks,
        "needs_after_staff": after_staff & needs,
        "asker_needs": by_asker & needs,
        "answers_staff": after_staff & (columns["previous.closing_question"] > 0),
        "urgency_after_staff": after_staff * columns["urgency"] / 2,
        "asker_urgency": by_asker * columns["urgency"] / 2,
        "staff_delay": with_staff * staff_gap / 2,
        "own_posts_unanswered": ~with_staff * columns["own_posts"],
    }
    return {name: _EXCHANGE_WEIGHT * mark for name, mark in marks.items()}


def stack(columns: Mapping[str, NDArray[Any]]) -> Floats:
    return np.array(list(columns.values()), dtype=np.float64).T


def _asks(text: str) -> bool:
    return any(map(text.__contains__, QUESTION_MARKS))


def _log_hours(seconds: Floats) -> Floats:
    return np.log1p(np.maximum(seconds, 0) / HOUR)
