"""Each command's time and memory on its whole corpus, from cached parses, and the time of a turn of writing."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.measure import HANDRAISE, best_of, run_process
from benchmarks.stories.rows import DATA, Row, records, stories
from handraise_models.stories.narrative.continuation.reranker import Reranker
from handraise_models.stories.narrative.continuation.writer import StoryWriter
from handraise_models.stories.narrative.weights import NEXT_SENTENCE
from handraise_models.stories.text.cache import parse_texts

TURNS = 100
SENTENCES_SO_FAR = 10


def training_on_books() -> Iterator[Row]:
    yield _training("descriptors", "books")
    yield _training("personas", "books")


def training_on_plots() -> Iterator[Row]:
    yield _training("personas", "film-plots")
    yield _training("chains", "film-plots")
    with tempfile.TemporaryDirectory() as folder:
        yield _training("write", "film-plots", "--train", Path(folder) / "reranker")


def writing_turn() -> Iterator[Row]:
    writer = StoryWriter(list(stories(records("film-plots"))), Reranker.load(NEXT_SENTENCE))
    told = [sentence for row in records("story-cloze") for sentence in row["sentences"]]
    turns = (told[start : start + SENTENCES_SO_FAR] for start in range(TURNS))
    median, slow = np.percentile([1000 * best_of(partial(writer.suggest, each), repeats=1) for each in turns], [50, 95])
    yield Row(
        "A turn of `story write`, 2,000 plots",
        "median, 95th percentile",
        f"{median:.0f} ms, {slow:.0f} ms",
        "",
        target="200 ms",
    )


def _training(command: str, corpus: str, *options: object) -> Row:
    for _ in parse_texts([row["text"] for row in records(corpus)]):
        pass  # Fills the cache.
    run = run_process([HANDRAISE, "story", command, DATA / f"{corpus}.jsonl.gz", *options])
    return Row(f"Training `story {command}`, {corpus}", "time and memory", str(run), "", target="600 s, 4 GB")
