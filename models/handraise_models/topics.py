"""What a set of titles is about: the phrases that the most of them share."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from handraise_models.words import Hashes, Indices, Words, hash_words, join_hashes, tokens

_FILLERS = hash_words(
    [
        """a about after again all also am an and another any anybody anyone are aren as at be because been before
        being between both but by can cannot could d did didn do does doesn doing don each for from get gets getting
        got had has have having he her here his how i if in into is isn it its just ll m may me might more much must
        my no not of off on one only or other our out over possible re s same she should so some someone still such t
        than that the their them then there these they this those to too two up us ve very via vs was way we were what
        when where whether which while who why will with without won would you your
        ask confused doubt doubts hello help hi issue issues need new please problem problems question questions
        regarding solved thanks trying unable use using want
        的 了 吗 呢 吧 是 在 和 与 我 你 这 那 个 些 请 问 题 关 于 疑 一 什 么 怎 为 如 何 有 不 无 の は を に が"""
    ]
).hashes
"""Words that neither start nor end a topic, in English, Chinese and Japanese."""

_WEIGHTS = {1: 1.0, 2: 3.0, 3: 3.5, 4: 4.0}
"""By a phrase's length: "quiz 3" says more than "quiz", so it wins with a third as many titles."""
_FEWEST_TITLES = 2


class Topic(NamedTuple):
    phrase: str
    titles: list[int]
    """Positions in the list that was given. A title belongs to one topic at most."""


class _Phrases(NamedTuple):
    """Each phrase of each title, once."""

    number: Indices
    title: Indices
    start: Indices
    length: Indices


def common_topics(titles: Sequence[str], most: int) -> list[Topic]:
    """Takes the best phrase, sets its titles aside, and repeats. The largest topic comes first."""
    words = hash_words(titles)
    phrases = _phrases(words)
    topics: list[Topic] = []
    while len(topics) < most:
        shared = np.bincount(phrases.number)[phrases.number] >= _FEWEST_TITLES
        phrases = _Phrases(*(column[shared] for column in phrases))
        if not len(phrases.number):
            break
        weights = np.array(list(_WEIGHTS.values()))[phrases.length - 1]
        done = phrases.number == np.bincount(phrases.number, weights).argmax()
        _, title, start, length = (int(column[done][0]) for column in phrases)
        start -= int(words.offsets[title])
        phrase = tokens(titles[title])[start : start + length]
        if _names_something(phrase):
            topics.append(Topic(_spelled(phrase), phrases.title[done].tolist()))
            done = np.isin(phrases.title, topics[-1].titles)
        phrases = _Phrases(*(column[~done] for column in phrases))
    return sorted(topics, key=lambda topic: -len(topic.titles))


def _phrases(words: Words) -> _Phrases:
    title_of, is_filler = words.text_of_word, np.isin(words.hashes, _FILLERS)
    hashes: Hashes = words.hashes
    keys, starts, lengths = [], [], []
    for length in _WEIGHTS:
        if length > 1:
            hashes = join_hashes(hashes[:-1], words.hashes[length - 1 :])
        first = np.arange(len(hashes))
        last = first + length - 1
        first = first[(title_of[first] == title_of[last]) & ~is_filler[first] & ~is_filler[last]]
        keys.append(hashes[first])
        starts.append(first)
        lengths.append(np.full(len(first), length))
    key, start = np.concatenate(keys).astype(np.uint64), np.concatenate(starts)
    pairs, once = np.unique(key << np.uint64(32) | title_of[start].astype(np.uint64), return_index=True)
    _, number = np.unique(pairs >> np.uint64(32), return_inverse=True)
    return _Phrases(number, title_of[start[once]], start[once], np.concatenate(lengths)[once])


def _names_something(phrase: list[str]) -> bool:
    return len("".join(phrase)) > 1 and not all(word.isdigit() for word in phrase)


def _spelled(phrase: list[str]) -> str:
    """Characters of a script that is written without spaces are put together again."""
    spelled = phrase[0]
    for word in phrase[1:]:
        stays_apart = spelled[-1].isalnum() and len(tokens(spelled[-1] + word)) > 1
        spelled += word if stays_apart else f" {word}"
    return spelled
