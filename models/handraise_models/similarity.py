"""How alike two questions are: the cosine of their stems and word pairs, each weighed by its rarity in the course."""

import re
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array, csr_array, vstack

from handraise_models.threads import Post, Thread
from handraise_models.words import Hashes, Indices, fold, hash_words, join_hashes

Weights = NDArray[np.float32]

ENOUGH_EVIDENCE = 1.9
"""How much an earlier thread must share with a question to be shown. For typical posts it is a cosine near 0.1."""
SAME_QUESTION = 0.35
"""The least cosine of two threads that ask the same. It is enough on its own, however short they are."""

_TERM_BITS, _WEIGHT_BITS = 20, 12
_TERMS = 1 << _TERM_BITS
_WEIGHT_STEP = 1 / 64
_TITLE_LENGTH, _QUESTION_LENGTH, _REPLY_LENGTH, _REPLIES_LENGTH = 300, 1500, 600, 2400
_PAIRED_WORDS = 40
_IMAGINED_THREADS = 200
"""Added to every course's size. Without them, what a new course's few threads share would count as common."""
_LENGTH_PENALTY = 0.7
"""At 1, which is the cosine, a search favours the shortest threads, which seldom hold the answer."""
_COINCIDENCE = 0.7
"""One shared word is often chance, so a match loses this much of what its strongest term gave it."""
_MAX_MATCHES = 1000
_RECOUNT_AFTER_GROWTH = 0.1

_CAMEL_HUMP = re.compile(r"(?=[A-Z])(?<=[a-z])")
# Five letters stand for a word in any Latin, Greek or Cyrillic spelling. Short English words lose their ending too.
_ENDING = re.compile(
    r"(?<=[a-zà-ӿ]{3})(?:(?<=[a-zà-ӿ]{5})[a-zà-ӿ]+|(?:(?<=([bgmnptz]))\1)?(?:ing|ed|es)\b|(?<!s)s\b|e\b)"
)
_NUMBERED = re.compile(r"([^\W\d_]+)[ #-]{0,2}(\d{1,2})(?!\d)")
# Other languages rely on rarity alone, which takes some dozens of threads to learn.
_FILLER = """
a about after again all also am an and any anyone are as at be been but by can cannot could d did didn do does doesn don
either else for from get got had has have having he hello help here hi how i if in is isn it its just ll m me my no not
of on or our out please question re s same so some someone t than thank thanks that the their them then there they this
to too up us ve very was we were what when where which who why will with won would you your
"""


class Question(NamedTuple):
    title: str
    text: str


def question_of(thread: Thread) -> Question:
    """What a thread asks. Where staff opened it, that is whatever a student said last."""
    said = [post for post in thread.posts if post.counts]
    asking = said[:1] if said and said[0].by_student else [post for post in said if post.by_student][-1:]
    return Question(thread.title, asking[0].text if asking else "")


def question_bags(questions: Sequence[Question]) -> csr_array:
    """`[question, term]`. The values depend on no other text, so they can be stored."""
    titles = _bags([question.title[:_TITLE_LENGTH] for question in questions], words=1.5, pairs=1.0)
    return titles + _bags([question.text[:_QUESTION_LENGTH] for question in questions], words=1.0, pairs=0.7)


def reply_bags(threads: Sequence[Thread]) -> csr_array:
    """Added to a question's bag, these let it be found by the words of its answers."""
    return _bags([_first_replies(thread.posts[1:]) for thread in threads], words=0.6, pairs=0.0)


def pack(bags: csr_array) -> list[bytes]:
    """Four bytes a term."""
    steps = np.minimum(np.rint(bags.data / _WEIGHT_STEP), (1 << _WEIGHT_BITS) - 1).astype(np.uint32)
    packed = (bags.indices.astype(np.uint32) << _WEIGHT_BITS | steps).astype("<u4")
    return [packed[start:end].tobytes() for start, end in zip(bags.indptr[:-1], bags.indptr[1:], strict=True)]


