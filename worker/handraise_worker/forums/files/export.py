"""One reading of an export: recognises each file in it, and hands out whole, checked threads."""

import re
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from itertools import chain
from pathlib import Path

import msgspec

from handraise_models.errors import HandraiseError
from handraise_models.json_records import read_records
from handraise_models.repair import check, repaired
from handraise_models.thread_file import SeenThreads, explained, thread_line
from handraise_models.threads import Thread
from handraise_worker.forums.errors import Unreadable
from handraise_worker.forums.files.assemble import assemble
from handraise_worker.forums.files.formats import Item, format_of
from handraise_worker.forums.files.options import ImportOptions
from handraise_worker.forums.files.pieces import Member, Piece, Spool
from handraise_worker.forums.files.unpack import File, files_in
from handraise_worker.forums.openedx import export as openedx
from handraise_worker.forums.table.reader import Tables

_FORMATS = (
    "a thread file, Discourse topics, an Open edX .mongo file, an export from Moodle, Ed or Piazza, "
    "and a table of posts as CSV, TSV or xlsx"
)
# Byte-order marks, and the zero bytes that pad UTF-16, may stand among the brackets.
_STARTS_AS_RECORDS = re.compile(rb'[\xef\xbb\xbf\xfe\xff\x00\s\[]*+(?:\{[\x00\s]*+(?:["}]|\Z))')
_JSON_NAME = re.compile(r"\.(?:json|jsonl|ndjson|mongo)(?:\.\w+)?\Z", re.IGNORECASE)


class Export:
    def __init__(self, path: Path, name: str, options: ImportOptions) -> None:
        self.path, self.name, self.options = path, name.encode(errors="replace").decode(), options
        self.tables = Tables(options)
        self._json_label: str | None = None

    @property
    def label(self) -> str | None:
        return self._json_label or self.tables.label

    def items(self) -> Iterator[tuple[str, Item]]:
        """What the files hold, each item with its place."""
        for file in files_in(self.path, self.name):
            if _STARTS_AS_RECORDS.match(file.head):
                yield from self._records(file)
            elif _JSON_NAME.search(file.name) and _is_broken_json(file):
                cause = "it does not start with JSON. Remove any text above it" if file.head.strip() else "it is empty"
                raise HandraiseError(f"{file.name}, line 1: {cause}. The file may be damaged or cut short")
            elif openedx.holds_roles(file):
                yield from ((file.name, member) for member in openedx.read_roles(file))
            else:
                yield from ((piece.place, piece) for piece in self.tables.read(file))

    def threads(self, items: Iterable[tuple[str, Item]]) -> Iterator[Thread]:
        seen = SeenThreads()
        found = False
        for place, thread in self._whole(items):
            check(thread, place)
            thread = repaired(thread)
            if thread.posts and seen.is_new(thread.id, thread_line(thread), place):
                found = True
                yield thread
        if not found:
            if self.label:
                raise HandraiseError(f"{self.name} holds no posts")
            raise self.tables.nearest_miss or HandraiseError(
                f"{self.name} holds no posts in a known format: {_FORMATS}"
            )

    def _whole(self, items: Iterable[tuple[str, Item]]) -> Iterator[tuple[str, Thread]]:
        with closing(Spool()) as spool:
            for place, item in items:
                if isinstance(item, Piece):
                    spool.add(item)
                elif isinstance(item, Member):
                    spool.meet(item)
                else:
                    yield place, item
            order = self.tables.finish()
            for pieces in spool.threads():
                for piece in pieces:
                    piece.post.created_at = piece.readings.get(order, piece.post.created_at)
                yield f"{pieces[0].place} (thread {pieces[0].thread[:40]!r})", assemble(pieces)

    def _records(self, file: File) -> Iterator[tuple[str, Item]]:
        records = read_records(file.stream, file.name)
        record = next(records)
        try:
            if not (known := format_of(record)):
                return
            self._json_label = known.label
            for record in chain([record], records):  # noqa: B020
                yield from ((record.place, item) for item in known.read(record, self.options))
        except msgspec.DecodeError as error:
            raise HandraiseError(f"{record.place}: {explained(error)}") from error
        except Unreadable as error:
            raise HandraiseError(f"{record.place}: {error}") from error


def _is_broken_json(file: File) -> bool:
    """Other JSON, such as an empty list, is only a stray file."""
    with suppress(msgspec.DecodeError, RecursionError, UnicodeError):
        msgspec.json.decode(file.head.removeprefix(b"\xef\xbb\xbf"), type=msgspec.Raw)
        return False
    return True
