"""Stories with labelled pairs of characters, read from the public data."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from handraise_models.progress import Progress, no_progress
from handraise_models.stories.reading import read_documents, read_records
from handraise_models.stories.relationships.pairs import Pair, describe_pairs
from handraise_models.stories.relationships.parties import Directory
from handraise_models.stories.text.pipeline import analyse_all
from handraise_models.stories.text.story import Document, Story

COLLECTIONS = ("books", "lamb-tales", "aesop", "film-plots")
# Model-labelled from general knowledge of the films, with no human check. They train, and are never a test set.
FILM_PAIRS = Path(__file__).with_name("film_pairs.jsonl")


class Label(msgspec.Struct):
    a: str
    b: str
    sign: int | None
    changes: bool | None = None
    category: str | None = None
    book: str = ""


class _Fable(msgspec.Struct):
    id: str
    edges: list[Label]


class _Film(msgspec.Struct):
    film: str
    pairs: list[tuple[str, str, int, bool]]


@dataclass(frozen=True)
class Work:
    collection: str
    id: str  # A play and Lamb's retelling of it share one.
    labels: list[Label]
    pairs: list[Pair]


def read_works(data: Path, progress: Progress = no_progress) -> list[Work]:
    return [describe_work(*found) for found in labelled_stories(data, COLLECTIONS, progress)]


def describe_work(collection: str, story: Story, labels: list[Label]) -> Work:
    directory = Directory(story)
    parties = [(directory.find(label.a), directory.find(label.b)) for label in labels]
    return Work(collection, story.id, labels, describe_pairs(story, parties))


def labelled_stories(
    data: Path, collections: Sequence[str], progress: Progress = no_progress
) -> Iterator[tuple[str, Story, list[Label]]]:
    for collection in collections:
        labels = _labels(data, collection)
        documents = [
            Document(document.id, document.text, cast=tuple(name for x in labels[document.id] for name in (x.a, x.b)))
            for document in read_documents(data / f"{collection}.jsonl.gz")
            if labels.get(document.id)
        ]
        for story in analyse_all(documents, progress):
            yield collection, story, labels[story.id]


def _labels(data: Path, collection: str) -> dict[str, list[Label]]:
    if collection == "aesop":
        return {fable.id: fable.edges for fable in read_records(data / "aesop.jsonl.gz", _Fable)}
    if collection == "film-plots":
        return {film.film: [Label(*pair) for pair in film.pairs] for film in read_records(FILM_PAIRS, _Film)}
    by_book = defaultdict(list)
    for label in read_records(data / "relations.jsonl.gz", Label):
        by_book[label.book].append(label)
    return by_book