def unpack(rows: Sequence[bytes]) -> csr_array:
    packed = np.frombuffer(b"".join(rows), "<u4")
    weights = (packed & ((1 << _WEIGHT_BITS) - 1)).astype(np.float32)
    weights *= _WEIGHT_STEP
    offsets = np.cumsum([0, *map(len, rows)]) // 4
    return csr_array((weights, (packed >> _WEIGHT_BITS).view(np.int32), offsets.astype(np.int32)), (len(rows), _TERMS))


def differ_in_number(title: str, other: str) -> bool:
    """However alike the rest is, "quiz 3" and "quiz 4" are different things."""
    return _clash(_numbers(title), _numbers(other))


def cosines(bags: csr_array, rows: Indices) -> csr_array:
    """`[one of rows, one of rows]`, with each term's rarity taken from all the bags."""
    chosen, rarity = bags[rows], _rarity(np.bincount(bags.indices, minlength=_TERMS), bags.shape[0])
    chosen.data *= rarity[chosen.indices] / np.repeat(_lengths(chosen, rarity), np.diff(chosen.indptr))
    return chosen @ chosen.T


def group_questions(bags: csr_array, titles: Sequence[str]) -> dict[int, int]:
    """For each row that asks the same as another, the first row of its group. Rows past the last title are not grouped.

    Every member is like that first row, so a chain of near matches never joins two subjects.
    """
    alike = cosines(bags, np.arange(len(titles))) >= SAME_QUESTION
    first_of: dict[int, int] = {}
    for first in range(len(titles)):
        if first in first_of:
            continue
        members, numbers = [first], _numbers(titles[first])
        for row in sorted(alike.indices[alike.indptr[first] : alike.indptr[first + 1]].tolist()):
            if row > first and row not in first_of and not _clash(numbers, its := _numbers(titles[row])):
                members.append(row)
                numbers = its | numbers
        if len(members) > 1:
            first_of |= dict.fromkeys(members, first)
    return first_of


class Library:
    """Bags to search among, each under a whole-number key. Adding a few costs little however many it holds."""

    _recent: "_Shelf"
    _replaced: NDArray[np.bool_]

    def __init__(self) -> None:
        self._settle(_no_bags())

    def add(self, keys: Sequence[int], bags: csr_array, offered: Sequence[bool]) -> None:
        """Replaces the bags of known keys. One that is not `offered` is never found, but counts toward rarity."""
        new = _Shelf(np.array(keys, np.int64), bags, np.array(offered, bool))
        self._replaced |= np.isin(self._settled.keys, new.keys)
        recent = self._recent.followed_by(new, without=np.isin(self._recent.keys, new.keys))
        if len(recent.keys) > _RECOUNT_AFTER_GROWTH * len(self._settled.keys):
            self._settle(self._settled.followed_by(recent, without=self._replaced))
        else:
            self._recent = recent

    def search(self, question: csr_array, least: float = ENOUGH_EVIDENCE) -> list[int]:
        """The keys of the good matches for a one-row bag, the best first."""
        settled, recent, rarity, terms = self._settled, self._recent, self._rarity, question.indices
        keys = np.append(settled.keys, recent.keys)
        shared, strongest = np.zeros((2, len(keys)), np.float32)
        for first_row, shelf in ((0, settled), (len(settled.keys), recent)):
            held = shelf.bags[:, terms].tocoo()
            evidence = held.data * (question.data * rarity[terms] ** 2)[held.col]
            np.add.at(shared[first_row:], held.row, evidence)
            np.maximum.at(strongest[first_row:], held.row, evidence)
        lengths = np.append(self._settled_lengths, _lengths(recent.bags, rarity))
        both_lengths = lengths * _lengths(question, rarity)
        is_same = shared >= SAME_QUESTION * both_lengths
        # Short texts reach a middling cosine by chance, so this bar rises only with the root of the two lengths.
        is_close = shared - _COINCIDENCE * strongest > least * np.sqrt(both_lengths)
        good = np.flatnonzero((is_same | is_close) & np.append(settled.offered & ~self._replaced, recent.offered))
        best = good[np.argsort(-shared[good] / lengths[good] ** _LENGTH_PENALTY, kind="stable")]
        found: list[int] = keys[best[:_MAX_MATCHES]].tolist()
        return found

    def _settle(self, shelf: "_Shelf") -> None:
        # Stored by term, so that a search reads only the question's own.
        by_term = shelf.bags.tocsc()
        self._rarity = _rarity(np.diff(by_term.indptr), len(shelf.keys))
        self._settled_lengths = _lengths(shelf.bags, self._rarity)
        self._settled, self._recent = shelf._replace(bags=by_term), _no_bags()
        self._replaced = np.zeros(len(shelf.keys), bool)


