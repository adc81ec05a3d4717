"""Text as spreadsheets and editors save it."""

import re
from collections.abc import Iterator
from io import TextIOWrapper

from charset_normalizer import from_bytes

from handraise_models.errors import HandraiseError
from handraise_models.repair import POST_TOO_LARGE
from handraise_models.threads import MAX_POST_BYTES
from handraise_worker.forums.files.unpack import HEAD_BYTES, File

MAX_LINE = 4 * MAX_POST_BYTES

# Telling more code pages apart takes guesswork, which would garble text unseen.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
# Almost any bytes are valid cp1252, but Western text has neither runs of accents nor UTF-8's pairs.
_NOT_WESTERN = re.compile(rb"[\xc0-\xfe][\xa1-\xfe]{3}|\xc3[\x80-\xbf]|\xe2\x80")


def encoding_of(file: File) -> str | None:
    """None when the file is not text in one of these."""
    sample = file.head
    if len(sample) == HEAD_BYTES:
        # End on a whole character: after a line feed, which in UTF-16 may have a zero byte after it.
        end = sample.rfind(b"\n") + 1
        sample = sample[: end + sample.startswith(b"\x00", end)]
    match = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=1.0, preemptive_behaviour=False).best()
    if match is None or (match.encoding == "cp1252" and _NOT_WESTERN.search(sample)):
        return None
    return match.encoding


def lines_of(file: File, encoding: str = "utf_8") -> Iterator[str]:
    """Lines with their own endings, which a quoted cell keeps."""
    text = TextIOWrapper(file.stream, encoding, newline="")
    number = 0
    try:
        while line := text.readline(MAX_LINE):
            number += 1
            if len(line) == MAX_LINE:
                raise HandraiseError(f"{file.name}, line {number}: {POST_TOO_LARGE}")
            yield line.removeprefix("\ufeff").replace("\x00", "")
    except UnicodeError as error:
        raise HandraiseError(
            f"{file.name}, after line {number}: the text is not UTF-8. Save the file as UTF-8"
        ) from error
