"""Cuts a JSON file into its records, holding one at a time and refusing those that are too large or too deep."""

import json
import re
from collections.abc import Iterator
from io import BufferedReader, TextIOWrapper
from itertools import accumulate
from typing import NamedTuple, TextIO, TypeVar

import msgspec

from handraise_models.errors import HandraiseError
from handraise_models.repair import repaired_json
from handraise_models.threads import MAX_NESTING

T = TypeVar("T")

MAX_RECORD_SIZE = 100_000_000
TOO_LARGE = f"one thread is larger than the limit of {MAX_RECORD_SIZE // 1_000_000} MB"
TOO_DEEP = f"the JSON is nested deeper than the limit of {MAX_NESTING} levels"
_CHUNK = 1 << 20

_UP_TO_A_BRACKET = re.compile(r'(?:[^"\[\]{}]++|"(?:[^"\\]++|\\.)*+")*+([\[\]{}])', re.DOTALL)
_BETWEEN_RECORDS = re.compile(r"[\s,]*+")
_ALL_BUT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_AS_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")


class Record(NamedTuple):
    place: str
    """The file and the line, for messages."""
    json: bytes

    def decode(self, shape: type[T]) -> T:
        """Numbers given as strings are accepted. Raises `msgspec.DecodeError`."""
        return msgspec.json.decode(self.json, type=shape, strict=False)


def read_records(stream: BufferedReader, name: str) -> Iterator[Record]:
    """The outermost objects, whether they stand one a line, one after another or in arrays."""
    text = TextIOWrapper(stream, json.detect_encoding(stream.peek(4)[:4]), errors="surrogateescape")
    try:
        number, first = 1, text.readline(_CHUNK)
        while first.isspace():
            number, first = number + 1, text.readline(_CHUNK)
        is_one_a_line = len(first) < _CHUNK and _is_one_object(first)
        yield from (_by_line if is_one_a_line else _by_bracket)(text, first, number, name)
    except UnicodeDecodeError as error:
        raise HandraiseError(f"{name}: the text is not valid {error.encoding}") from error
    finally:
        if not stream.closed:
            text.detach()


def _is_one_object(line: str) -> bool:
    try:
        msgspec.json.decode(repaired_json(line.encode(errors="replace")), type=dict[str, msgspec.Raw])
    except (msgspec.DecodeError, RecursionError):
        return False
    return True


def _by_line(text: TextIO, line: str, number: int, name: str) -> Iterator[Record]:
    while line:
        if not line.isspace():
            # Files joined end to end have a byte-order mark in the middle.
            record = _record(f"{name}, line {number}", line.removeprefix("\ufeff"))
            if _is_too_deep(record.json):
                raise HandraiseError(f"{record.place}: {TOO_DEEP}")
            yield record
        number, line = number + 1, text.readline(MAX_RECORD_SIZE + 1)


def _by_bracket(text: TextIO, held: str, line: int, name: str) -> Iterator[Record]:
    """`held[start:]` has not been handed out yet and begins on `line`; `held[:scanned]` has been counted in `depth`."""
    start = scanned = depth = records = 0
    record_depth = None
    while True:
        while match := _UP_TO_A_BRACKET.match(held, scanned):
            bracket, scanned = match[1], match.end()
            if record_depth is None:
                line += held.count("\n", start, scanned)
                if not _BETWEEN_RECORDS.fullmatch(held, start, scanned - 1) or (bracket in "]}" and not depth):
                    raise HandraiseError(f"{name}, line {line}: expected a JSON object")
                start, record_depth = (scanned - 1, depth) if bracket == "{" else (scanned, None)
            depth += 1 if bracket in "[{" else -1
            if depth > MAX_NESTING:
                raise HandraiseError(f"{name}, line {line}: {TOO_DEEP}")
            if depth == record_depth:
                records += 1
                yield _record(f"{name}, line {line}" + (f", item {records}" if depth else ""), held[start:scanned])
                line += held.count("\n", start, scanned)
                start, record_depth = scanned, None
        held, scanned, start = held[start:], scanned - start, 0
        if len(held) > MAX_RECORD_SIZE:
            raise HandraiseError(f"{name}, line {line}: {TOO_LARGE}")
        # Doubling keeps the work linear when a long string has to be scanned again.
        more = text.read(max(_CHUNK, min(len(held), MAX_RECORD_SIZE + 1 - len(held))))
        if not more:
            break
        held += more
    if depth:
        raise HandraiseError(f"{name}, line {line}: the JSON is never closed. The file may have been cut short")
    if held.strip():
        raise HandraiseError(f"{name}, line {line}: expected a JSON object")


def _record(place: str, text: str) -> Record:
    if len(text) > MAX_RECORD_SIZE:
        raise HandraiseError(f"{place}: {TOO_LARGE}")
    try:
        return Record(place, repaired_json(text.encode()))
    except UnicodeEncodeError as error:
        raise HandraiseError(f"{place}: the text is not UTF-8. Save the file as UTF-8") from error


def _is_too_deep(document: bytes) -> bool:
    if document.count(b"{") + document.count(b"[") <= MAX_NESTING:
        return False
    return max(accumulate(_steps(document)), default=0) > MAX_NESTING


def _steps(document: bytes) -> memoryview:
    """1 for each bracket that opens and -1 for each that closes, leaving out those within strings."""
    structure = document.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, _ALL_BUT_STRUCTURE)
    brackets = b"".join(structure.replace(b'""', b"").split(b'"')[::2])
    return memoryview(brackets.translate(_AS_STEPS)).cast("b")