class _Shelf(NamedTuple):
    keys: NDArray[np.int64]
    bags: csr_array | csc_array
    offered: NDArray[np.bool_]

    def followed_by(self, other: "_Shelf", without: NDArray[np.bool_]) -> "_Shelf":
        kept = np.flatnonzero(~without)
        if not len(kept):
            return other
        bags = vstack([self.bags.tocsr()[kept], other.bags], format="csr")
        return _Shelf(np.append(self.keys[kept], other.keys), bags, np.append(self.offered[kept], other.offered))


def _no_bags() -> _Shelf:
    return _Shelf(np.empty(0, np.int64), unpack([]), np.empty(0, bool))


def _rarity(holders: NDArray[np.integer], n_texts: int) -> Weights:
    """`holders` says how many of the texts have each term."""
    rarity: Weights = np.log(np.float32(n_texts + _IMAGINED_THREADS) / (holders.astype(np.float32) + 1))
    return rarity


def _lengths(bags: csr_array, rarity: Weights) -> Weights:
    """Never zero, so that an empty text is like nothing."""
    squares = rarity[bags.indices]
    squares *= bags.data
    squares **= 2
    lengths: Weights = np.maximum(
        np.sqrt(csr_array((squares, bags.indices, bags.indptr), bags.shape).sum(axis=1)), 1e-9
    )
    return lengths


def _first_replies(posts: Sequence[Post]) -> str:
    text = ""
    for post in posts:
        if post.counts and not post.private:
            text += f"{post.text[:_REPLY_LENGTH]}\n"
            if len(text) >= _REPLIES_LENGTH:
                break
    return text[:_REPLIES_LENGTH]


def _bags(texts: Sequence[str], *, words: float, pairs: float) -> csr_array:
    stems, text_of = _stems(texts)
    meant = ~np.isin(stems, _filler())
    stems, text_of = stems[meant], text_of[meant]
    bags = words * _counts(stems, text_of, len(texts))
    if not pairs:
        return bags
    place = np.arange(len(stems)) - np.searchsorted(text_of, text_of)
    second = np.flatnonzero((place > 0) & (place < _PAIRED_WORDS))
    return bags + pairs * _counts(join_hashes(stems[second - 1], stems[second]), text_of[second], len(texts))


def _counts(hashes: Hashes, text_of: Indices, n_texts: int) -> csr_array:
    terms = (hashes & (_TERMS - 1)).astype(np.int32)
    return csr_array((np.ones(len(terms), np.float32), (text_of.astype(np.int32), terms)), (n_texts, _TERMS)).log1p()


def _stems(texts: Sequence[str]) -> tuple[Hashes, Indices]:
    found = hash_words([_ENDING.sub("", fold(_CAMEL_HUMP.sub(" ", text))) for text in texts])
    return found.hashes, found.text_of_word


@cache
def _filler() -> Hashes:
    return _stems([_FILLER])[0]


def _numbers(title: str) -> dict[str, set[int]]:
    numbers: dict[str, set[int]] = {}
    for word, number in _NUMBERED.findall(fold(title[:_TITLE_LENGTH])):
        numbers.setdefault(word, set()).add(int(number))
    return numbers


def _clash(mine: dict[str, set[int]], theirs: dict[str, set[int]]) -> bool:
    return any(mine[word].isdisjoint(theirs[word]) for word in mine.keys() & theirs.keys())
