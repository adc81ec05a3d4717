"""Thread files: JSON Lines, plain or gzipped, one thread a line."""

import gzip
from collections.abc import Iterator
from pathlib import Path

import msgspec

from handraise_models.errors import HandraiseError
from handraise_models.threads import Thread, in_order


def read_threads(path: Path) -> Iterator[Thread]:
    decoder = msgspec.json.Decoder(Thread)
    with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            try:
                thread = decoder.decode(line)
            except msgspec.DecodeError as error:
                raise HandraiseError(f"{path}, line {number}: {error}") from error
            thread.posts = in_order(thread.posts)
            yield thread


def thread_line(thread: Thread) -> bytes:
    return msgspec.json.encode(thread) + b"\n"
