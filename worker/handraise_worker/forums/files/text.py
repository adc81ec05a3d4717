"""Text as spreadsheets and editors save it."""

from collections.abc import Iterator
from io import TextIOWrapper

from charset_normalizer import from_bytes

from handraise_models.errors import HandraiseError
from handraise_models.repair import POST_TOO_LARGE
from handraise_models.threads import MAX_POST_BYTES
from handraise_worker.forums.files.unpack import HEAD_BYTES, File

MAX_LINE = 10 * MAX_POST_BYTES

# Telling more code pages apart takes guesswork, which would garble text unseen.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def encoding_of(file: File) -> str | None:
    """None when the file is not text."""
    sample = file.head
    if len(sample) == HEAD_BYTES:
        # End on a whole character: after a line feed, which in UTF-16 may have a zero byte after it.
        end = sample.rfind(b"\n") + 1
        sample = sample[: end + sample.startswith(b"\x00", end)]
    match = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=1.0, preemptive_behaviour=False).best()
    return None if match is None else match.encoding


def lines_of(file: File, encoding: str = "utf_8") -> Iterator[str]:
    """Lines with their own endings, which a quoted cell keeps."""
    text = TextIOWrapper(file.stream, encoding, newline="")
    number = 0
    try:
        while line := text.readline(MAX_LINE):
            number += 1
            if len(line) == MAX_LINE:
                raise HandraiseError(f"{file.name}, line {number}: {POST_TOO_LARGE}")
            yield line.removeprefix("\ufeff")
    except UnicodeError as error:
        raise HandraiseError(
            f"{file.name}, after line {number}: the text is not UTF-8. Save the file as UTF-8"
        ) from error
