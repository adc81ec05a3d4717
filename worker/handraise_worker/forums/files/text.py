"""Text as spreadsheets and editors save it."""

import codecs
import json
from collections.abc import Iterator
from io import TextIOWrapper

from handraise_models.errors import HandraiseError
from handraise_models.repair import POST_TOO_LARGE
from handraise_models.threads import MAX_POST_BYTES
from handraise_worker.forums.files.unpack import File

MAX_LINE = 4 * MAX_POST_BYTES


def encoding_of(file: File, named: str | None) -> str:
    """UTF-8, or UTF-16 where the first bytes say so, or else the one named. Guessing would garble names unseen."""
    marked = json.detect_encoding(file.head[:4])
    if not named:
        return marked
    try:
        b"a".decode(named, errors="replace")
    except (LookupError, ValueError):
        raise HandraiseError(f"--encoding {named!r} is unknown. Give a name such as cp1252 or gbk") from None
    # One name serves every file of an import, though an editor may have saved the staff list in Unicode.
    return named if marked == "utf-8" and not _is_plainly_utf8(file.head) else marked


def _is_plainly_utf8(head: bytes) -> bool:
    """Text in a code page is hardly ever valid UTF-8 by chance, unless it is all ASCII."""
    try:
        return not codecs.getincrementaldecoder("utf-8")().decode(head).isascii()
    except UnicodeError:
        return False


def lines_of(file: File, encoding: str | None = None) -> Iterator[str]:
    """Lines with their own endings, which a quoted cell keeps."""
    # Bad bytes get through the decoder, which reads ahead, so that the error can name their line.
    used = encoding_of(file, encoding)
    text = TextIOWrapper(file.stream, used, errors="surrogateescape", newline="")
    number = 1
    try:
        while line := text.readline(MAX_LINE):
            if len(line.encode()) >= MAX_LINE:
                raise HandraiseError(f"{file.name}, line {number}: {POST_TOO_LARGE}")
            yield line.removeprefix("\ufeff").replace("\x00", "")
            number += 1
    except UnicodeError as error:
        label = used.upper().removesuffix("-SIG")
        raise HandraiseError(
            f"{file.name}, line {number}: the text is not {label}. Give --encoding, such as cp1252 for "
            'Excel on Windows in Western languages, or save the file again as UTF-8 (in Excel, "CSV UTF-8")'
        ) from error
