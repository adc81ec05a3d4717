"""The shape of a result, and the shared data that results are measured on."""

import gzip
import json
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from benchmarks.measure import SHARED
from handraise_models.stories.text.pipeline import analyse_all
from handraise_models.stories.text.story import Document, Story

DATA = SHARED / "data" / "narrative"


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
