"""Runs spaCy over texts a few paragraphs at a time, so that memory stays flat however long a novel is."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from handraise_models.errors import HandraiseError

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc

MODEL = "en_core_web_sm"
LONGEST_PASSAGE = 4000  # Characters. A longer paragraph is cut where a sentence seems to end.
BATCH_CHARACTERS = 12_000  # Small batches stay in the processor's cache.
STRING_COLUMNS = ("ORTH", "LEMMA", "TAG", "POS", "DEP")

# The model was trained on straight quotes, and Project Gutenberg marks italics with underscores.
# Each character maps to one character, so offsets hold.
_PLAIN = str.maketrans("“”„‘’_\ufeff\0", '"""\'\'   ')
_BLANK_LINE = re.compile(r"\n\s*\n")
_LINE_AFTER_SENTENCE = re.compile(r"(?<=[.!?\"'\])])[ \t\r]*\n")
_SENTENCE_END = re.compile(r"(?s).*[a-z]{3} ?[.!?](?: ?\")?\s+(?=[A-Z\"])|.*\s")
# spaCy leaves `yes!--and` as one token, so dashes are set apart first.
_PIECE = re.compile(r"--+|[—–]|(?:[^\s—–-]+|-(?!-))+")


@dataclass(frozen=True)
class RawParse:
    """What the cache stores. The rows of `columns` are STRING_COLUMNS as indexes into `strings`, then each token's
    distance to its head, its character offset, and 1 where a sentence starts or 2 where a paragraph does."""

    strings: list[str]
    columns: NDArray[np.int32]


@dataclass(frozen=True)
class _Passage:
    text_number: int
    opens_paragraph: bool
    pieces: list[str]
    offsets: list[int]


def parser_version() -> str:
    try:
        metadata.version("spacy")
    except metadata.PackageNotFoundError:
        raise HandraiseError(
            "The story models need spaCy and its English model. Install them with: "
            f"pip install 'handraise[story]' && python -m spacy download {MODEL}"
        ) from None
    try:
        return f"{MODEL}-{metadata.version(MODEL)}"
    except metadata.PackageNotFoundError:
        raise HandraiseError(
            f"The story models need spaCy's English model. Install it with: python -m spacy download {MODEL} "
            f"(or from conda-forge, as spacy-model-{MODEL})"
        ) from None


def run_parser(texts: Iterable[str], advance: Callable[[int], None]) -> Iterator[RawParse]:
    """One parse a text, in order. `advance` is told how many more characters are done."""
    passages = (passage for number, text in enumerate(texts) for passage in _passages(number, text))
    for _, parsed in groupby(_parsed(passages, advance), key=lambda pair: pair[0]):
        yield _joined(np.concatenate([columns for _, columns in parsed]))


@cache
def _pipeline() -> "Language":
    import spacy
    from thinc.api import NumpyOps, set_current_ops

    # NumPy's matrix product is faster than the one that spaCy bundles.
    set_current_ops(NumpyOps(use_blis=False))
    # Characters are found from how the text uses a name, which suits fiction better than a news-trained recogniser.
    return spacy.load(MODEL, exclude=["ner", "senter"])


def _passages(text_number: int, text: str) -> Iterator[_Passage]:
    """At least one passage, so that an empty text still gets its parse."""
    text = text.translate(_PLAIN)
    paragraph_break = _BLANK_LINE if _BLANK_LINE.search(text.strip()) else _LINE_AFTER_SENTENCE
    start = 0
    for end in [*(match.end() for match in paragraph_break.finditer(text)), len(text)]:
        opens_paragraph = True
        while opens_paragraph or start < end:
            cut = min(end, start + LONGEST_PASSAGE)
            if cut < end and (sentences := _SENTENCE_END.match(text, start, cut)):
                cut = sentences.end()
            pieces = list(_PIECE.finditer(text, start, cut))
            yield _Passage(text_number, opens_paragraph, [p.group() for p in pieces], [p.start() for p in pieces])
            start, opens_paragraph = cut, False


def _batches(passages: Iterable[_Passage]) -> Iterator[list[tuple[_Passage, str]]]:
    batch: list[tuple[_Passage, str]] = []
    size = 0
    for passage in passages:
        batch.append((passage, " ".join(passage.pieces)))
        size += len(batch[-1][1]) + 1
        if size >= BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _parsed(passages: Iterable[_Passage], advance: Callable[[int], None]) -> Iterator[tuple[int, NDArray[np.uint64]]]:
    for batch in _batches(passages):
        docs = _pipeline().pipe([line for _, line in batch], batch_size=len(batch))
        for (passage, _), doc in zip(batch, docs, strict=True):
            yield passage.text_number, _columns(passage, doc)
        advance(sum(len(line) for _, line in batch))


def _columns(passage: _Passage, doc: "Doc") -> NDArray[np.uint64]:
    columns = np.asarray(doc.to_array([*STRING_COLUMNS, "HEAD", "IDX", "SENT_START"]), np.uint64)
    if len(doc):
        offsets, opens = columns.view(np.int64).T[-2:]
        line_offsets = np.cumsum([0, *(len(piece) + 1 for piece in passage.pieces[:-1])])
        offsets += (passage.offsets - line_offsets)[np.searchsorted(line_offsets, offsets, side="right") - 1]
        opens[:] = opens == 1
        opens[0] = 2 if passage.opens_paragraph else 1
    return columns


def _joined(columns: NDArray[np.uint64]) -> RawParse:
    hashes, numbers = np.split(columns.T, [len(STRING_COLUMNS)])
    distinct, indexes = np.unique(hashes, return_inverse=True)
    names = _pipeline().vocab.strings
    packed = np.vstack([indexes.reshape(hashes.shape), numbers.astype(np.int64)]).astype(np.int32)
    return RawParse([names[key] for key in distinct.tolist()], packed)
