"""Which words carry a story's meaning, and how to number and group them."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import KMeans

from handraise_models.stories.text.parse import Parse

_CONTENT = frozenset({"NOUN", "VERB", "ADJ", "ADV"})


def is_content(parse: Parse, token: int) -> bool:
    return parse.pos[token] in _CONTENT and parse.lemmas[token].isalpha()


def commonest(counts: Counter[str], least: int, limit: int) -> list[str]:
    """The words counted at least so often, commonest first. Ties go by spelling, so that every run agrees."""
    return sorted((word for word, count in counts.items() if count >= least), key=lambda w: (-counts[w], w))[:limit]


def numbered(words: Iterable[str], start: int = 0) -> dict[str, int]:
    return {word: number for number, word in enumerate(words, start)}


def known_numbers(words: Iterable[str], numbers: dict[str, int]) -> list[int]:
    return [numbers[word] for word in words if word in numbers]


def cluster(
    points: NDArray[np.floating], weights: NDArray[np.floating], count: int, rng: np.random.Generator
) -> NDArray[np.intp]:
    """Each point's cluster by k-means. With no more distinct points than clusters, each is its own."""
    distinct, numbers = np.unique(points, axis=0, return_inverse=True)
    if len(distinct) > count:
        numbers = KMeans(count, n_init=1, random_state=int(rng.integers(2**31))).fit_predict(
            points, sample_weight=weights
        )
    return numbers.astype(np.intp)
