"""Thread files: JSON Lines, plain or gzipped, one thread a line."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from io import BufferedReader
from pathlib import Path
from typing import Any

import msgspec

from handraise_models.errors import HandraiseError
from handraise_models.json_records import Record, read_records
from handraise_models.repair import check, settled
from handraise_models.threads import Thread

GZIP_MAGIC = b"\x1f\x8b"
_DECODER = msgspec.json.Decoder(Thread)


def read_threads(path: Path) -> Iterator[Thread]:
    """Each thread once, repaired and within the limits."""
    try:
        with path.open("rb") as file:
            stream: BufferedReader = file
            if file.peek().startswith(GZIP_MAGIC):
                stream = BufferedReader(gzip.GzipFile(fileobj=file))
            yield from threads_in(stream, str(path))
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise HandraiseError(f"{path}: the gzip file is damaged or cut short ({error})") from error
    except OSError as error:
        raise HandraiseError(f"{path}: {error.strerror}") from error


def threads_in(stream: BufferedReader, name: str) -> Iterator[Thread]:
    """`read_threads`, for an unpacked stream that messages call `name`."""
    seen = SeenThreads()
    for record in read_records(stream, name):
        thread = decode_thread(record)
        check(thread, record.place)
        if seen.is_new(thread.id, record.json.strip(), record.place):
            yield settled(thread)


def thread_line(thread: Thread) -> bytes:
    return msgspec.json.encode(thread) + b"\n"


class SeenThreads:
    """An exact repeat of a thread is harmless. Two versions are refused, since neither is known to be the newer."""

    def __init__(self) -> None:
        self._hashes: dict[str, int] = {}

    def is_new(self, thread_id: str, content: bytes, place: str) -> bool:
        if thread_id not in self._hashes:
            self._hashes[thread_id] = hash(content)
            return True
        if self._hashes[thread_id] != hash(content):
            raise HandraiseError(
                f"{place}: an earlier, different thread also has the id {thread_id!r}. "
                "Give each thread its own id, or read one export at a time"
            )
        return False


def decode_thread(record: Record) -> Thread:
    try:
        try:
            return _DECODER.decode(record.json)
        except msgspec.ValidationError:
            return msgspec.convert(_tidied(msgspec.json.decode(record.json)), Thread, strict=False)
    except msgspec.DecodeError as error:
        raise HandraiseError(f"{record.place}: {explained(error)}") from error


def explained(error: msgspec.DecodeError) -> str:
    if isinstance(error, msgspec.ValidationError):
        hint = '. A role is "student" or "staff"' if str(error).endswith(".role`") else ""
        return f"{error}{hint}"
    return f"{error}. The file may be damaged or cut short"


def _tidied(fields: Any) -> Any:
    """A thread or post as other programs write it, in the types that it should have had."""
    if not isinstance(fields, dict):
        return fields
    tidy = {}
    for key, value in fields.items():
        if value is not None:
            tidy[key] = _TIDIERS[key](value) if key in _TIDIERS else value
        elif key in _IN_PLACE_OF_NULL:
            tidy[key] = _IN_PLACE_OF_NULL[key]
    return tidy


def _string(value: Any) -> Any:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value) if type(value) in (int, float) else value


def _word(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _time(value: Any) -> Any:
    with suppress(TypeError, ValueError):
        return datetime.fromisoformat(value)
    return value


def _each(tidier: Any) -> Any:
    return lambda values: [tidier(value) for value in values] if isinstance(values, list) else values


_IN_PLACE_OF_NULL = {"author": None, "title": "", "text": ""}
_TIDIERS = {
    **dict.fromkeys(["id", "author", "reply_to", "branch", "alias", "title", "text", "forum", "cohort"], _string),
    **dict.fromkeys(["quotes", "mentions"], _each(_string)),
    **dict.fromkeys(["role", "kind"], _word),
    **dict.fromkeys(["created_at", "edited_at", "closed_at"], _time),
    "deadlines": _each(_time),
    "posts": _each(_tidied),
}
