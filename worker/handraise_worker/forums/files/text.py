"""Text as spreadsheets and editors save it."""

import json
from collections.abc import Iterator
from io import TextIOWrapper

from handraise_models.errors import HandraiseError
from handraise_models.repair import POST_TOO_LARGE
from handraise_models.threads import MAX_POST_BYTES
from handraise_worker.forums.files.unpack import File

MAX_LINE = 4 * MAX_POST_BYTES


def encoding_of(file: File) -> str:
    """UTF-8, or UTF-16 where the first bytes say so. Guessing a code page would garble names unseen."""
    return json.detect_encoding(file.head[:4])


def lines_of(file: File) -> Iterator[str]:
    """Lines with their own endings, which a quoted cell keeps."""
    # Bad bytes get through the decoder, which reads ahead, so that the error can name their line.
    text = TextIOWrapper(file.stream, encoding_of(file), errors="surrogateescape", newline="")
    number = 1
    try:
        while line := text.readline(MAX_LINE):
            if len(line.encode()) >= MAX_LINE:
                raise HandraiseError(f"{file.name}, line {number}: {POST_TOO_LARGE}")
            yield line.removeprefix("\ufeff").replace("\x00", "")
            number += 1
    except UnicodeError as error:
        raise HandraiseError(
            f'{file.name}, line {number}: the text is not UTF-8. Save the file again as UTF-8 (in Excel, "CSV UTF-8")'
        ) from error
