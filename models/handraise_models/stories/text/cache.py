"""Parses texts once. The cache holds only the raw parse, so a change to the rules built on it never parses again."""

import hashlib
import os
import re
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec
import numpy as np
from platformdirs import user_cache_path

from handraise_models.progress import Progress, no_progress
from handraise_models.stories.text.parse import Parse
from handraise_models.stories.text.parser import STRING_COLUMNS, RawParse, parser_version, run_parser

CACHE_SETTING = "HANDRAISE_STORY_CACHE"
FORMAT = 1  # Raise it when parser.py splits or stores a text differently.
_SURROGATE = re.compile("[\ud800-\udfff]")


def cache_folder() -> Path:
    return Path(os.environ.get(CACHE_SETTING) or user_cache_path("handraise") / "parses")


def parse_texts(texts: Sequence[str], progress: Progress = no_progress, keep: bool = True) -> Iterator[Parse]:
    """One parse a text, in order and lazily. Short texts share the parser's batches, so pass them together.

    With `keep=False`, nothing is written to the cache.
    """
    folder = cache_folder() / f"{parser_version()}-{FORMAT}"
    texts = [_SURROGATE.sub("\ufffd", text) for text in texts]
    paths = [folder / hashlib.sha256(text.encode()).hexdigest() for text in texts]
    missing = {path: text for path, text in zip(paths, texts, strict=True) if not path.is_file()}
    done, total = 0, sum(map(len, missing.values()))

    def advance(characters: int) -> None:
        nonlocal done
        done += characters
        progress("Parsing", min(done, total), total)

    fresh = run_parser(list(missing.values()), advance)
    for path, text in zip(paths, texts, strict=True):
        if missing.pop(path, None) is not None:
            raw = _stored(path, next(fresh)) if keep else next(fresh)
            if not missing:
                advance(total)
        else:
            raw = _read(path) or _stored(path, next(run_parser([text], lambda characters: None)))
        yield _expanded(text, raw)


def _stored(path: Path, raw: RawParse) -> RawParse:
    payload = zlib.compress(msgspec.msgpack.encode((raw.strings, raw.columns.astype("<i4").tobytes())), level=1)
    # A full or read-only disk costs only the next run's time.
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
            file.write(payload)
        Path(file.name).replace(path)
    return raw


def _read(path: Path) -> RawParse | None:
    try:
        strings, columns = msgspec.msgpack.decode(zlib.decompress(path.read_bytes()), type=tuple[list[str], bytes])
    except (OSError, zlib.error, msgspec.DecodeError):
        return None
    return RawParse(strings, np.frombuffer(columns, "<i4").reshape(len(STRING_COLUMNS) + 3, -1))


def _expanded(text: str, raw: RawParse) -> Parse:
    words, lemmas, tags, pos, deps, head_distances, offsets, opens = raw.columns
    strings = np.array(raw.strings, dtype=object)
    lowered = np.array([string.lower() for string in raw.strings], dtype=object)
    return Parse(
        text=text,
        words=strings[words].tolist(),
        lemmas=lowered[lemmas].tolist(),
        tags=strings[tags].tolist(),
        pos=strings[pos].tolist(),
        deps=strings[deps].tolist(),
        heads=(head_distances + np.arange(len(words))).tolist(),
        offsets=offsets.copy(),
        sentence_starts=np.flatnonzero(opens).tolist(),
        paragraph_starts=np.flatnonzero(opens == 2).tolist(),
    )
