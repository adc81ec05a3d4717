"""Stories with labelled pairs of characters, read from the public data."""

from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from handraise_models.progress import Progress, no_progress
from handraise_models.stories.reading import read_documents, read_records
from handraise_models.stories.relationships.pairs import Pair, describe_pairs
from handraise_models.stories.relationships.parties import Directory
from handraise_models.stories.text.pipeline import analyse_all

COLLECTIONS = ("books", "lamb-tales", "aesop", "film-plots")
# Labelled by a language model from its knowledge of these works, with no human check. No sign is scored on them.
MODEL_LABELLED = Path(__file__).with_name("model_labelled_pairs.jsonl")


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


class _ModelLabelled(msgspec.Struct):
    collection: str
    id: str
    pairs: list[tuple[str, str, int, bool]]


@dataclass(frozen=True)
class Work:
    collection: str
    id: str  # A play and Lamb's retelling of it share one.
    by_people: bool
    labels: list[Label]
    pairs: list[Pair]


def read_works(data: Path, progress: Progress = no_progress) -> list[Work]:
    """A story that has both people's labels and a model's is listed once for each."""
    works = []
    for collection in COLLECTIONS:
        judged = _labels_by_people(data, collection)
        guessed = {
            row.id: [Label(*pair) for pair in row.pairs]
            for row in read_records(MODEL_LABELLED, _ModelLabelled)
            if row.collection == collection
        }
        documents = [
            replace(document, cast=tuple(name for label in judged.get(document.id, ()) for name in (label.a, label.b)))
            for document in read_documents(data / f"{collection}.jsonl.gz")
            if document.id in judged or document.id in guessed
        ]
        for story in analyse_all(documents, progress):
            directory = Directory(story)
            for labels in (judged, guessed):
                if own := labels.get(story.id):
                    pairs = describe_pairs(story, directory.find_pairs([(label.a, label.b) for label in own]))
                    works.append(Work(collection, story.id, labels is judged, own, pairs))
    return works


def _labels_by_people(data: Path, collection: str) -> dict[str, list[Label]]:
    if collection == "aesop":
        return {fable.id: fable.edges for fable in read_records(data / "aesop.jsonl.gz", _Fable)}
    by_book = defaultdict(list)
    if collection != "film-plots":
        for label in read_records(data / "relations.jsonl.gz", Label):
            by_book[label.book].append(label)
    return by_book
