"""Reads people's files: a story, a folder of stories, or JSON Lines."""

import gzip
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

import msgspec

from handraise_models.errors import HandraiseError
from handraise_models.stories.text.language import check_english
from handraise_models.stories.text.story import Document

Record = TypeVar("Record")

LARGEST_STORY = 10_000_000  # Characters: three times War and Peace.
LARGEST_FILE = 500_000_000
STORY_ENDINGS = (".txt", ".md", ".txt.gz")
COLLECTION_ENDINGS = (".jsonl", ".jsonl.gz")


class _StoryLine(msgspec.Struct):
    text: str
    id: str | int | None = None
    title: str | None = None
    author: str | None = None


def read_document(path: Path) -> Document:
    """One plain-text story, which must be in English."""
    text = _read_text(path, LARGEST_STORY)
    check_english(text, str(path))
    return Document(id=path.stem, text=text, title=path.stem)


def read_documents(path: Path) -> list[Document]:
    """A text file, a JSON Lines file of `text` with optional `id`, `title` and `author`, or a folder of either.

    A text file in a subfolder takes that subfolder's name as its author.
    """
    files = [path]
    if path.is_dir():
        found = (file for file in sorted(path.rglob("*")) if file.is_file() and not file.name.startswith("."))
        files = [file for file in found if file.name.lower().endswith(STORY_ENDINGS + COLLECTION_ENDINGS)]
    documents = [document for file in files for document in _documents_in(file, path)]
    if not documents:
        raise HandraiseError(f"{path} holds no stories. Give a .txt file, a .jsonl file or a folder of them.")
    return documents


def read_records(path: Path, shape: type[Record]) -> list[Record]:
    """Each line of a JSON Lines file as a dataclass or msgspec Struct. Blank lines and other fields are ignored."""
    decoder = msgspec.json.Decoder(shape)
    records = []
    for number, line in enumerate(_read_text(path, LARGEST_FILE).split("\n"), start=1):
        if line.strip():
            try:
                records.append(decoder.decode(line))
            except (msgspec.DecodeError, RecursionError) as error:
                raise HandraiseError(f"{path}, line {number}: {error}. Each line must be one JSON object.") from error
    if not records:
        raise HandraiseError(f"{path} is empty. It needs one JSON object a line.")
    return records


def _documents_in(file: Path, root: Path) -> Iterator[Document]:
    if file.name.lower().endswith(COLLECTION_ENDINGS):
        lines = read_records(file, _StoryLine)
        check_english("\n".join(line.text[:1000] for line in lines), str(file))
        for number, line in enumerate(lines, start=1):
            name = f"{file.name}:{number}" if line.id is None else str(line.id)
            if len(line.text) > LARGEST_STORY:
                raise HandraiseError(f"{file}: story {name} is over the limit of {LARGEST_STORY:,} characters.")
            yield Document(name, line.text, line.title or name, line.author or "")
    elif file == root:
        yield read_document(file)
    else:
        inside = file.relative_to(root)
        yield Document(inside.with_suffix("").as_posix(), read_document(file).text, file.stem, inside.parent.name)


def _read_text(path: Path, limit: int) -> str:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            text: str = file.read(limit + 1)
    except UnicodeDecodeError as error:
        raise HandraiseError(f"{path} is not UTF-8 text. Save it as plain text in UTF-8.") from error
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise HandraiseError(f"{path} is not a whole gzip file: {error}.") from error
    if len(text) > limit:
        raise HandraiseError(f"{path} is over the limit of {limit:,} characters. Split it into parts.")
    return text
