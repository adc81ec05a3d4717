"""The shape of a result, the shared data that results are measured on, and how they are split and scored."""

import gzip
import json
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import f1_score

from benchmarks.measure import SHARED
from handraise_models.stories.text.pipeline import analyse_all
from handraise_models.stories.text.story import Document, Story

DATA = SHARED / "data" / "narrative"
N_FOLDS = 5

Item = TypeVar("Item")


class Row(NamedTuple):
    task: str
    measure: str
    model: str
    baseline: str
    published: str = ""
    target: str = ""


def records(name: str) -> list[dict[str, Any]]:
    with gzip.open(DATA / f"{name}.jsonl.gz") as file:
        return [json.loads(line) for line in file]


def stories(rows: Iterable[dict[str, Any]]) -> Iterator[Story]:
    """Analysed one at a time, so that the books need not all be in memory."""
    return analyse_all([Document(row["id"], row["text"], row.get("title", ""), row.get("author", "")) for row in rows])


def folds(groups: Sequence[Hashable]) -> Iterator[tuple[list[int], list[int]]]:
    """The positions to train on and to test on, five times over. No group is ever on both sides."""
    distinct = list(dict.fromkeys(groups))
    fold_of = dict(zip(distinct, np.random.default_rng(0).permutation(len(distinct)) % N_FOLDS, strict=True))
    numbers = np.array([fold_of[group] for group in groups])
    for fold in range(N_FOLDS):
        yield np.flatnonzero(numbers != fold).tolist(), np.flatnonzero(numbers == fold).tolist()


def pick(items: Sequence[Item], positions: Iterable[int]) -> list[Item]:
    return [items[position] for position in positions]


def macro_f(truth: ArrayLike, guesses: ArrayLike) -> float:
    return float(f1_score(truth, guesses, average="macro"))


def with_interval(truth: ArrayLike, guesses: ArrayLike, groups: ArrayLike) -> str:
    """Macro-F, and where 90% of its values fall when whole groups are drawn again."""
    _, group_of = np.unique(groups, return_inverse=True)
    cells = np.zeros((group_of.max() + 1, 2, 2))
    np.add.at(cells, (group_of, np.greater(truth, 0).astype(int), np.greater(guesses, 0).astype(int)), 1)
    drawn = np.array(
        [cells[np.random.default_rng(seed).integers(len(cells), size=len(cells))].sum(0) for seed in range(1000)]
    )
    scores = (2 * drawn.diagonal(axis1=1, axis2=2) / np.maximum(1, drawn.sum(axis=1) + drawn.sum(axis=2))).mean(axis=1)
    low, high = np.percentile(scores, [5, 95])
    return f"{macro_f(truth, guesses):.3f} ({low:.2f} to {high:.2f})"
